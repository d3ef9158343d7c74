//! Turns a [`Spec`]'s mounts into the two kinds that every engine has.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{Mount, Spec};

/// The size of `/dev/shm` and of each scratch folder.
const SCRATCH_MB: u32 = 16;
/// bubblewrap takes 9,000 arguments at most, and each mount needs three.
const MAX_FOLDER_MOUNTS: usize = 2900;

/// One mount, as an engine makes it.
pub enum Layer {
    /// An empty folder in memory.
    Memory { target: PathBuf, size_mb: u32 },
    /// A file or folder of the host.
    Bind {
        source: PathBuf,
        target: PathBuf,
        is_writable: bool,
    },
}

impl Layer {
    pub fn memory(target: impl Into<PathBuf>, size_mb: u32) -> Self {
        let target = target.into();
        Self::Memory { target, size_mb }
    }

    pub fn read_only(source: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self::Bind {
            source: source.into(),
            target: target.into(),
            is_writable: false,
        }
    }

    /// Returns the path at which it appears inside the sandbox.
    pub fn target(&self) -> &Path {
        match self {
            Self::Memory { target, .. } | Self::Bind { target, .. } => target,
        }
    }
}

/// Returns the writable folders that every sandbox has, and then those that `spec` asks for.
pub fn layers(spec: &Spec) -> Vec<Layer> {
    let mut layers = vec![
        Layer::memory("/app", spec.disk_mb),
        Layer::memory("/tmp", spec.disk_mb),
        Layer::memory("/dev/shm", SCRATCH_MB),
    ];

    for mount in &spec.mounts {
        match mount {
            Mount::ReadOnly(source, _) | Mount::InPlace(source) => {
                layers.push(Layer::read_only(source, mount.target()));
            }
            Mount::Writable(source, target) => layers.push(Layer::Bind {
                source: source.clone(),
                target: target.into(),
                is_writable: true,
            }),
            Mount::Extensible(source, target) => {
                layers.extend(extensible(source, target, spec.disk_mb));
            }
            Mount::Scratch(target) => layers.push(Layer::memory(target, SCRATCH_MB)),
            Mount::Persistent(target) => layers.push(Layer::memory(target, spec.disk_mb)),
        }
    }

    layers
}

/// Mounts each folder of `source` read-only in a writable `target`. An overlay would be simpler,
/// but needs a newer bubblewrap than distributions have, and has no limit on its size.
fn extensible(source: &Path, target: &str, size_mb: u32) -> Vec<Layer> {
    // Links are left out, since a mount would follow them on the host. Empty folders are left out
    // so that they can be written to. A package's name has no comma, at which a container engine
    // would start to read another option.
    let folders: Vec<_> = fs::read_dir(source)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter(|entry| fs::read_dir(entry.path()).is_ok_and(|mut inner| inner.next().is_some()))
        .filter(|entry| !entry.file_name().to_string_lossy().contains(','))
        .collect();

    if folders.len() > MAX_FOLDER_MOUNTS {
        return vec![Layer::read_only(source, target)];
    }

    let mut layers = vec![Layer::memory(target, size_mb)];
    for folder in folders {
        let inside = Path::new(target).join(folder.file_name());
        layers.push(Layer::read_only(folder.path(), inside));
    }
    layers
}
