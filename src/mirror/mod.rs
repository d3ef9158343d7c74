//! Shows a run that happens elsewhere, such as a local agent or a CI job, on a server's dashboard.
//!
//! Output passes through these stages:
//!
//! 1. [`command`] runs the wrapped command, and copies its output on threads of its own.
//! 2. [`sources`] splits that output and any journals into lines, and decodes them.
//! 3. [`events`] turns the result into redacted events of a bounded size.
//! 4. [`spool`] stores the events on disk, in numbered batches.
//! 5. [`upload`] sends the batches to the server, on an async task.
//!
//! One thread, in [`pipeline`], runs stages 2 to 4. The buffers before and after it are bounded
//! and never block, so a slow server cannot slow the command down.

mod ci_labels;
mod command;
mod events;
mod meter;
mod pipeline;
#[cfg(test)]
mod properties;
mod reader;
mod sandboxed;
mod sources;
mod spool;
mod upload;

pub use self::ci_labels::ci_labels;
pub use self::command::{CommandExit, OutputBuffer, WrappedCommand};
pub use self::meter::{MeterOverrides, Tunnel, bypasses_meter, known_agent};
pub use self::pipeline::Pipeline;
pub use self::reader::{Sources, Until};
pub use self::sandboxed::AgentOutputDecoder;
pub use self::sources::open_regular_file;
pub use self::spool::{Manifest, Spool};
pub use self::upload::{Delivery, Uploader, relay};
