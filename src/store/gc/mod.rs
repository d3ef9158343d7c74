//! What storage is in use, and what may be deleted.

pub mod references;
mod retention;
pub mod usage;
