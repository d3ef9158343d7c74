//! A group that only adds events to foreign channels, on SQLite. It is the busiest kind, so it has statements of its own.

use rusqlite::{Connection, OptionalExtension, params};

use super::{Commit, Committed, Foreign, bulk, unsorted};
use crate::limits;
use crate::protocol::{Epoch, now_millis};

/// By the rules of [`super::publish::reserve`]. None if any commit is refused or fails.
pub(super) fn write(db: &Connection, commits: &[Commit]) -> Option<Vec<Committed>> {
    let (now, statement) = (now_millis(), |sql| db.prepare_cached(sql).ok());
    let mut find =
        statement("SELECT rowid, head, epoch, published_bytes, finished, expires_at FROM channels WHERE id = ?")?;
    let mut advance = statement("UPDATE channels SET head = ?, published_bytes = ? WHERE rowid = ?")?;
    let mut insert = statement("INSERT INTO events (channel_id, seq, at, type, body) VALUES (?, ?, ?, ?, ?)")?;
    let mut put_aside = statement("INSERT INTO unsorted_events VALUES (?, ?, ?, ?, ?)")?;
    let mut waiting = 0;
    let one = |commit: &Commit| {
        let (channel, (max_bytes, Foreign { life, afterlife, .. })) =
            (commit.channel.as_str(), bulk::plain_terms(commit)?);
        // A run's channel has no expiry, and so is not read.
        let found = find.query_row([channel], |row| row.try_into()).optional().ok()?;
        let (row, head, epoch, bytes, finished, expiry): (i64, i64, i64, i64, bool, i64) = match found {
            Some(found) => found,
            None => {
                let mut open = statement("INSERT INTO channels (id, head, epoch, closed) VALUES (?, 0, ?, 0)")?;
                (open.insert(params![channel, now]).ok()?, 0, now, 0, false, 0)
            }
        };
        let bytes = Some(bytes + commit.bytes()).filter(|bytes| *bytes <= max_bytes)?;
        advance.execute([head + commit.events.len() as i64, bytes, row]).ok()?;
        let life = if finished { afterlife } else { life };
        let [earliest, latest] =
            [life, life + limits::EXPIRY_SLACK.min(life / 100)].map(|span| now + span.as_millis() as i64);
        if !(earliest..=latest).contains(&expiry) {
            statement("UPDATE channels SET expires_at = ? WHERE rowid = ?")?.execute([latest, row]).ok()?;
        }
        let done = bulk::numbered(commit, head, Epoch(epoch), now);
        let aside = unsorted::takes(commit, commits.len());
        for event in done.events.iter() {
            let row = params![channel, event.seq.0, now, event.raw.kind, &event.raw.json[..]];
            if aside {
                // Its rows are numbered from 1 again whenever it is emptied.
                waiting = put_aside.insert(row).ok()?;
            } else {
                insert.execute(row).ok()?;
            }
        }
        Some(done)
    };
    let done = commits.iter().map(one).collect::<Option<_>>()?;
    if waiting >= unsorted::MOST_ROWS {
        db.execute_batch(unsorted::SORT_IN).ok()?;
    }
    Some(done)
}
