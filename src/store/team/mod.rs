//! Members and their credentials.

mod expiry;
pub mod identities;
pub mod invitations;
mod passwords;
pub mod revocation;
pub mod sessions;
#[cfg(test)]
mod tests;
mod tokens;
pub mod users;
