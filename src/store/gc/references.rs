//! Finds the stored files that the database refers to, and decides which node collects the rest.
//!
//! A new column or field that holds a digest must be added here, or its files will be collected.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;

use crate::protocol::ids::{Digest, RunId};
use crate::protocol::runs::{RunInput, RunSource};
use crate::store::db::millis;
use crate::store::runs::TurnRow;
use crate::store::{Store, StoreError};

const RUNS_PER_PAGE: i64 = 200;

/// The digests that are in use.
#[derive(Default)]
pub struct References {
    /// Manifests. The files that they list are in use too.
    pub trees: HashSet<Digest>,
    pub blobs: HashSet<Digest>,
}

/// One node's exclusive right to collect unused files.
pub struct GcLease {
    renewed_at: i64,
}

/// The part of a turn's body that can hold a digest: a screenshot.
#[derive(Deserialize)]
struct TurnImage {
    image: Option<Digest>,
}

impl Store {
    /// Takes the right to collect. Returns `None` unless `pause` has passed since the last
    /// collection, and no run from before that collection is still running.
    pub async fn acquire_gc_lease(&self, pause: Duration) -> Result<Option<GcLease>, StoreError> {
        let now = self.now(&self.readers).await?;
        let last_collected: Option<i64> =
            sqlx::query_scalar("SELECT at FROM milestones WHERE name = 'collected'")
                .fetch_optional(&self.readers)
                .await?;

        let Some(last_collected) = last_collected else {
            sqlx::query(
                "INSERT INTO milestones (name, at) VALUES ('collected', $1) ON CONFLICT DO NOTHING",
            )
            .bind(now)
            .execute(&self.writer)
            .await?;
            return Ok(None);
        };
        if now - last_collected < millis(pause) {
            return Ok(None);
        }

        let older_run = sqlx::query(
            "SELECT id FROM runs
             WHERE ended_at IS NULL AND status = 'running' AND kind <> 'mirror' AND created_at <= $1
             LIMIT 1",
        )
        .bind(last_collected)
        .fetch_optional(&self.readers)
        .await?;
        if older_run.is_some() {
            return Ok(None);
        }

        let mut lease = GcLease {
            renewed_at: last_collected,
        };
        let acquired = self.renew_gc_lease(&mut lease).await?;
        Ok(acquired.then_some(lease))
    }

    /// Renews the right to collect. Returns false if another node has taken it over.
    pub async fn renew_gc_lease(&self, lease: &mut GcLease) -> Result<bool, StoreError> {
        let now = self.now(&self.readers).await?;
        let previous = std::mem::replace(&mut lease.renewed_at, now);

        let renewed =
            sqlx::query("UPDATE milestones SET at = $2 WHERE name = 'collected' AND at = $1")
                .bind(previous)
                .bind(now)
                .execute(&self.writer)
                .await?;
        Ok(renewed.rows_affected() > 0)
    }

    /// Returns every digest that the database refers to.
    pub async fn references(&self) -> Result<References, StoreError> {
        let trees = "
            SELECT tree FROM projects
            UNION SELECT draft FROM projects WHERE draft IS NOT NULL
            UNION SELECT tree FROM versions
            UNION SELECT output FROM builds
            UNION SELECT draft FROM turns
            UNION SELECT tree FROM syncs";
        let thumbnails = "SELECT DISTINCT thumbnail FROM builds WHERE thumbnail IS NOT NULL";
        let mut references = References {
            trees: self.digests(trees).await?,
            blobs: self.digests(thumbnails).await?,
        };

        references.blobs.extend(self.file_chunks().await?);

        let mut after = RunId::from(String::new());
        loop {
            let runs: Vec<(RunId, RunInput)> = sqlx::query_as(
                "SELECT id, input FROM runs WHERE id > $1 AND kind <> 'mirror' AND input <> ''
                 ORDER BY id LIMIT $2",
            )
            .bind(&after)
            .bind(RUNS_PER_PAGE)
            .fetch_all(&self.readers)
            .await?;
            if runs.is_empty() {
                return Ok(references);
            }

            for (run, input) in runs {
                references.add_run(input, &self.turns(&run).await?)?;
                after = run;
            }
        }
    }

    async fn digests(&self, sql: &'static str) -> sqlx::Result<HashSet<Digest>> {
        let digests: Vec<Digest> = sqlx::query_scalar(sql).fetch_all(&self.readers).await?;
        Ok(digests.into_iter().collect())
    }
}

impl References {
    /// Adds what a run's input and turns refer to, apart from its drafts.
    pub fn add_run(&mut self, input: RunInput, turns: &[TurnRow]) -> Result<(), StoreError> {
        self.add_input(input);

        for turn in turns {
            let TurnImage { image } = serde_json::from_slice(&turn.body)?;
            self.blobs.extend(image);
        }
        Ok(())
    }

    fn add_input(&mut self, input: RunInput) {
        self.blobs
            .extend(input.images.into_iter().map(|image| image.hash));
        self.blobs
            .extend(input.files.into_iter().map(|file| file.hash));

        match input.source {
            RunSource::Recording(blob) | RunSource::Edit { content: blob, .. } => {
                self.blobs.insert(blob);
            }
            RunSource::Restore(tree) => {
                self.trees.insert(tree);
            }
            RunSource::Import(import) => {
                self.trees.insert(import.tree);
                if let Some(synced) = import.synced {
                    self.trees.insert(synced.tree);
                }
            }
            RunSource::Builder { .. }
            | RunSource::Model(_)
            | RunSource::Rebuild { .. }
            | RunSource::ShowDraft
            | RunSource::Publish { .. }
            | RunSource::Package { .. }
            | RunSource::Enhance(_)
            | RunSource::Mirror(_) => {}
        }
    }
}
