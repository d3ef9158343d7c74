//! What outside producers append, and the foreign channels that exist only for that.

use std::time::Duration;

use sqlx::any::AnyRow;

use crate::protocol::ids::ChannelId;
use crate::store::{Channel, Commit, CommitError, Db, Refusal, Store, StoreError, flag, id};

/// The terms of a commit that came with a publish token.
#[derive(Clone, Debug)]
pub struct Publication {
    pub batch: Option<BatchId>,
    /// On all that was ever published to the channel.
    pub max_bytes: i64,
    /// None for a run's channel.
    pub foreign: Option<Foreign>,
}

/// A producer's name for a batch, which is stored once however often it is sent.
#[derive(Clone, Debug)]
pub struct BatchId {
    pub producer: String,
    pub number: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Foreign {
    /// The batch holds a terminal status.
    pub finishes: bool,
    /// How long the channel outlives its last event, before and after such a status.
    pub life: Duration,
    pub afterlife: Duration,
}

/// Locks the channel's row and makes room for the events. A foreign channel's epoch is the time that it was made,
/// which tells it from an expired one of the same id.
pub(crate) async fn reserve(
    db: &mut Db,
    commit: &Commit,
    terms: &Publication,
    now: i64,
) -> Result<AnyRow, CommitError> {
    let channel = commit.channel.as_str();
    let bytes = commit.bytes();
    let mut query = sqlx::query(match terms.foreign {
        None => {
            "UPDATE channels SET head = head + $2, published_bytes = published_bytes + $3
             WHERE id = $1 AND closed = 0 AND published_bytes + $3 <= $4 RETURNING head, epoch"
        }
        Some(_) => {
            "INSERT INTO channels (id, head, published_bytes, epoch, closed, finished, expires_at) VALUES ($1, $2, $3, $5, 0, $6, $7)
             ON CONFLICT (id) DO UPDATE SET head = channels.head + $2, published_bytes = channels.published_bytes + $3,
                 finished = channels.finished | $6, expires_at = CASE WHEN channels.finished = 1 THEN $8 ELSE $7 END
             WHERE channels.expires_at IS NOT NULL AND channels.published_bytes + $3 <= $4 RETURNING head, epoch"
        }
    });

    query = query
        .bind(channel)
        .bind(commit.events.len() as i64)
        .bind(bytes)
        .bind(terms.max_bytes);
    if let Some(Foreign {
        finishes,
        life,
        afterlife,
    }) = terms.foreign
    {
        let [expiry, early_expiry] = [life, afterlife].map(|span| now + span.as_millis() as i64);
        query = query
            .bind(now)
            .bind(i64::from(finishes))
            .bind(if finishes { early_expiry } else { expiry })
            .bind(early_expiry);
    }

    let reserved = query.fetch_all(&mut *db).await?.pop();

    // A repeat is told so even when the channel has closed or filled since: its producer must know that it arrived.
    if let Some(BatchId { producer, number }) = &terms.batch {
        let query = sqlx::query(
            "INSERT INTO batches (channel_id, producer, number) SELECT id, $2, $3 FROM channels WHERE id = $1 ON CONFLICT DO NOTHING",
        );
        let new = query
            .bind(channel)
            .bind(producer.as_str())
            .bind(*number)
            .execute(&mut *db)
            .await?
            .rows_affected();
        if new == 0 && (reserved.is_some() || is_closed(db, channel).await?.is_some()) {
            return Err(Refusal::Duplicate.into());
        }
    }

    match reserved {
        Some(row) if terms.foreign.is_none() => Ok(hear(db, channel, now).await.map(|()| row)?),
        Some(row) => Ok(row),
        None if is_closed(db, channel).await? == Some(false) => {
            Err(Refusal::ChannelFull(terms.max_bytes >> 20).into())
        }
        None => Err(Refusal::Fenced.into()),
    }
}

/// Does nothing to a run that is no mirror.
pub(crate) async fn hear(db: &mut Db, run: &str, now: i64) -> sqlx::Result<()> {
    sqlx::query("UPDATE runs SET heard_at = $2 WHERE id = $1 AND kind = 'mirror'")
        .bind(run)
        .bind(now)
        .execute(db)
        .await
        .map(drop)
}

async fn is_closed(db: &mut Db, channel: &str) -> sqlx::Result<Option<bool>> {
    let row = sqlx::query("SELECT closed FROM channels WHERE id = $1")
        .bind(channel)
        .fetch_optional(db)
        .await?;
    row.map(|row| flag(&row, "closed")).transpose()
}

impl Store {
    /// An id that is no channel's yet gets a foreign one, which lasts `life` unless events come.
    pub async fn find_or_open(
        &self,
        channel: &ChannelId,
        life: Duration,
    ) -> Result<Channel, StoreError> {
        loop {
            match self.channel(channel).await? {
                Some(state) => return Ok(state),
                None => self.keep_foreign_channel(channel, life).await?,
            }
        }
    }

    /// Opens it if need be.
    pub async fn keep_foreign_channel(
        &self,
        channel: &ChannelId,
        life: Duration,
    ) -> Result<(), StoreError> {
        let now = self.in_time(self.now(&self.readers)).await?;
        let query = sqlx::query(
            "INSERT INTO channels (id, head, epoch, closed, expires_at) VALUES ($1, 0, $2, 0, $3)
             ON CONFLICT (id) DO UPDATE SET expires_at = $3 WHERE channels.expires_at < $3 AND channels.finished = 0",
        );
        let query = query
            .bind(channel.as_str())
            .bind(now)
            .bind(now + life.as_millis() as i64);

        Ok(self.in_time(query.execute(&self.writer)).await.map(drop)?)
    }

    /// Deletes one foreign channel whose time is up, and names it. One at a time, so that commits get their turns between.
    pub async fn expire_channel(&self) -> Result<Option<ChannelId>, StoreError> {
        self.in_time(async {
            let now = self.now(&self.readers).await?;
            let query = sqlx::query(
                "SELECT id FROM channels WHERE expires_at <= $1 AND id NOT IN (SELECT channel_id FROM holds) LIMIT 1",
            )
            .bind(now);
            let Some(row) = query.fetch_optional(&self.readers).await? else { return Ok(None) };

            let channel: ChannelId = id(&row, "id")?;
let mut transaction = self.begin().await?;

            // An event may have come since.
            let query =
                sqlx::query_scalar("DELETE FROM channels WHERE id = $1 AND expires_at <= $2 RETURNING last_pack");
            if let Some(last_pack) = query.bind(channel.as_str()).bind(now).fetch_optional(&mut *transaction).await? {
                let query = sqlx::query("DELETE FROM events WHERE channel_id = $1");
                query.bind(channel.as_str()).execute(&mut *transaction).await?;
                if let Some(last) = last_pack {
                    super::packs::delete(&mut transaction, &channel, last).await?;
                }
            }

            transaction.commit().await?;
            Ok(Some(channel))
        })
        .await
    }
}
