//! The commands about people: their accounts, their credentials and what they share.

pub mod keys;
pub mod login;
pub mod quota;
pub mod sessions;
pub mod share;
pub mod tokens;
pub mod user;
