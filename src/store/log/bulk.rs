//! Statements of many rows, which is what makes a group of commits cheaper than its commits alone.

use std::collections::HashMap;

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, Row};

use crate::protocol::ids::{ChannelId, Epoch, Seq};
use crate::protocol::log::StoredEvent;
use crate::store::{Commit, Committed, Db, Dialect, Fence, Foreign, Publication};

const MOST_ROWS: usize = 256;

/// The terms of a commit that only adds events to a foreign channel. Neighbours with the same terms are reserved together.
pub(crate) fn plain_terms(commit: &Commit) -> Option<(i64, Foreign)> {
    match commit.fence {
        Fence::Published(Publication {
            batch: None,
            max_bytes,
            foreign: Some(foreign),
        }) if !foreign.finishes && commit.effects.is_empty() => Some((max_bytes, foreign)),
        _ => None,
    }
}

/// As [`super::publish::reserve`], for commits in the order of their channels. It gives None for those of a channel that
/// does not take them all, which are then applied one by one.
pub(crate) async fn reserve(
    db: &mut Db,
    dialect: Dialect,
    commits: &[&Commit],
    (
        max_bytes,
        Foreign {
            life, afterlife, ..
        },
    ): (i64, Foreign),
    now: i64,
) -> sqlx::Result<Vec<Option<Committed>>> {
    let channels: Vec<_> = commits
        .chunk_by(|one, next| one.channel == next.channel)
        .collect();
    let events = |commits: &[&Commit]| {
        commits
            .iter()
            .map(|commit| commit.events.len() as i64)
            .sum::<i64>()
    };

    let bytes = |commits: &[&Commit]| commits.iter().map(|commit| commit.bytes()).sum::<i64>();
    let rows = channels.len().next_power_of_two();
    let sql = format!(
        "INSERT INTO channels (id, head, published_bytes, epoch, closed, finished, expires_at)
         SELECT column1, column2, column3, ?, 0, 0, ? FROM (VALUES {}) AS given WHERE column1 <> '' AND column3 <= ?
         ON CONFLICT (id) DO UPDATE SET head = channels.head + excluded.head,
             published_bytes = channels.published_bytes + excluded.published_bytes,
             expires_at = CASE WHEN channels.finished = 1 THEN ? ELSE excluded.expires_at END
         WHERE channels.expires_at IS NOT NULL AND channels.published_bytes + excluded.published_bytes <= ?
         RETURNING id, head, epoch",
        values("(?,?,?)", rows)
    );

    let given = channels
        .iter()
        .map(|commits| (commits[0].channel.as_str(), events(commits), bytes(commits)));
    let query = given.chain(std::iter::repeat(("", 0, 0))).take(rows).fold(
        statement(dialect, sql)
            .bind(now)
            .bind(now + life.as_millis() as i64),
        |query, (id, events, bytes)| query.bind(id).bind(events).bind(bytes),
    );
    let rows = query
        .bind(max_bytes)
        .bind(now + afterlife.as_millis() as i64)
        .bind(max_bytes)
        .fetch_all(db)
        .await?;
    let heads = rows
        .iter()
        .map(|row| Ok((row.try_get(0)?, (row.try_get(1)?, row.try_get(2)?))));
    let heads: HashMap<String, (i64, i64)> = heads.collect::<sqlx::Result<_>>()?;

    let mut done = Vec::with_capacity(commits.len());
    for commits in channels {
        let mut reserved = heads
            .get(commits[0].channel.as_str())
            .map(|(head, epoch)| (head - events(commits), *epoch));
        done.extend(commits.iter().map(|commit| {
            let (head, epoch) = reserved.as_mut()?;
            let before = std::mem::replace(head, *head + commit.events.len() as i64);
            Some(numbered(commit, before, Epoch(*epoch), now))
        }));
    }

    Ok(done)
}

/// The outcome of a plain commit whose events follow `head`.
pub(crate) fn numbered(commit: &Commit, head: i64, epoch: Epoch, at: i64) -> Committed {
    let events = commit
        .events
        .iter()
        .zip(head + 1..)
        .map(|(raw, seq)| StoredEvent {
            seq: Seq(seq),
            at,
            raw: raw.clone(),
        });
    Committed {
        epoch,
        closed: false,
        events: events.collect(),
        output: 0,
        document: None,
    }
}

pub(crate) async fn insert_events(
    db: &mut Db,
    dialect: Dialect,
    events: &[(&ChannelId, &StoredEvent)],
) -> sqlx::Result<()> {
    for chunk in events.chunks(MOST_ROWS) {
        let rows = chunk.len().next_power_of_two();
        let sql = format!(
            "INSERT INTO events (channel_id, seq, at, type, body) SELECT * FROM (VALUES {}) AS given WHERE column2 > 0",
            values("(?,?,?,?,?)", rows)
        );
        let given = chunk.iter().map(|(channel, StoredEvent { seq, at, raw })| {
            (
                channel.as_str(),
                seq.0,
                *at,
                raw.kind.as_str(),
                &raw.json[..],
            )
        });

        let query = given
            .chain(std::iter::repeat(("", 0, 0, "", &[][..])))
            .take(rows)
            .fold(
                statement(dialect, sql),
                |query, (channel, seq, at, kind, json)| {
                    query.bind(channel).bind(seq).bind(at).bind(kind).bind(json)
                },
            );
        query.execute(&mut *db).await?;
    }
    Ok(())
}

/// Each count is a prepared statement of its own, so callers pad theirs to a power of two, with rows that the statement leaves out.
fn values(row: &str, count: usize) -> String {
    vec![row; count].join(",")
}

/// PostgreSQL needs its marks numbered. SQLite looks each numbered one up in a list, which is slow for a thousand.
fn statement<'a>(dialect: Dialect, sql: String) -> Query<'a, Any, AnyArguments> {
    sqlx::query(AssertSqlSafe(match dialect {
        Dialect::Sqlite => sql,
        Dialect::Postgres => sql
            .split('?')
            .zip(0..)
            .map(|(part, n)| {
                if n == 0 {
                    part.to_owned()
                } else {
                    format!("${n}{part}")
                }
            })
            .collect(),
    }))
}
