//! Routes for sign-in, accounts and members.

pub mod account;
pub mod members;
pub mod session;
