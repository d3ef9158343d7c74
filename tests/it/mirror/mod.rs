//! Runs that happen on other machines.

mod api;
mod budget;
mod command;
mod formats;
pub mod journal;
