//! Members and their credentials.

pub mod invitations;
pub mod revocation;
pub mod sessions;
pub mod tokens;
pub mod users;
