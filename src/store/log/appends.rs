//! A group that only adds events to foreign channels, on SQLite. It is the busiest kind, so it has statements of its own.

use rusqlite::{Connection, OptionalExtension, params};

use super::bulk;
use super::packs::{Chain, Packer};
use crate::limits;
use crate::protocol::ids::{Epoch, now_millis};
use crate::store::{Commit, Committed, Foreign};

/// By the rules of [`super::publish::reserve`]. None if any commit is refused or fails.
pub(crate) fn write(db: &Connection, commits: &[Commit]) -> Option<Vec<Committed>> {
    let now = now_millis();
    let statement = |sql| db.prepare_cached(sql).ok();
    let mut find = statement(
        "SELECT rowid, head, epoch, published_bytes, finished, expires_at, last_pack, pack_count FROM channels WHERE id = ?",
    )?;
    let mut advance = statement(
        "UPDATE channels SET head = ?, published_bytes = ?, last_pack = ?, pack_count = ? WHERE rowid = ?",
    )?;
    let mut packer = Packer::new(db).ok()?;
    let one = |commit: &Commit| {
        let channel = commit.channel.as_str();
        let (
            max_bytes,
            Foreign {
                life, afterlife, ..
            },
        ) = bulk::plain_terms(commit)?;

        // A run's channel has no expiry, and so is not read.
        let found = find
            .query_row([channel], |row| row.try_into())
            .optional()
            .ok()?;
        let (row, head, epoch, bytes, finished, expiry, last, count): (
            i64,
            i64,
            i64,
            i64,
            bool,
            i64,
            _,
            _,
        ) = match found {
            Some(found) => found,
            None => {
                let mut open = statement(
                    "INSERT INTO channels (id, head, epoch, closed) VALUES (?, 0, ?, 0)",
                )?;
                (
                    open.insert(params![channel, now]).ok()?,
                    0,
                    now,
                    0,
                    false,
                    0,
                    None,
                    0,
                )
            }
        };

        let bytes = Some(bytes + commit.bytes()).filter(|bytes| *bytes <= max_bytes)?;
        let chain = packer.add(Chain { last, count }, commit, head, now)?;
        advance
            .execute(params![
                head + commit.events.len() as i64,
                bytes,
                chain.last,
                chain.count,
                row
            ])
            .ok()?;

        let life = if finished { afterlife } else { life };
        let [earliest, latest] = [life, life + limits::EXPIRY_SLACK.min(life / 100)]
            .map(|span| now + span.as_millis() as i64);
        if !(earliest..=latest).contains(&expiry) {
            statement("UPDATE channels SET expires_at = ? WHERE rowid = ?")?
                .execute([latest, row])
                .ok()?;
        }

        Some(bulk::numbered(commit, head, Epoch(epoch), now))
    };

    commits.iter().map(one).collect()
}
