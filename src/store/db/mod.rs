//! The database itself: errors, copying, and notifications between nodes.

pub mod copy;
pub mod direct;
pub mod error;
pub mod notify;
pub mod statements;
