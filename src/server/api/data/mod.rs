//! Routes by which an owner reads and changes an app's data.

pub mod documents;
pub mod export;
