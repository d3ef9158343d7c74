//! Who is calling, and what they may do.
//!
//! A handler's argument says who may call it, with an extractor from [`caller`]. The handler then
//! asks [`access`] for a project or a run, with the right that it needs.

pub mod access;
pub mod caller;
