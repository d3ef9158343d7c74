//! What the database refers to in the file storage, and whose turn it is to collect the rest.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;

use crate::protocol::ids::{Digest, UserId};
use crate::protocol::runs::{RunInput, Source};
use crate::store::runs::TurnRow;
use crate::store::{Store, StoreError};

const PAGE: i64 = 200;

#[derive(Default)]
pub struct References {
    /// Manifests, whose files are referred to as well.
    pub trees: HashSet<Digest>,
    pub blobs: HashSet<Digest>,
}

/// The right to collect, as the time when it was last renewed.
pub struct CollectingTurn(i64);

/// The one digest that a turn can hold beside its draft.
#[derive(Deserialize)]
struct Screenshot {
    image: Option<Digest>,
}

impl Store {
    /// The first user and their time of making, which tell this database from any other.
    pub async fn founder(&self) -> Result<Option<(UserId, i64)>, StoreError> {
        let query = sqlx::query_as("SELECT id, created_at FROM users ORDER BY id LIMIT 1");
        Ok(query
            .fetch_optional(&self.readers)
            .await?
            .map(|(id, at): (String, i64)| (id.into(), at)))
    }

    /// Given once `pause` has passed since the last collection, and no run from before that is still at work.
    pub async fn begin_collecting(
        &self,
        pause: Duration,
    ) -> Result<Option<CollectingTurn>, StoreError> {
        let now = self.now(&self.readers).await?;
        let query = sqlx::query_scalar("SELECT at FROM milestones WHERE name = 'collected'");
        let Some(last): Option<i64> = query.fetch_optional(&self.readers).await? else {
            let query = sqlx::query(
                "INSERT INTO milestones (name, at) VALUES ('collected', $1) ON CONFLICT DO NOTHING",
            );
            return Ok(query.bind(now).execute(&self.writer).await.map(|_| None)?);
        };

        let query = sqlx::query(
            "SELECT id FROM runs WHERE ended_at IS NULL AND status = 'running' AND kind <> 'mirror' AND created_at <= $1 LIMIT 1",
        );
        if now - last < pause.as_millis() as i64
            || query
                .bind(last)
                .fetch_optional(&self.readers)
                .await?
                .is_some()
        {
            return Ok(None);
        }

        let mut turn = CollectingTurn(last);
        Ok(self.keep_collecting(&mut turn).await?.then_some(turn))
    }

    /// False if another node has taken over.
    pub async fn keep_collecting(&self, turn: &mut CollectingTurn) -> Result<bool, StoreError> {
        let now = self.now(&self.readers).await?;
        let query =
            sqlx::query("UPDATE milestones SET at = $2 WHERE name = 'collected' AND at = $1");
        Ok(query
            .bind(std::mem::replace(&mut turn.0, now))
            .bind(now)
            .execute(&self.writer)
            .await?
            .rows_affected()
            > 0)
    }

    pub async fn references(&self) -> Result<References, StoreError> {
        let mut found = References::default();
        for (sql, into) in [
            (
                "SELECT tree FROM projects UNION SELECT draft FROM projects UNION SELECT tree FROM versions
                 UNION SELECT output FROM builds UNION SELECT draft FROM turns UNION SELECT tree FROM syncs",
                &mut found.trees,
            ),
            ("SELECT DISTINCT thumbnail FROM builds", &mut found.blobs),
        ] {
            let digests: Vec<Option<String>> = sqlx::query_scalar(sql).fetch_all(&self.readers).await?;
            into.extend(digests.into_iter().flatten().map(Digest::stored));
        }

        let mut after = String::new();
        loop {
            let query = sqlx::query_as(
                "SELECT id, input FROM runs WHERE id > $1 AND kind <> 'mirror' AND input <> '' ORDER BY id LIMIT $2",
            );
            let runs: Vec<(String, String)> = query
                .bind(after.as_str())
                .bind(PAGE)
                .fetch_all(&self.readers)
                .await?;
            if runs.is_empty() {
                return Ok(found);
            }

            for (run, input) in runs {
                found.add_run(
                    serde_json::from_str(&input)?,
                    &self.turns(&run.clone().into()).await?,
                )?;
                after = run;
            }
        }
    }
}

impl References {
    /// Adds what a run's input and turns refer to, beside its drafts.
    pub fn add_run(&mut self, input: RunInput, turns: &[TurnRow]) -> Result<(), StoreError> {
        self.add(input);
        for turn in turns {
            self.blobs
                .extend(serde_json::from_slice::<Screenshot>(&turn.body)?.image);
        }
        Ok(())
    }

    fn add(&mut self, input: RunInput) {
        self.blobs
            .extend(input.images.into_iter().map(|image| image.hash));
        match input.source {
            Source::Recording(blob) | Source::Edit { content: blob, .. } => {
                _ = self.blobs.insert(blob)
            }
            Source::Restore(tree) => _ = self.trees.insert(tree),
            Source::Import(import) => self.trees.extend(
                [import.tree]
                    .into_iter()
                    .chain(import.synced.map(|synced| synced.tree)),
            ),
            Source::Builder { .. }
            | Source::Model(_)
            | Source::Rebuild { .. }
            | Source::ShowDraft
            | Source::Publish { .. }
            | Source::Package { .. }
            | Source::Enhance(_)
            | Source::Mirror(_) => {}
        }
    }
}
