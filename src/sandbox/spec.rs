//! Describes a sandbox to an engine: its limits and its mounts.

use std::path::{Path, PathBuf};

use crate::config;

/// The limits and mounts of one sandbox.
///
/// Every sandbox also starts with an empty, writable `/app` and `/tmp`, each of `disk_mb`.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// The most memory that all its processes may use together.
    pub memory_mb: u32,
    pub disk_mb: u32,
    /// The most processes that it may have at once. Threads count too.
    pub processes: u32,
    /// The most cores that it may use.
    pub cpus: u32,
    /// Whether it may call `setsid`, which a pseudo-terminal needs. Linux can be set to give each
    /// session an equal share of the CPU, so a sandbox could raise its share by starting many.
    pub may_start_sessions: bool,
    pub mounts: Vec<Mount>,
}

/// A file or folder that a sandbox gets. A `PathBuf` is a path on the host, and a `&str` is a path
/// inside the sandbox.
#[derive(Clone, Debug, PartialEq)]
pub enum Mount {
    ReadOnly(PathBuf, &'static str),
    Writable(PathBuf, &'static str),
    /// A read-only folder, at the same path that it has on the host.
    InPlace(PathBuf),
    /// A folder whose entries are read-only, beside which others can be made, up to `disk_mb`.
    /// Those are deleted between jobs.
    Extensible(PathBuf, &'static str),
    /// A small empty folder, laid over one in a read-only mount. It is emptied between jobs.
    Scratch(&'static str),
    /// A folder of `disk_mb` that is not emptied between jobs, for a program that stays running.
    Persistent(&'static str),
}

impl Spec {
    /// Returns a spec with the limits of the `[sandbox]` settings.
    pub fn new(settings: &config::Sandbox, mounts: Vec<Mount>) -> Self {
        Self {
            memory_mb: settings.memory_mb,
            disk_mb: settings.disk_mb,
            processes: settings.processes,
            cpus: settings.cpus,
            may_start_sessions: false,
            mounts,
        }
    }
}

impl Mount {
    /// Returns the path at which the mount appears inside the sandbox.
    pub fn target(&self) -> &Path {
        match self {
            Self::ReadOnly(_, target)
            | Self::Writable(_, target)
            | Self::Extensible(_, target)
            | Self::Scratch(target)
            | Self::Persistent(target) => Path::new(target),
            Self::InPlace(folder) => folder,
        }
    }
}

/// Converts one of a spec's sizes to bytes.
pub fn bytes(megabytes: u32) -> u64 {
    u64::from(megabytes) << 20
}
