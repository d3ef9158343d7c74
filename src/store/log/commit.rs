//! The one write path: commits, applied whole and in groups.

use std::sync::Arc;

use sqlx::{Executor, Row};

use super::effects::Applying;
use super::{bulk, publish};
use crate::metrics;
use crate::protocol::data::{DataRefusal, Document};
use crate::protocol::ids::{ChannelId, Epoch, Micros, RunId, Seq};
use crate::protocol::log::{Body, RawEvent, StoredEvent};
use crate::store::{Db, Dialect, Effect, Publication, Shortfall, Store, StoreError, flag};

/// A change to one channel. Its events come first, then those that its effects write.
#[derive(Clone, Debug)]
pub struct Commit {
    pub channel: ChannelId,
    pub fence: Fence,
    pub events: Vec<RawEvent>,
    pub effects: Vec<Effect>,
}

impl Commit {
    /// Of its own events' JSON.
    pub(crate) fn bytes(&self) -> i64 {
        self.events
            .iter()
            .map(|event| event.json.len() as i64)
            .sum()
    }
}

/// What must hold of the channel for the commit to be applied.  Only `Any` passes on a closed channel.
#[derive(Clone, Debug)]
pub enum Fence {
    /// It does not exist yet, and is made.
    New,
    At(Epoch),
    Open,
    /// Even closed. It is for settling calls, which on a closed channel writes no event.
    Any,
    /// It has room, and does not have this batch yet. A foreign one is made if need be.
    Published(Publication),
}

#[derive(Debug)]
pub struct Committed {
    pub epoch: Epoch,
    pub closed: bool,
    pub events: Arc<[StoredEvent]>,
    /// The output limit that its hold bought.
    pub output: i64,
    /// As its write left it.
    pub document: Option<Box<Document>>,
}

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
    Short(Shortfall),
    #[error("other calls hold the money that this one needs")]
    Blocked,
    #[error(
        "the model {0} has no price, so no budget can hold it. Set its `price`, which may be 0"
    )]
    Unpriced(String),
    #[error(
        "the model {model} has no price, so it is bounded in tokens, and its next call would pass the limit of {cap} \
         (budgets.{setting}). An administrator can set its `price`, which may be 0"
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
    Data(DataRefusal),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum CommitError {
    #[error(transparent)]
    Refused(#[from] Refusal),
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

pub(crate) type Outcomes = Vec<Result<Committed, CommitError>>;

impl Store {
    /// Applies a group in one transaction and answers in the same order. Commits to one channel keep
    /// their order. One that is refused leaves nothing behind and does not fail the others.
    pub async fn apply(&self, commits: &[Commit]) -> Outcomes {
        let applied = match self.apply_directly(commits).await {
            Some(applied) => applied.map_err(CommitError::from),
            None => self.apply_through_pool(commits).await,
        };
        let outcomes = applied.unwrap_or_else(|error| all_fail(commits, &error));
        for (commit, done) in commits.iter().zip(&outcomes) {
            done.iter()
                .flat_map(|done| &done.events[commit.events.len()..])
                .for_each(count);
        }

        outcomes
    }

    async fn apply_through_pool(&self, commits: &[Commit]) -> Result<Outcomes, CommitError> {
        let written = async {
            // Every node locks in one order, admission and then channels by id, so groups cannot deadlock.
            let admits = commits
                .iter()
                .flat_map(|commit| &commit.effects)
                .any(Effect::needs_lock);
            let mut transaction = if admits {
                self.begin_alone().await?
            } else {
                self.begin().await?
            };
            let now = self.now(&mut *transaction).await?;

            write(&mut *transaction, self.dialect, commits, now)
                .await
                .map(|outcomes| (transaction, outcomes))
        };

        let (transaction, outcomes) = self.in_time(written).await?;
        self.in_time(transaction.commit())
            .await
            .map_err(StoreError::at_commit)?;
        Ok(outcomes)
    }
}

pub(crate) fn all_fail(commits: &[Commit], error: &CommitError) -> Outcomes {
    commits.iter().map(|_| Err(error.clone())).collect()
}

/// In a transaction, which an error must undo.
pub(crate) async fn write(
    db: &mut Db,
    dialect: Dialect,
    commits: &[Commit],
    now: i64,
) -> Result<Outcomes, CommitError> {
    let mut order: Vec<_> = commits.iter().enumerate().collect();
    order.sort_by_key(|(_, commit)| &commit.channel);

    let mut results = Vec::with_capacity(commits.len());
    for run in
        order.chunk_by(|(_, one), (_, next)| bulk::plain_terms(one) == bulk::plain_terms(next))
    {
        let commits: Vec<_> = run.iter().map(|(_, commit)| *commit).collect();
        let mut reserved = match bulk::plain_terms(commits[0]).filter(|_| commits.len() > 1) {
            Some(terms) => bulk::reserve(db, dialect, &commits, terms, now)
                .await?
                .into_iter(),
            None => Vec::new().into_iter(),
        };

        for (index, commit) in run {
            results.push(match reserved.next().flatten() {
                Some(done) => (*index, Ok(done)),
                // With nobody to spare, a refusal undoes the whole transaction.
                None if order.len() == 1 => (*index, Ok(apply_one(db, commit, now).await?)),
                None => (*index, apply_or_undo(db, commit, now).await?),
            });
        }
    }

    results.sort_by_key(|(index, _)| *index);

    let rows: Vec<_> = results
        .iter()
        .filter_map(|(index, result)| Some((&commits[*index].channel, result.as_ref().ok()?)))
        .flat_map(|(channel, committed)| committed.events.iter().map(move |event| (channel, event)))
        .collect();
    bulk::insert_events(db, dialect, &rows).await?;
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Only for what effects wrote, since anyone who publishes can write an event like it.
fn count(event: &StoredEvent) {
    let counted = matches!(event.raw.kind.as_str(), "status" | "usage");
    match counted
        .then(|| event.typed())
        .flatten()
        .map(|event| event.body)
    {
        Some(Body::Status(change)) if change.status.is_terminal() => {
            metrics::run_ended(change.status)
        }
        Some(Body::Usage(usage)) => metrics::call_settled(&usage),
        _ => {}
    }
}

/// The outer error fails the whole group.
async fn apply_or_undo(
    db: &mut Db,
    commit: &Commit,
    now: i64,
) -> Result<Result<Committed, CommitError>, CommitError> {
    // Any other commit can only be refused before it has written anything.
    let guarded = !commit.effects.is_empty()
        || matches!(&commit.fence, Fence::Published(terms) if terms.batch.is_some());
    if guarded {
        db.execute("SAVEPOINT one").await?;
    }

    let result = apply_one(db, commit, now).await;
    match (&result, guarded) {
        (Ok(_), true) => _ = db.execute("RELEASE one").await?,
        (Err(error), true) => {
            _ = db
                .execute("ROLLBACK TO one; RELEASE one")
                .await
                .map_err(|_| error.clone())?
        }
        (Err(error @ CommitError::Store(_)), false) => return Err(error.clone()),
        _ => {}
    }

    Ok(result)
}

/// The first statement locks the channel's row until the group commits, so seq 101 is never visible before 100.
async fn apply_one(db: &mut Db, commit: &Commit, now: i64) -> Result<Committed, CommitError> {
    let count = commit.events.len() as i64;
    let channel = commit.channel.as_str();
    let query = |sql| sqlx::query(sql).bind(channel).bind(count);
    let mut rows = match &commit.fence {
        Fence::New => {
            let sql = "INSERT INTO channels (id, head, epoch, closed) VALUES ($1, $2, 0, 0) ON CONFLICT DO NOTHING RETURNING head, epoch";
            query(sql).fetch_all(&mut *db).await?
        }
        Fence::At(epoch) => {
            let sql = "UPDATE channels SET head = head + $2 WHERE id = $1 AND closed = 0 AND epoch = $3 RETURNING head, epoch";
            query(sql).bind(epoch.0).fetch_all(&mut *db).await?
        }
        Fence::Open => {
            let sql = "UPDATE channels SET head = head + $2 WHERE id = $1 AND closed = 0 RETURNING head, epoch";
            query(sql).fetch_all(&mut *db).await?
        }
        Fence::Any => {
            query(
                "UPDATE channels SET head = head + $2 WHERE id = $1 RETURNING head, epoch, closed",
            )
            .fetch_all(&mut *db)
            .await?
        }
        Fence::Published(terms) => vec![publish::reserve(db, commit, terms, now).await?],
    };

    let row = rows.pop().ok_or(Refusal::Fenced)?;
    let head: i64 = row.try_get("head")?;

    let mut applying = Applying::new(
        db,
        &commit.channel,
        now,
        Seq(head - count),
        Epoch(row.try_get("epoch")?),
    );
    applying.closed = matches!(commit.fence, Fence::Any) && flag(&row, "closed")?;

    for event in &commit.events {
        applying.append(event.clone());
    }

    applying.finish(&commit.effects).await
}
