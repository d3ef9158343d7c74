//! What storage is in use, and what may be deleted.

pub mod references;
pub mod retention;
pub mod usage;
