//! How SQLite keeps plain appends to foreign channels: each is one row, a *pack*, that points to the channel's pack before it.
//!
//! In an index, each channel's next entry is on a page of its own, so 200 bytes would write 4 KB. Packs only grow at one end.
//! A reader walks back from the channel's last pack or, in a long channel, from the nearest of those that are marked.

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use rusqlite::{CachedStatement, Connection, params};
use sqlx::AnyConnection;

use super::bulk;
use crate::protocol::ids::{ChannelId, Seq};
use crate::protocol::log::{RawEvent, StoredEvent};
use crate::store::{Commit, Dialect, Store};

/// So a page of events costs at most this many packs that it does not need.
pub(crate) const MARK_EVERY: i64 = 32;

/// Up to $4 rows of `events` after $2, and the packs with any event after $2 and up to $3. It is one statement, so that it sees one moment.
pub(crate) const PAGE: &str = "
    WITH RECURSIVE chain AS (
        SELECT id, earlier, first_seq, last_seq FROM packs WHERE id = COALESCE(
            (SELECT pack FROM pack_marks WHERE channel_id = $1 AND last_seq >= $3 ORDER BY last_seq LIMIT 1),
            (SELECT last_pack FROM channels WHERE id = $1))
        UNION ALL
        SELECT packs.id, packs.earlier, packs.first_seq, packs.last_seq
        FROM chain CROSS JOIN packs ON packs.id = chain.earlier WHERE chain.first_seq - 1 > $2
    )
    SELECT 1, chain.first_seq, at, contents, bodies
    FROM chain CROSS JOIN packs USING (id) WHERE chain.last_seq > $2 AND chain.first_seq <= $3
    UNION ALL
    SELECT 0, * FROM (SELECT seq, at, type, body FROM events WHERE channel_id = $1 AND seq > $2 ORDER BY seq LIMIT $4)";

/// A channel's packs, as its row has them.
pub(crate) struct Chain {
    pub last: Option<i64>,
    pub count: i64,
}

pub(crate) struct Packer<'a> {
    insert: CachedStatement<'a>,
    mark: CachedStatement<'a>,
}

pub(crate) fn takes(commit: &Commit) -> bool {
    bulk::plain_terms(commit).is_some()
        && !commit.events.is_empty()
        && !commit.channel.may_be_a_run()
}

impl<'a> Packer<'a> {
    pub(crate) fn new(db: &'a Connection) -> rusqlite::Result<Self> {
        Ok(Self {
            insert: db.prepare_cached("INSERT INTO packs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?,
            mark: db.prepare_cached("INSERT INTO pack_marks VALUES (?, ?, ?)")?,
        })
    }

    /// Adds the commit's events, which follow `head`. The caller stores the chain that it is given.
    pub(crate) fn add(
        &mut self,
        chain: Chain,
        commit: &Commit,
        head: i64,
        at: i64,
    ) -> Option<Chain> {
        let channel = commit.channel.as_str();
        let events = &commit.events;
        let contents = Vec::from_iter(events.iter().map(|event| (&event.kind, event.json.len())));
        let contents = serde_json::to_string(&contents).ok()?;
        let last_seq = head + events.len() as i64;
        let bodies = Vec::from_iter(events.iter().map(|event| &event.json[..])).concat();
        let pack = self
            .insert
            .insert(params![
                chain.last,
                head + 1,
                last_seq,
                channel,
                at,
                contents,
                bodies
            ])
            .ok()?;

        let count = chain.count + 1;
        if count % MARK_EVERY == 0 {
            self.mark.execute(params![channel, last_seq, pack]).ok()?;
        }

        Some(Chain {
            last: Some(pack),
            count,
        })
    }
}

impl Store {
    pub(crate) fn may_have_packs(&self, channel: &ChannelId) -> bool {
        self.dialect == Dialect::Sqlite && !channel.may_be_a_run()
    }

    /// As [`Self::events`]. A channel with packs has no gaps, so the numbers say which of them a page needs.
    pub(crate) async fn page_with_packs(
        &self,
        channel: &ChannelId,
        after: Seq,
        limit: usize,
    ) -> sqlx::Result<Vec<StoredEvent>> {
        let query = sqlx::query_as(PAGE).bind(channel.as_str()).bind(after.0);
        let query = query
            .bind(after.0.saturating_add(limit as i64))
            .bind(limit as i64);
        let mut page = Vec::new();

        for row in query.fetch_all(&self.readers).await? {
            match row {
                (0_i64, seq, at, kind, body) => {
                    page.push(super::channels::event((seq, at, kind, body)))
                }
                (_, seq, at, contents, bodies) => page.extend(unpack(seq, at, &contents, bodies)?),
            }
        }

        page.retain(|event| event.seq > after);
        page.sort_by_key(|event| event.seq);
        page.truncate(limit);

        Ok(page)
    }

    /// Of every channel, with its id.
    pub(crate) fn packed_events(&self) -> impl Stream<Item = sqlx::Result<(String, StoredEvent)>> {
        let packs = sqlx::query_as("SELECT channel_id, first_seq, at, contents, bodies FROM packs")
            .fetch(&self.readers);
        let events = async |(channel, seq, at, contents, bodies): (String, _, _, String, _)| {
            let events = unpack(seq, at, &contents, bodies)?;
            Ok(stream::iter(
                events
                    .into_iter()
                    .map(move |event| Ok((channel.clone(), event))),
            ))
        };

        packs.and_then(events).try_flatten()
    }
}

/// All of a channel's, whose row named `last`.
pub(crate) async fn delete(
    db: &mut AnyConnection,
    channel: &ChannelId,
    last: i64,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "WITH RECURSIVE chain (id) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT earlier FROM chain JOIN packs USING (id))
         DELETE FROM packs WHERE id IN (SELECT id FROM chain)",
    );
    query.bind(last).execute(&mut *db).await?;
    sqlx::query("DELETE FROM pack_marks WHERE channel_id = $1")
        .bind(channel.as_str())
        .execute(db)
        .await
        .map(drop)
}

fn unpack(
    first_seq: i64,
    at: i64,
    contents: &str,
    bodies: Vec<u8>,
) -> sqlx::Result<Vec<StoredEvent>> {
    let contents = serde_json::from_str::<Vec<(String, usize)>>(contents).ok();
    let contents = contents.filter(|contents| {
        contents.iter().map(|(_, length)| length).sum::<usize>() == bodies.len()
    });
    let contents =
        contents.ok_or_else(|| sqlx::Error::Decode("a pack of events is damaged".into()))?;
    let mut bodies = Bytes::from(bodies);
    let event = |((kind, length), seq)| StoredEvent {
        seq: Seq(seq),
        at,
        raw: RawEvent {
            kind,
            json: bodies.split_to(length),
        },
    };

    Ok(contents.into_iter().zip(first_seq..).map(event).collect())
}
