//! Shows a run that happens elsewhere: source, decoder, redaction, spool, push.
//!
//! Each part hands on through something bounded that never makes the one before it wait. The command's output is
//! copied by threads of its own, one thread reads, decodes, redacts and writes the spool, and a task sends the spool.

mod agents;
mod clock;
mod command;
mod courier;
mod feed;
mod files;
mod fit;
mod flow;
mod inbox;
mod journal;
mod labels;
mod lines;
mod listener;
mod outlet;
mod pipeline;
#[cfg(test)]
mod properties;
mod push;
mod record;
mod relay;
mod signals;
mod spool;
mod tail;
mod tunnel;

pub use agents::{Overrides, is_bypass, known as known_agent};
pub use command::{Exit, Wrapped};
pub use courier::{Courier, Delivery};
pub use inbox::Inbox;
pub use labels::ci_labels;
pub use listener::Listener;
pub use pipeline::{Pipeline, Sources, Until};
pub use relay::relay;
pub use spool::{Manifest, Spool};
pub use tail::open;
pub use tunnel::Tunnel;
