//! Routes that publish apps and decide who may open them.

pub mod audience;
pub mod domains;
pub mod handoff;
pub mod names;
pub mod publish;
