//! Makes room in channels for the events that outside producers publish.
//!
//! Every publication takes the same three steps: lock the channel's row, let
//! [`LockedChannel::accept`] apply the cap, the expiry and the numbering, and save the row. The
//! first and the last take many channels at once, so a group of appends costs two statements.

use std::collections::HashMap;
use std::time::Duration;

use sqlx::{AnyConnection, FromRow};

use super::channels::ChannelState;
use crate::protocol::ids::ChannelId;
use crate::store::db::columns::Flag;
use crate::store::db::{Dialect, bulk, millis};
use crate::store::{Commit, CommitError, Fence, Refusal, runs};

/// The terms of a commit that came with a publish token.
#[derive(Clone, Debug)]
pub struct Publication {
    pub batch: Option<BatchId>,
    /// The cap on all the bytes that were ever published to the channel.
    pub max_bytes: i64,
    /// How the channel expires, or `None` if it is a run's.
    pub foreign: Option<ChannelExpiry>,
}

/// A producer's name for a batch. A named batch is stored once, however often it is sent.
#[derive(Clone, Debug)]
pub struct BatchId {
    pub producer: String,
    pub number: i64,
}

/// How a publication moves the expiry of a foreign channel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelExpiry {
    /// Whether the batch holds a terminal status.
    pub finishes: bool,
    /// How long the channel outlives its last event, until it has had a terminal status.
    pub life: Duration,
    /// How long the channel outlives its last event, once it has had a terminal status.
    pub finished_life: Duration,
}

/// A commit that publishes, with the terms from its fence.
#[derive(Clone, Copy)]
pub struct Append<'a> {
    pub commit: &'a Commit,
    pub publication: &'a Publication,
}

/// A channel's row, which this transaction has locked.
#[derive(FromRow)]
struct LockedChannel {
    id: ChannelId,
    #[sqlx(flatten)]
    state: ChannelState,
    published_bytes: i64,
    #[sqlx(try_from = "Flag")]
    finished: bool,
    /// Only foreign channels have an expiry.
    expires_at: Option<i64>,
}

impl LockedChannel {
    /// Counts an append against the cap, numbers its events and moves the expiry, all in memory.
    /// Returns the channel's state after those events. A refusal changes nothing.
    fn accept(&mut self, append: Append<'_>, now: i64) -> Result<ChannelState, Refusal> {
        let Append {
            commit,
            publication,
        } = append;

        let is_foreign = self.expires_at.is_some();
        if self.state.closed || (publication.foreign.is_some() && !is_foreign) {
            return Err(Refusal::Fenced);
        }

        let bytes: usize = commit.events.iter().map(|event| event.json.len()).sum();
        let published_bytes = self.published_bytes + bytes as i64;
        if published_bytes > publication.max_bytes {
            return Err(Refusal::ChannelFull(publication.max_bytes >> 20));
        }

        self.published_bytes = published_bytes;
        self.state.head.0 += commit.events.len() as i64;

        if let Some(expiry) = publication.foreign {
            self.finished |= expiry.finishes;
            let life = if self.finished {
                expiry.finished_life
            } else {
                expiry.life
            };
            self.expires_at = Some(now + millis(life));
        }

        Ok(self.state)
    }
}

/// Returns the plain appends at the start of `commits`.
///
/// A plain append only adds events to a foreign channel, with no batch id and no effects. It needs
/// no statement of its own, so [`reserve_foreign`] can take many together.
pub fn leading_plain_appends<'a>(commits: &[&'a Commit]) -> Vec<Append<'a>> {
    let mut appends = Vec::new();
    for &commit in commits {
        let Fence::Published(publication) = &commit.fence else {
            break;
        };
        if publication.foreign.is_none()
            || publication.batch.is_some()
            || !commit.effects.is_empty()
        {
            break;
        }
        appends.push(Append {
            commit,
            publication,
        });
    }
    appends
}

/// Makes room for one publication of any kind, and returns the channel's state after its events.
pub async fn reserve(
    db: &mut AnyConnection,
    dialect: Dialect,
    append: Append<'_>,
    now: i64,
) -> Result<ChannelState, CommitError> {
    let id = &append.commit.channel;
    let is_foreign = append.publication.foreign.is_some();

    let mut locked = if is_foreign {
        lock_or_create(db, dialect, &[id], now).await?
    } else {
        lock_existing(db, id).await?
    };
    let channel = locked.first_mut().ok_or(Refusal::Fenced)?;

    // A repeat is reported as one even if the channel has closed or filled since, because its
    // producer must learn that the batch arrived.
    if let Some(batch) = &append.publication.batch
        && !record_batch(db, id, batch).await?
    {
        return Err(Refusal::Duplicate.into());
    }

    let state = channel.accept(append, now)?;
    save(db, dialect, &locked).await?;

    if !is_foreign {
        runs::record_heartbeat(db, id, now).await?;
    }
    Ok(state)
}

/// Makes room for plain appends, which must be sorted by channel. For each one, it returns the
/// channel's state after its events, or the reason why it was refused.
pub async fn reserve_foreign(
    db: &mut AnyConnection,
    dialect: Dialect,
    appends: &[Append<'_>],
    now: i64,
) -> sqlx::Result<Vec<Result<ChannelState, Refusal>>> {
    let mut ids: Vec<_> = appends
        .iter()
        .map(|append| &append.commit.channel)
        .collect();
    ids.dedup();
    let mut locked = lock_or_create(db, dialect, &ids, now).await?;

    let mut by_id: HashMap<_, _> = locked
        .iter_mut()
        .map(|channel| (channel.id.clone(), channel))
        .collect();
    let mut reservations = Vec::with_capacity(appends.len());
    for &append in appends {
        reservations.push(match by_id.get_mut(&append.commit.channel) {
            Some(channel) => channel.accept(append, now),
            None => Err(Refusal::Fenced),
        });
    }

    save(db, dialect, &locked).await?;
    Ok(reservations)
}

/// Locks channels in the order given, and creates the missing ones as foreign channels.
///
/// A new channel's epoch is the time of its creation, which tells it from an expired channel of the
/// same id. The update changes nothing: it is how both databases lock and return an existing row.
async fn lock_or_create(
    db: &mut AnyConnection,
    dialect: Dialect,
    ids: &[&ChannelId],
    now: i64,
) -> sqlx::Result<Vec<LockedChannel>> {
    let row_count = bulk::padded_count(ids.len());
    let sql = format!(
        "INSERT INTO channels (id, head, epoch, closed, expires_at)
         SELECT column1, 0, ?, 0, ? FROM (VALUES {}) AS given WHERE column1 <> ''
         ON CONFLICT (id) DO UPDATE SET head = channels.head
         RETURNING id, head, epoch, closed, published_bytes, finished, expires_at",
        bulk::repeat_row("(?)", row_count)
    );

    let mut query = sqlx::query_as(bulk::adapt_placeholders(dialect, sql))
        .bind(now)
        .bind(now);
    for id in ids {
        query = query.bind(id);
    }
    for _padding in ids.len()..row_count {
        query = query.bind("");
    }

    query.fetch_all(db).await
}

/// Locks a channel if it exists.
async fn lock_existing(db: &mut AnyConnection, id: &ChannelId) -> sqlx::Result<Vec<LockedChannel>> {
    sqlx::query_as(
        "UPDATE channels SET head = head WHERE id = $1
         RETURNING id, head, epoch, closed, published_bytes, finished, expires_at",
    )
    .bind(id)
    .fetch_all(db)
    .await
}

/// Writes back what [`LockedChannel::accept`] may have changed.
async fn save(
    db: &mut AnyConnection,
    dialect: Dialect,
    channels: &[LockedChannel],
) -> sqlx::Result<()> {
    let row_count = bulk::padded_count(channels.len());
    let sql = format!(
        "UPDATE channels
         SET head = column2, published_bytes = column3, finished = column4, expires_at = column5
         FROM (VALUES {}) AS given WHERE channels.id = column1",
        bulk::repeat_row("(?,?,?,?,?)", row_count)
    );

    let mut query = sqlx::query(bulk::adapt_placeholders(dialect, sql));
    for channel in channels {
        query = query
            .bind(&channel.id)
            .bind(channel.state.head)
            .bind(channel.published_bytes)
            .bind(Flag(channel.finished))
            .bind(channel.expires_at);
    }
    for _padding in channels.len()..row_count {
        query = query
            .bind("")
            .bind(0_i64)
            .bind(0_i64)
            .bind(0_i64)
            .bind(0_i64);
    }

    query.execute(db).await?;
    Ok(())
}

/// Records that a channel has a batch. Returns false if it had it already.
async fn record_batch(
    db: &mut AnyConnection,
    channel: &ChannelId,
    batch: &BatchId,
) -> sqlx::Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO batches (channel_id, producer, number) VALUES ($1, $2, $3)
         ON CONFLICT DO NOTHING",
    )
    .bind(channel)
    .bind(&batch.producer)
    .bind(batch.number)
    .execute(db)
    .await?;

    Ok(inserted.rows_affected() > 0)
}
