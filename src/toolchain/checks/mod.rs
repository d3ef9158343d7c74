//! The checks that a draft must pass: syntax, imports, types and the browser.

pub mod browser;
pub mod findings;
pub mod inspect;
mod messages;
pub mod needs;
pub mod types;
