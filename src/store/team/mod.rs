//! Members and their credentials.

mod invitations;
pub mod revocation;
mod sessions;
#[cfg(test)]
mod tests;
mod tokens;
pub mod users;
