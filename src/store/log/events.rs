//! Reads and inserts the rows of the `events` table.

use sqlx::{AnyConnection, FromRow};

use crate::protocol::ids::{ChannelId, Seq};
use crate::protocol::log::{EventBody, RawEvent, StoredEvent};
use crate::store::db::{Dialect, bulk};
use crate::store::{Channel, Store, StoreError};

const ROWS_PER_INSERT: usize = 256;

#[derive(FromRow)]
struct EventRow {
    seq: Seq,
    at: i64,
    #[sqlx(rename = "type")]
    kind: String,
    body: Vec<u8>,
}

impl From<EventRow> for StoredEvent {
    fn from(row: EventRow) -> Self {
        Self {
            seq: row.seq,
            at: row.at,
            raw: RawEvent {
                kind: row.kind,
                json: row.body.into(),
            },
        }
    }
}

impl Store {
    /// Returns up to `limit` events that follow `after`, oldest first.
    ///
    /// In a run's log, each event that retention has deleted is returned as `expired`, so the
    /// numbers have no gaps.
    pub async fn events(
        &self,
        channel: &ChannelId,
        after: Seq,
        limit: usize,
    ) -> Result<Vec<StoredEvent>, StoreError> {
        let rows: Vec<EventRow> = sqlx::query_as(
            "SELECT seq, at, type, body FROM events
             WHERE channel_id = $1 AND seq > $2
             ORDER BY seq LIMIT $3",
        )
        .bind(channel)
        .bind(after)
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        if channel.may_be_a_run() {
            Ok(fill_gaps(rows, after, limit))
        } else {
            Ok(rows.into_iter().map(Into::into).collect())
        }
    }

    /// Returns the last `limit` events up to the head that `channel` shows, oldest first. For a
    /// run's channel, it returns only events of the given types.
    pub async fn newest_events(
        &self,
        channel: &Channel,
        types: [&str; 5],
        limit: usize,
    ) -> Result<Vec<StoredEvent>, StoreError> {
        if channel.foreign {
            let count = channel.head.0.min(limit as i64);
            let after = Seq(channel.head.0 - count);
            return self.events(&channel.id, after, count as usize).await;
        }

        let mut query = sqlx::query_as(
            "SELECT seq, at, type, body FROM events
             WHERE channel_id = $1 AND seq <= $2 AND type IN ($4, $5, $6, $7, $8)
             ORDER BY seq DESC LIMIT $3",
        )
        .bind(&channel.id)
        .bind(channel.head)
        .bind(limit as i64);
        for kind in types {
            query = query.bind(kind);
        }

        let rows: Vec<EventRow> = query.fetch_all(&self.readers).await?;
        Ok(rows.into_iter().rev().map(Into::into).collect())
    }
}

/// Returns a page of at most `limit` events, with an `expired` event for each missing number.
fn fill_gaps(rows: Vec<EventRow>, after: Seq, limit: usize) -> Vec<StoredEvent> {
    let mut page = Vec::with_capacity(rows.len());
    let mut previous = after;

    for row in rows {
        for seq in (previous.0 + 1..row.seq.0).take(limit - page.len()) {
            page.push(StoredEvent {
                seq: Seq(seq),
                at: row.at,
                raw: EventBody::Expired.into(),
            });
        }
        if page.len() == limit {
            break;
        }

        previous = row.seq;
        page.push(row.into());
    }

    page
}

/// Inserts the events of a whole group of commits, with as few statements as possible.
pub async fn insert(
    db: &mut AnyConnection,
    dialect: Dialect,
    events: &[(&ChannelId, &StoredEvent)],
) -> sqlx::Result<()> {
    for chunk in events.chunks(ROWS_PER_INSERT) {
        let row_count = bulk::padded_count(chunk.len());
        let sql = format!(
            "INSERT INTO events (channel_id, seq, at, type, body)
             SELECT * FROM (VALUES {}) AS given WHERE column2 > 0",
            bulk::repeat_row("(?,?,?,?,?)", row_count)
        );

        let mut query = sqlx::query(bulk::adapt_placeholders(dialect, sql));
        for (channel, event) in chunk {
            query = query
                .bind(channel)
                .bind(event.seq)
                .bind(event.at)
                .bind(&event.raw.kind)
                .bind(&event.raw.json[..]);
        }
        for _padding in chunk.len()..row_count {
            query = query
                .bind("")
                .bind(0_i64)
                .bind(0_i64)
                .bind("")
                .bind(&b""[..]);
        }

        query.execute(&mut *db).await?;
    }

    Ok(())
}
