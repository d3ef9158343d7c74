//! Event logs: events, the batches that carry them, and the folds that read them.

mod batch;
mod event;
mod live;
mod summary;
mod transcript;

pub use self::batch::{Batch, BatchError};
pub use self::event::{
    Body, BuildNews, Event, FileState, RawEvent, State, Status, StatusChange, Step, StoredEvent,
    Tokens, ToolUse, Usage, UsageSource,
};
pub use self::live::{Accepted, Live, NewBatch, RunScope, RunToken};
pub use self::summary::{HISTORY_MILLIS, Summary, TimedStep, UsageTotal};
pub use self::transcript::Transcript;
