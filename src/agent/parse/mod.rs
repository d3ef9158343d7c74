//! Finds the actions in a reply's text.

pub mod partial_write;
pub mod tags;
pub mod untagged;
