//! HTTP plumbing that every router shares. It knows nothing of the routes, or of who is calling.

pub mod client;
pub mod cookies;
pub mod cors;
pub mod error;
pub mod extract;
pub mod files;
pub mod listen;
pub mod rate_limit;
pub mod request_id;
pub mod security;
pub mod sse;
