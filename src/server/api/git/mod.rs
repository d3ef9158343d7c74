//! Routes for git remotes and their credentials.

pub mod credentials;
pub mod github;
pub mod remotes;
