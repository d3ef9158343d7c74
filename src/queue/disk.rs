//! Watches free disk space. A node that has less than its floor starts nothing new.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::statvfs;

/// The floor if the settings give none. On a small disk, the floor is 2% of its size instead.
const DEFAULT_FLOOR_BYTES: u64 = 512 << 20;

/// The disks that this node writes to.
pub struct Disk {
    folders: Vec<PathBuf>,
    floor_mb: Option<u32>,
    low: AtomicBool,
}

struct Space {
    free_bytes: u64,
    total_bytes: u64,
}

impl Disk {
    pub fn new(folders: Vec<PathBuf>, floor_mb: Option<u32>) -> Self {
        Self {
            folders,
            floor_mb,
            low: AtomicBool::new(false),
        }
    }

    /// Returns whether a disk was still under its floor after the caches were last evicted.
    pub fn is_low(&self) -> bool {
        self.low.load(Relaxed)
    }

    /// Sets what [`Self::is_low`] reports, and returns whether that changed it.
    pub fn set_low(&self, low: bool) -> bool {
        self.low.swap(low, Relaxed) != low
    }

    /// Measures the free space on the fullest disk.
    pub fn free_bytes(&self) -> Option<u64> {
        self.measure().map(|space| space.free_bytes).min()
    }

    /// Measures whether any disk is under its floor right now.
    pub fn is_under_floor(&self) -> bool {
        self.measure().any(|space| {
            let floor = match self.floor_mb {
                Some(floor_mb) => u64::from(floor_mb) << 20,
                None => DEFAULT_FLOOR_BYTES.min(space.total_bytes / 50),
            };
            space.free_bytes < floor
        })
    }

    /// Measures each folder's disk. A folder that does not exist yet is on its nearest parent's.
    fn measure(&self) -> impl Iterator<Item = Space> {
        self.folders.iter().filter_map(|folder| {
            let disk = folder.ancestors().find_map(|path| statvfs(path).ok())?;
            Some(Space {
                free_bytes: disk.f_bavail * disk.f_frsize,
                total_bytes: disk.f_blocks * disk.f_frsize,
            })
        })
    }
}
