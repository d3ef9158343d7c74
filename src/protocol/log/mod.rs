//! Event logs: events, the batches that carry them, and the folds that read them.
//!
//! Start with [`Event`], which lists everything that a run can report. The store handles events as
//! unparsed JSON ([`RawEvent`], [`StoredEvent`]).

mod batch;
mod event;
mod live;
mod status;
mod step;
mod stored;
mod summary;
mod transcript;
mod usage;

pub use self::batch::{Batch, BatchError};
pub use self::event::{BuildEvent, Event, EventBody, FileState};
pub use self::live::{Accepted, Live, NewBatch, RunScope, RunToken};
pub use self::status::{Status, StatusChange};
pub use self::step::{State, Step, ToolUse};
pub use self::stored::{RawEvent, StoredEvent};
pub use self::summary::{HISTORY_MILLIS, Summary, TimedStep, UsageTotal};
pub use self::transcript::Transcript;
pub use self::usage::{Tokens, Usage, UsageSource};
