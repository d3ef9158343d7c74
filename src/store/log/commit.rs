//! What a commit is, and the ways in which one can end.

use std::sync::Arc;

use crate::protocol::data::{Document, DocumentError};
use crate::protocol::ids::{ChannelId, Epoch, Micros, RunId};
use crate::protocol::log::{RawEvent, StoredEvent};
use crate::store::{Effect, Publication, Shortfall, StoreError};

/// A change to one channel, applied whole or not at all. Its own events are appended first, and
/// then those that its effects write.
#[derive(Clone, Debug)]
pub struct Commit {
    pub channel: ChannelId,
    pub fence: Fence,
    pub events: Vec<RawEvent>,
    pub effects: Vec<Effect>,
}

/// What must be true of the channel for a commit to be applied. Only `Any` passes on a closed one.
#[derive(Clone, Debug)]
pub enum Fence {
    /// The channel does not exist yet. The commit creates it.
    New,
    /// The channel is open, and still at this epoch.
    At(Epoch),
    /// The channel is open.
    Open,
    /// The channel exists. This is for settling calls, which writes no event to a closed channel.
    Any,
    /// The channel has room, and does not have this batch yet. A missing foreign channel is
    /// created.
    Published(Publication),
}

/// The result of a commit that was applied.
#[derive(Debug)]
pub struct Committed {
    pub epoch: Epoch,
    pub closed: bool,
    pub events: Arc<[StoredEvent]>,
    /// The limit on output tokens that the commit's hold paid for, if it placed one.
    pub output_limit: i64,
    /// The document as each of the commit's writes left it, unless that deleted it.
    pub documents: Vec<Option<Document>>,
}

/// Why the store declined a change. Nothing was written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the run has ended or belongs to another worker")]
    Fenced,
    #[error("the project already has an active run")]
    ProjectBusy,
    #[error("there is no such project")]
    ProjectGone,
    #[error("the file has changed since it was read")]
    Stale,
    #[error("the server is at its limit of {0} active runs")]
    ServerFull(u32),
    #[error("you are at your limit of {0} active runs")]
    UserFull(u32),
    #[error("you are at your limit of {0} active mirrors")]
    MirrorsFull(u32),
    #[error("your {0} runs of today are used up or under way")]
    QuotaSpent(u32),
    #[error("the owner's {0} MiB of storage are used up")]
    StorageFull(i64),
    #[error("the server is low on disk space, and starts no new runs")]
    DiskLow,
    #[error("your account is disabled")]
    Disabled,
    #[error("this request already made the run {0}")]
    Repeated(RunId),
    #[error("this Idempotency-Key was used for a different request")]
    KeyReused,
    #[error("this batch was stored before")]
    Duplicate,
    #[error("the channel has taken its {0} MiB")]
    ChannelFull(i64),
    #[error("{0}")]
    InsufficientBudget(Shortfall),
    #[error("other calls hold the money that this one needs")]
    BudgetHeld,
    #[error(
        "the model {0} has no price, so no budget can hold it. Set its `price`, which may be 0"
    )]
    Unpriced(String),
    #[error(
        "the model {model} has no price, so it is bounded in tokens, and its next call would pass \
         the limit of {cap} (budgets.{setting}). An administrator can set its `price`, which may \
         be 0"
    )]
    TokensSpent {
        model: String,
        cap: u32,
        setting: &'static str,
    },
    #[error("only {0} can be taken back")]
    Overdrawn(Micros),
    #[error("the run is not waiting for that quote")]
    NotWaiting,
    #[error(transparent)]
    Data(DocumentError),
}

/// Why a commit was not applied.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CommitError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The database failed. Every commit of the group shares the error.
    #[error(transparent)]
    Store(Arc<StoreError>),
    #[error("the server is shutting down")]
    Stopped,
}

impl<E: Into<StoreError>> From<E> for CommitError {
    fn from(error: E) -> Self {
        Self::Store(Arc::new(error.into()))
    }
}

impl From<DocumentError> for CommitError {
    fn from(refusal: DocumentError) -> Self {
        Refusal::Data(refusal).into()
    }
}
