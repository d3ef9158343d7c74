//! The event log, and the one write path that every change takes.

pub mod appends;
pub mod bulk;
pub mod channels;
pub mod commit;
pub mod effects;
pub mod packs;
pub mod publish;
pub mod summaries;
