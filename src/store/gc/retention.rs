//! Deletes the transient events of old runs, and old versions.
//!
//! Any node may do this, even at the same time as another.

use std::time::Duration;

use sqlx::AssertSqlSafe;

use crate::config::Retention;
use crate::limits;
use crate::protocol::ids::{ChannelId, ProjectId, Seq};
use crate::protocol::log::{EventBody, FileState, StoredEvent};
use crate::store::db::millis;
use crate::store::{Store, StoreError};

impl Store {
    /// Deletes whatever is older than the retention settings allow.
    pub async fn apply_retention(&self, retention: &Retention) -> Result<(), StoreError> {
        if let Some(cutoff) = self.retention_cutoff(retention.event_days.0).await? {
            while let Some(run) = self.next_run_to_thin(cutoff).await? {
                self.thin_run(&run).await?;
            }
        }

        if let Some(cutoff) = self.retention_cutoff(retention.version_days.0).await? {
            let old_versions: Vec<(ProjectId, i64)> = sqlx::query_as(
                "SELECT project_id, number FROM projects JOIN versions ON project_id = projects.id
                 WHERE versions.created_at < $1 AND number <= projects.version - $2",
            )
            .bind(cutoff)
            .bind(i64::from(retention.newest_versions.max(1)))
            .fetch_all(&self.readers)
            .await?;

            for (project, number) in old_versions {
                self.delete_version_if_unused(&project, number).await?;
            }
        }

        Ok(())
    }

    /// Returns the time before which things are older than `max_age`, if anything can be yet.
    ///
    /// Age counts from the first start with retention at the earliest. So an upgrade deletes
    /// nothing before its operator has had time to object.
    async fn retention_cutoff(&self, max_age: Option<Duration>) -> sqlx::Result<Option<i64>> {
        let now = self.now(&self.readers).await?;
        sqlx::query(
            "INSERT INTO milestones (name, at) VALUES ('retention', $1) ON CONFLICT DO NOTHING",
        )
        .bind(now)
        .execute(&self.writer)
        .await?;
        let first_start: i64 =
            sqlx::query_scalar("SELECT at FROM milestones WHERE name = 'retention'")
                .fetch_one(&self.readers)
                .await?;

        let Some(max_age) = max_age else {
            return Ok(None);
        };
        let cutoff = now - millis(max_age);
        Ok((cutoff >= first_start).then_some(cutoff))
    }

    async fn next_run_to_thin(&self, cutoff: i64) -> sqlx::Result<Option<ChannelId>> {
        sqlx::query_scalar("SELECT id FROM runs WHERE thinned = 0 AND ended_at < $1 LIMIT 1")
            .bind(cutoff)
            .fetch_optional(&self.readers)
            .await
    }

    /// Deletes a run's transient events, and marks the run and its project to be measured again.
    async fn thin_run(&self, run: &ChannelId) -> Result<(), StoreError> {
        let mut after = Seq(0);
        loop {
            let page = self
                .events(run, after, limits::DELETE_BATCH_ROWS as usize)
                .await?;
            let Some(last) = page.last() else { break };

            after = last.seq;
            self.delete_transient_events(run, &page).await?;
        }

        for sql in [
            "UPDATE runs SET thinned = 1, stored_bytes = NULL WHERE id = $1 AND deleted = 0",
            "UPDATE projects SET measured = 0
             WHERE id = (SELECT project_id FROM runs WHERE runs.id = $1)",
        ] {
            sqlx::query(sql).bind(run).execute(&self.writer).await?;
        }
        Ok(())
    }

    async fn delete_transient_events(
        &self,
        run: &ChannelId,
        events: &[StoredEvent],
    ) -> sqlx::Result<()> {
        let seqs: Vec<_> = events
            .iter()
            .filter(|event| is_transient(event))
            .map(|event| event.seq.0.to_string())
            .collect();
        if seqs.is_empty() {
            return Ok(());
        }

        let sql = format!(
            "DELETE FROM events WHERE channel_id = $1 AND seq IN ({})",
            seqs.join(", ")
        );
        sqlx::query(AssertSqlSafe(sql))
            .persistent(false)
            .bind(run)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Deletes a version with its builds, unless it was ever published, is being previewed, or may
    /// be in use by an active run of its project.
    async fn delete_version_if_unused(&self, project: &ProjectId, number: i64) -> sqlx::Result<()> {
        let mut transaction = self.begin_exclusive().await?;
        let marked = sqlx::query(
            "UPDATE projects SET measured = 0
             WHERE id = $1
               AND NOT EXISTS (SELECT 1 FROM runs WHERE project_id = $1 AND ended_at IS NULL)
               AND NOT EXISTS (SELECT 1 FROM builds
                               WHERE project_id = $1 AND builds.version = $2
                                 AND (purpose = 'site' OR builds.id = preview_build_id))",
        )
        .bind(project)
        .bind(number)
        .execute(&mut *transaction)
        .await?;

        if marked.rows_affected() > 0 {
            for sql in [
                "DELETE FROM builds WHERE project_id = $1 AND version = $2",
                "DELETE FROM versions WHERE project_id = $1 AND number = $2",
            ] {
                sqlx::query(sql)
                    .bind(project)
                    .bind(number)
                    .execute(&mut *transaction)
                    .await?;
            }
        }

        transaction.commit().await
    }
}

/// Returns whether an event is only for watching a run live, and is part of neither its
/// conversation nor its outcome.
fn is_transient(event: &StoredEvent) -> bool {
    let Some(event) = event.parse() else {
        return false;
    };

    match event.body {
        EventBody::Thinking { .. } | EventBody::Log { .. } | EventBody::Progress { .. } => true,
        EventBody::File { state, .. } => matches!(state, FileState::Writing),
        _ => false,
    }
}
