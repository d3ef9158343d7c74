//! Measures what each member's projects, runs and app data take, for the storage quota.
//!
//! Projects and runs are measured after a run has ended.

use sqlx::AnyExecutor;

use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, RunId, UserId};
use crate::store::{Store, StoreError};

impl Store {
    /// Returns the bytes that count against a member's storage quota.
    pub async fn stored_bytes(&self, owner: &UserId) -> Result<i64, StoreError> {
        Ok(stored_bytes(&self.readers, owner).await?)
    }

    /// Lists the projects that have changed since they were measured, and have no active run.
    pub async fn unmeasured_projects(&self) -> Result<Vec<ProjectId>, StoreError> {
        let projects = sqlx::query_scalar(
            "SELECT id FROM projects
             WHERE measured = 0 AND NOT EXISTS (
                 SELECT 1 FROM runs WHERE project_id = projects.id AND ended_at IS NULL)",
        )
        .fetch_all(&self.readers)
        .await?;
        Ok(projects)
    }

    /// Lists the ended runs that have not been measured: those of a project, or those of none.
    pub async fn unmeasured_runs(
        &self,
        project: Option<&ProjectId>,
    ) -> Result<Vec<RunId>, StoreError> {
        let runs = sqlx::query_scalar(
            "SELECT id FROM runs
             WHERE stored_bytes IS NULL AND ended_at IS NOT NULL AND COALESCE(project_id, '') = $1",
        )
        .bind(project.map_or("", ProjectId::as_str))
        .fetch_all(&self.readers)
        .await?;
        Ok(runs)
    }

    /// Lists the manifests of a project's versions, its builds and its kept draft.
    pub async fn trees_of(&self, project: &ProjectId) -> Result<Vec<Digest>, StoreError> {
        let trees = sqlx::query_scalar(
            "SELECT tree FROM versions WHERE project_id = $1
             UNION SELECT output FROM builds WHERE project_id = $1
             UNION SELECT draft FROM projects WHERE id = $1 AND draft IS NOT NULL",
        )
        .bind(project)
        .fetch_all(&self.readers)
        .await?;
        Ok(trees)
    }

    /// Returns the manifest of the version that a run made, if it made one.
    pub async fn tree_made_by(&self, run: &RunId) -> Result<Option<Digest>, StoreError> {
        let tree = sqlx::query_scalar(
            "SELECT tree FROM versions WHERE run_id = $1 ORDER BY number DESC LIMIT 1",
        )
        .bind(run)
        .fetch_optional(&self.readers)
        .await?;
        Ok(tree)
    }

    /// Records what a run takes: its row, events and turns, plus `file_bytes` for the files that
    /// only it refers to.
    pub async fn set_run_bytes(&self, run: &RunId, file_bytes: i64) -> Result<(), StoreError> {
        let row_bytes: i64 = sqlx::query_scalar(
            "SELECT CAST(COALESCE(SUM(bytes + $2), 0) AS BIGINT) FROM (
                 SELECT LENGTH(body) AS bytes FROM events WHERE channel_id = $1
                 UNION ALL SELECT LENGTH(body) FROM turns WHERE run_id = $1
                 UNION ALL SELECT LENGTH(input) + LENGTH(summary) FROM runs WHERE id = $1
             ) AS stored",
        )
        .bind(run)
        .bind(limits::STORED_ROW_BYTES)
        .fetch_one(&self.readers)
        .await?;

        sqlx::query("UPDATE runs SET stored_bytes = $2 WHERE id = $1 AND deleted = 0")
            .bind(run)
            .bind(row_bytes + file_bytes)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Records what a project takes: `file_bytes`, plus its runs.
    ///
    /// `started_at` is when the measuring began. If a run has been claimed since, it may have added
    /// more, so the project stays unmeasured.
    pub async fn set_project_bytes(
        &self,
        project: &ProjectId,
        file_bytes: i64,
        started_at: i64,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "UPDATE projects
             SET measured = CASE WHEN claimed_at < $3 THEN 1 ELSE 0 END,
                 stored_bytes = $2 + (SELECT COALESCE(SUM(runs.stored_bytes), 0) FROM runs
                                      WHERE project_id = $1)
             WHERE id = $1",
        )
        .bind(project)
        .bind(file_bytes)
        .bind(started_at)
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}

/// Sums a member's projects, their apps' documents and files, and their runs that have no project.
///
/// Until such a run is measured, it counts by what was published to its channel. So a mirror is
/// charged as it goes.
pub async fn stored_bytes(db: impl AnyExecutor<'_>, owner: &UserId) -> sqlx::Result<i64> {
    sqlx::query_scalar(
        "SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM (
             SELECT stored_bytes AS bytes FROM projects WHERE owner_id = $1
             UNION ALL
             SELECT collections.bytes FROM projects
             JOIN collections ON channel_id IN ('data/' || projects.id || '/preview',
                                                'data/' || projects.id || '/site')
             WHERE owner_id = $1
             UNION ALL
             SELECT data_files.size FROM projects
             JOIN data_files ON channel_id IN ('data/' || projects.id || '/preview',
                                               'data/' || projects.id || '/site')
             WHERE owner_id = $1 AND state <> 'released'
             UNION ALL
             SELECT stored_bytes FROM runs WHERE user_id = $1 AND project_id IS NULL
             UNION ALL
             SELECT published_bytes + head * $2 + LENGTH(input)
             FROM runs JOIN channels ON channels.id = runs.id
             WHERE user_id = $1 AND project_id IS NULL AND stored_bytes IS NULL
         ) AS stored",
    )
    .bind(owner)
    .bind(limits::STORED_ROW_BYTES)
    .fetch_one(db)
    .await
}
