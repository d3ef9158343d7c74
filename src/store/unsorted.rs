//! Where small events wait when many foreign channels are written at once, on SQLite.
//!
//! Each channel's next entry in the index of `events` is on a page of its own, so 200 bytes would write 4 KB.
//! `unsorted_events` has no index. Its rows are as durable and as visible as any, and are moved over some thousands at a time.

use sqlx::Executor;

use super::{Commit, Dialect, Store, StoreError};
use crate::protocol::ChannelId;

/// Readers scan the table, and all commits wait while it is moved, so it stays small.
pub(super) const MOST_ROWS: i64 = 4096;
const MOST_COMMIT_BYTES: i64 = 1024;
/// A smaller group has few pages to save, so a quiet server leaves the table empty.
const LEAST_GROUP: usize = 8;

pub(super) const SORT_IN: &str =
    "INSERT INTO events SELECT * FROM unsorted_events ORDER BY channel_id, seq; DELETE FROM unsorted_events";

/// Whether a plain commit's events go there, in a group of that many.
pub(super) fn takes(commit: &Commit, group: usize) -> bool {
    group >= LEAST_GROUP && commit.bytes() <= MOST_COMMIT_BYTES && !commit.channel.may_be_a_run()
}

impl Store {
    /// What a query for the channel's events selects from.
    pub(super) fn events_of(&self, channel: &ChannelId) -> &'static str {
        if self.dialect == Dialect::Sqlite && !channel.may_be_a_run() {
            "(SELECT * FROM events UNION ALL SELECT * FROM unsorted_events)"
        } else {
            "events"
        }
    }

    /// For what the last burst left behind.
    pub async fn sort_in(&self) -> Result<(), StoreError> {
        let any = sqlx::query("SELECT 1 FROM unsorted_events LIMIT 1");
        if self.dialect == Dialect::Sqlite && any.fetch_optional(&self.readers).await?.is_some() {
            let mut transaction = self.begin().await?;
            transaction.execute(SORT_IN).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}
