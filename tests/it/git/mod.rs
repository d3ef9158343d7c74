//! Git remotes and GitHub.

mod github;
mod pulls;
mod remotes;
