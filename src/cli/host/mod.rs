//! Runs a server on this machine's settings and data folder.
//!
//! This module needs the server's code. In a client-only binary, `no_host.rs` replaces it.

mod credentials;
pub mod data_folder;
mod local;
pub mod log;
pub mod node;

pub use self::credentials::{add_user, rotate_keys, set_password};
pub use self::local::{EmbeddedServer, connect_or_start, connect_to_running, local_client};
