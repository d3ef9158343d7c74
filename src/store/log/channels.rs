//! Reads channels, keeps foreign channels alive for their readers, and deletes those that expire.

use std::time::Duration;

use sqlx::FromRow;

use crate::protocol::ids::{ChannelId, Epoch, Seq, UserId};
use crate::store::db::columns::Flag;
use crate::store::db::{bulk, millis};
use crate::store::{Store, StoreError};

const IDS_PER_QUERY: usize = 256;

/// An event log, as a reader sees it.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct Channel {
    pub id: ChannelId,
    /// The number of its last event.
    pub head: Seq,
    pub epoch: Epoch,
    #[sqlx(try_from = "Flag")]
    pub closed: bool,
    /// Whether it belongs to no run. Such a channel expires.
    #[sqlx(rename = "is_foreign", try_from = "Flag")]
    pub foreign: bool,
    /// Whether it is a foreign channel that has had a terminal status.
    #[sqlx(try_from = "Flag")]
    pub finished: bool,
    /// The user who started the run that it belongs to.
    #[sqlx(rename = "user_id")]
    pub user: Option<UserId>,
}

/// The part of a channel's row that any commit may change.
#[derive(Clone, Copy, PartialEq, FromRow)]
pub struct ChannelState {
    pub head: Seq,
    pub epoch: Epoch,
    #[sqlx(try_from = "Flag")]
    pub closed: bool,
}

impl Store {
    pub async fn channel(&self, id: &ChannelId) -> Result<Option<Channel>, StoreError> {
        Ok(self.channels(std::slice::from_ref(id)).await?.pop())
    }

    /// Returns those of the channels that exist, in no particular order.
    pub async fn channels(&self, ids: &[ChannelId]) -> Result<Vec<Channel>, StoreError> {
        let mut channels = Vec::with_capacity(ids.len());

        for chunk in ids.chunks(IDS_PER_QUERY) {
            let id_count = bulk::padded_count(chunk.len());
            let sql = format!(
                "SELECT channels.id, head, epoch, closed, finished, user_id,
                        CASE WHEN expires_at IS NULL THEN 0 ELSE 1 END AS is_foreign
                 FROM channels LEFT JOIN runs ON runs.id = channels.id
                 WHERE channels.id IN ({})",
                bulk::repeat_row("?", id_count)
            );

            let mut query =
                sqlx::query_as::<_, Channel>(bulk::adapt_placeholders(self.dialect, sql));
            for id in chunk.iter().cycle().take(id_count) {
                query = query.bind(id);
            }
            channels.extend(self.with_timeout(query.fetch_all(&self.readers)).await?);
        }

        Ok(channels)
    }

    /// Returns a channel. If there is none, it creates a foreign one, which lasts for `life` unless
    /// events come.
    pub async fn find_or_create_channel(
        &self,
        id: &ChannelId,
        life: Duration,
    ) -> Result<Channel, StoreError> {
        loop {
            match self.channel(id).await? {
                Some(channel) => return Ok(channel),
                None => self.keep_foreign_channel(id, life).await?,
            }
        }
    }

    /// Makes an unfinished foreign channel last at least `life` from now, and creates it if needed.
    pub async fn keep_foreign_channel(
        &self,
        id: &ChannelId,
        life: Duration,
    ) -> Result<(), StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query = sqlx::query(
            "INSERT INTO channels (id, head, epoch, closed, expires_at) VALUES ($1, 0, $2, 0, $3)
             ON CONFLICT (id) DO UPDATE SET expires_at = $3
             WHERE channels.expires_at < $3 AND channels.finished = 0",
        )
        .bind(id)
        .bind(now)
        .bind(now + millis(life));

        self.with_timeout(query.execute(&self.writer)).await?;
        Ok(())
    }

    /// Deletes one expired foreign channel, and returns its id. It deletes only one, so that
    /// commits get their turns in between.
    pub async fn expire_channel(&self) -> Result<Option<ChannelId>, StoreError> {
        Ok(self.with_timeout(self.delete_one_expired_channel()).await?)
    }

    async fn delete_one_expired_channel(&self) -> sqlx::Result<Option<ChannelId>> {
        let now = self.now(&self.readers).await?;
        let expired: Option<ChannelId> = sqlx::query_scalar(
            "SELECT id FROM channels
             WHERE expires_at <= $1 AND id NOT IN (SELECT channel_id FROM holds)
             LIMIT 1",
        )
        .bind(now)
        .fetch_optional(&self.readers)
        .await?;
        let Some(id) = expired else { return Ok(None) };

        // The expiry is checked again, because an event may have come since.
        let mut transaction = self.begin().await?;
        let deleted = sqlx::query("DELETE FROM channels WHERE id = $1 AND expires_at <= $2")
            .bind(&id)
            .bind(now)
            .execute(&mut *transaction)
            .await?;
        if deleted.rows_affected() > 0 {
            sqlx::query("DELETE FROM events WHERE channel_id = $1")
                .bind(&id)
                .execute(&mut *transaction)
                .await?;
        }

        transaction.commit().await?;
        Ok(Some(id))
    }
}
