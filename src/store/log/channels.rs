//! Reads of channels and their events.

use sqlx::{AssertSqlSafe, Row};

use crate::protocol::ids::{ChannelId, Epoch, Seq, UserId};
use crate::protocol::log::{Body, RawEvent, StoredEvent};
use crate::store::{Store, StoreError, flag, id};

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub id: ChannelId,
    pub head: Seq,
    pub epoch: Epoch,
    pub closed: bool,
    /// It belongs to no run.
    pub foreign: bool,
    /// A foreign one has had a terminal status.
    pub finished: bool,
    /// Whose run it belongs to.
    pub user: Option<UserId>,
}

impl Store {
    pub async fn channel(&self, id: &ChannelId) -> Result<Option<Channel>, StoreError> {
        Ok(self.channels(std::slice::from_ref(id)).await?.pop())
    }

    /// Those of `ids` that exist.
    pub async fn channels(&self, ids: &[ChannelId]) -> Result<Vec<Channel>, StoreError> {
        let mut channels = Vec::with_capacity(ids.len());
        for chunk in ids.chunks(256) {
            // Padding to a power of two keeps the number of prepared statements small.
            let count = chunk.len().next_power_of_two();
            let marks: Vec<_> = (1..=count).map(|n| format!("${n}")).collect();
            let sql = format!(
                "SELECT channels.id, head, epoch, closed, finished, expires_at, user_id
                 FROM channels LEFT JOIN runs ON runs.id = channels.id WHERE channels.id IN ({})",
                marks.join(", ")
            );
            let query = chunk
                .iter()
                .cycle()
                .take(count)
                .fold(sqlx::query(AssertSqlSafe(sql)), |query, id| {
                    query.bind(id.as_str())
                });

            for row in self.in_time(query.fetch_all(&self.readers)).await? {
                channels.push(Channel {
                    id: id(&row, "id")?,
                    head: Seq(row.try_get("head")?),
                    epoch: Epoch(row.try_get("epoch")?),
                    closed: flag(&row, "closed")?,
                    finished: flag(&row, "finished")?,
                    foreign: row.try_get::<Option<i64>, _>("expires_at")?.is_some(),
                    user: row.try_get::<Option<String>, _>("user_id")?.map(Into::into),
                });
            }
        }

        Ok(channels)
    }

    /// Oldest first. In a run's log, each event that retention has deleted is given as `expired`, so the numbers keep no gaps.
    pub async fn events(
        &self,
        channel: &ChannelId,
        after: Seq,
        limit: usize,
    ) -> Result<Vec<StoredEvent>, StoreError> {
        if self.may_have_packs(channel) {
            return Ok(self.page_with_packs(channel, after, limit).await?);
        }

        let query = sqlx::query_as(
            "SELECT seq, at, type, body FROM events WHERE channel_id = $1 AND seq > $2 ORDER BY seq LIMIT $3",
        );
        let rows = query
            .bind(channel.as_str())
            .bind(after.0)
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;
        let mut page = Vec::with_capacity(rows.len());

        for stored in rows.into_iter().map(event) {
            let next = page.last().map_or(after, |last: &StoredEvent| last.seq).0 + 1;
            let gap = (if channel.may_be_a_run() {
                next
            } else {
                stored.seq.0
            }..stored.seq.0)
                .take(limit - page.len());
            page.extend(gap.map(|seq| StoredEvent {
                seq: Seq(seq),
                at: stored.at,
                raw: Body::Expired.into(),
            }));

            if page.len() == limit {
                break;
            }

            page.push(stored);
        }

        Ok(page)
    }

    /// The last ones up to the head that `channel` shows, oldest first. Of a run's, only those of `types`.
    pub async fn newest_events(
        &self,
        channel: &Channel,
        types: [&str; 5],
        limit: usize,
    ) -> Result<Vec<StoredEvent>, StoreError> {
        if channel.foreign {
            let count = channel.head.0.min(limit as i64);
            return self
                .events(&channel.id, Seq(channel.head.0 - count), count as usize)
                .await;
        }

        let query = sqlx::query_as(
            "SELECT seq, at, type, body FROM events WHERE channel_id = $1 AND seq <= $2 AND type IN ($4, $5, $6, $7, $8)
             ORDER BY seq DESC LIMIT $3",
        );
        let query = query
            .bind(channel.id.as_str())
            .bind(channel.head.0)
            .bind(limit as i64);
        let query = types
            .into_iter()
            .fold(query, |query, kind| query.bind(kind));

        Ok(query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .rev()
            .map(event)
            .collect())
    }
}

pub(crate) fn event((seq, at, kind, json): (i64, i64, String, Vec<u8>)) -> StoredEvent {
    StoredEvent {
        seq: Seq(seq),
        at,
        raw: RawEvent {
            kind,
            json: json.into(),
        },
    }
}
