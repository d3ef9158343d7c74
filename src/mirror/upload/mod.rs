//! Sends a spool's events to the server.

mod heartbeat;
mod relay;
mod sender;
mod uploader;

pub use self::relay::relay;
pub use self::uploader::{Delivery, Uploader};
