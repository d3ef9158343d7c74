//! Git remotes and GitHub.

mod conflicts;
mod fixture;
mod github;
mod pulls;
mod remotes;
mod tokens;
