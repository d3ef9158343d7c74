//! Reads of runs, their jobs and their turns.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Store, StoreError, digest, id, json};
use crate::protocol::{Digest, Epoch, ProjectId, RunId, RunInput, Summary, UserId};

#[derive(Clone, Debug)]
pub struct RunRow {
    pub id: RunId,
    pub kind: String,
    pub name: String,
    pub user: UserId,
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub summary: Summary,
    pub created_at: i64,
}

/// A run that wants a worker, and the epoch to claim it under.
#[derive(Debug, PartialEq)]
pub struct Job {
    pub run: RunId,
    pub epoch: Epoch,
}

/// The store does not read a turn's body.
#[derive(Debug, PartialEq)]
pub struct TurnRow {
    pub body: Vec<u8>,
    pub draft: Digest,
}

impl Store {
    pub async fn run(&self, id: &RunId) -> Result<Option<RunRow>, StoreError> {
        let row =
            sqlx::query("SELECT * FROM runs WHERE id = $1").bind(id.as_str()).fetch_optional(&self.readers).await?;
        row.as_ref().map(run_row).transpose()
    }

    /// Newest first, from the one before `before`.
    pub async fn runs_of_user(
        &self,
        user: &UserId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<RunRow>, StoreError> {
        self.runs(
            "SELECT * FROM runs WHERE user_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
            user.as_str(),
            before,
            limit,
        )
        .await
    }

    /// Newest first, from the one before `before`.
    pub async fn runs_of_project(
        &self,
        project: &ProjectId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<RunRow>, StoreError> {
        self.runs(
            "SELECT * FROM runs WHERE project_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
            project.as_str(),
            before,
            limit,
        )
        .await
    }

    /// Jobs that no worker has, or whose lease has run out, oldest first.
    pub async fn free_jobs(&self, limit: usize) -> Result<Vec<Job>, StoreError> {
        let query = sqlx::query_as(
            "SELECT run_id, epoch FROM jobs JOIN channels ON channels.id = run_id WHERE lease_until < $1 ORDER BY run_id LIMIT $2",
        );
        let rows: Vec<(String, i64)> =
            query.bind(self.now(&self.readers).await?).bind(limit as i64).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(run, epoch)| Job { run: run.into(), epoch: Epoch(epoch) }).collect())
    }

    pub async fn turns(&self, run: &RunId) -> Result<Vec<TurnRow>, StoreError> {
        let query = sqlx::query("SELECT body, draft FROM turns WHERE run_id = $1 ORDER BY position");
        let rows = query.bind(run.as_str()).fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok(TurnRow { body: row.try_get("body")?, draft: digest(row, "draft")? })).collect()
    }

    async fn runs(
        &self,
        sql: &'static str,
        key: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<RunRow>, StoreError> {
        let query = sqlx::query(sql).bind(key).bind(before.unwrap_or(super::AFTER_EVERY_ID)).bind(limit as i64);
        query.fetch_all(&self.readers).await?.iter().map(run_row).collect()
    }
}

fn run_row(row: &AnyRow) -> Result<RunRow, StoreError> {
    Ok(RunRow {
        id: id(row, "id")?,
        kind: row.try_get("kind")?,
        name: row.try_get("name")?,
        user: id(row, "user_id")?,
        project: row.try_get::<Option<String>, _>("project_id")?.map(Into::into),
        input: json(row, "input")?,
        summary: json(row, "summary")?,
        created_at: row.try_get("created_at")?,
    })
}
