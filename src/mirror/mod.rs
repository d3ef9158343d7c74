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

pub use self::agents::{Overrides, is_bypass, known as known_agent};
pub use self::command::{Exit, Wrapped};
pub use self::courier::{Courier, Delivery};
pub use self::inbox::Inbox;
pub use self::labels::ci_labels;
pub use self::listener::Listener;
pub use self::pipeline::{Pipeline, Sources, Until};
pub use self::relay::relay;
pub use self::spool::{Manifest, Spool};
pub use self::tail::open;
pub use self::tunnel::Tunnel;
