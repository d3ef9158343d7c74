//! Routes for credits and usage.

pub mod credits;
pub mod usage;
