//! Finds the actions in a reply's text.

pub mod partial_write;
mod printed;
pub mod tags;
pub mod untagged;
