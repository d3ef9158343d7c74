//! HTTP plumbing that every router shares.

pub mod cookies;
pub mod csv;
pub mod error;
pub mod extract;
pub mod files;
pub mod listen;
pub mod rate_limit;
pub mod socket;
pub mod sse;
pub mod transport;
