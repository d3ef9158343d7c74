//! Members, sign-in and credentials.

mod accounts;
mod expiry;
mod revocation;
mod sessions;
