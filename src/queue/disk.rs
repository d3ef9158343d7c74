//! The floor of free disk, under which a node starts nothing new.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const USUAL_FLOOR: u64 = 512 << 20;

pub struct Disk {
    /// Those that this node writes to.
    folders: Vec<PathBuf>,
    floor_mb: Option<u32>,
    low: AtomicBool,
}

impl Disk {
    pub fn new(folders: Vec<PathBuf>, floor_mb: Option<u32>) -> Self {
        Self {
            folders,
            floor_mb,
            low: AtomicBool::new(false),
        }
    }

    /// It was under its floor when the caches had been evicted.
    pub fn is_low(&self) -> bool {
        self.low.load(Relaxed)
    }

    /// Gives whether that is a change.
    pub fn set_low(&self, low: bool) -> bool {
        self.low.swap(low, Relaxed) != low
    }

    /// On the fullest of its disks.
    pub fn free_bytes(&self) -> Option<u64> {
        self.disks().map(|(free, _)| free).min()
    }

    pub fn is_under_floor(&self) -> bool {
        self.disks().any(|(free, size)| {
            free < self
                .floor_mb
                .map_or(USUAL_FLOOR.min(size / 50), |floor| u64::from(floor) << 20)
        })
    }

    /// Free and in all.
    fn disks(&self) -> impl Iterator<Item = (u64, u64)> {
        let found = self.folders.iter().filter_map(|folder| {
            folder
                .ancestors()
                .find_map(|path| rustix::fs::statvfs(path).ok())
        });
        found.map(|disk| (disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize))
    }
}
