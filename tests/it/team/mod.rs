//! Members, sign-in and credentials.

mod accounts;
mod revocation;
mod sessions;
