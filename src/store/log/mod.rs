//! The event log, and the one write path that every change takes.
//!
//! A [`commit`] says what to write. [`apply`] writes a group of commits in one transaction, and
//! carries out their [`effects`].

mod apply;
pub mod channels;
pub mod commit;
pub mod context;
pub mod effects;
mod events;
pub mod publish;
pub mod summaries;
#[cfg(test)]
mod tests;
