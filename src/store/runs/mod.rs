//! Reads of runs and their turns.

pub mod admission;
pub mod deletion;
pub mod jobs;
pub mod quota;
pub mod waiting;
pub mod workers;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Store, StoreError, digest, from_word, id, json};
use crate::protocol::ids::{Digest, ProjectId, RunId, UserId};
use crate::protocol::log::{Status, Summary};
use crate::protocol::runs::{RunInput, RunKind};
use crate::protocol::team::Visibility;

#[derive(Clone, Debug)]
pub struct RunRow {
    pub id: RunId,
    pub kind: RunKind,
    pub name: String,
    pub user: UserId,
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub summary: Summary,
    pub visibility: Visibility,
    pub created_at: i64,
    /// Of a mirror.
    pub heard_at: Option<i64>,
}

/// What is empty or none matches every run.
#[derive(Default)]
pub struct RunFilter<'a> {
    /// With a project, its runs are listed whoever started them.
    pub project: Option<&'a ProjectId>,
    /// With no project: not the user's own runs, but those that others have opened, alone or with their projects.
    pub shared: bool,
    pub before: Option<&'a str>,
    pub status: Option<Status>,
    pub kind: Option<RunKind>,
    /// Part of the name.
    pub name: &'a str,
}

/// The store does not read a turn's body.
#[derive(Debug, PartialEq)]
pub struct TurnRow {
    pub body: Vec<u8>,
    pub draft: Digest,
}

impl Store {
    pub async fn run(&self, id: &RunId) -> Result<Option<RunRow>, StoreError> {
        let query =
            sqlx::query("SELECT * FROM runs WHERE id = $1 AND deleted = 0").bind(id.as_str());
        let row = self.in_time(query.fetch_optional(&self.readers)).await?;
        row.as_ref().map(run_row).transpose()
    }

    pub async fn turns(&self, run: &RunId) -> Result<Vec<TurnRow>, StoreError> {
        let query =
            sqlx::query("SELECT body, draft FROM turns WHERE run_id = $1 ORDER BY position");
        let rows = query.bind(run.as_str()).fetch_all(&self.readers).await?;
        rows.iter()
            .map(|row| {
                Ok(TurnRow {
                    body: row.try_get("body")?,
                    draft: digest(row, "draft")?,
                })
            })
            .collect()
    }

    /// Newest first.
    pub async fn runs(
        &self,
        user: Option<&UserId>,
        filter: &RunFilter<'_>,
        limit: usize,
    ) -> Result<Vec<RunRow>, StoreError> {
        macro_rules! filtered {
            ($scope:literal) => {
                concat!(
                    "SELECT * FROM runs WHERE ",
                    $scope,
                    " AND deleted = 0 AND id < $2 AND $3 IN ('', status) AND $4 IN ('', kind)
                     AND LOWER(name) LIKE LOWER($5) ESCAPE '!' ORDER BY id DESC LIMIT $6"
                )
            };
        }

        let query = match filter.project {
            Some(project) => sqlx::query(filtered!("project_id = $1")).bind(project.as_str()),
            None if filter.shared => sqlx::query(filtered!(
                "user_id <> $1 AND (visibility <> 'private'
                 OR project_id IN (SELECT id FROM projects WHERE visibility <> 'private' OR owner_id = $1))"
            ))
            .bind(user.map(UserId::to_string)),
            None => sqlx::query(filtered!("user_id = $1")).bind(user.map(UserId::to_string)),
        };

        let query = query
            .bind(filter.before.unwrap_or(super::AFTER_EVERY_ID))
            .bind(filter.status.map_or("", Status::as_str));
        let query = query
            .bind(filter.kind.map_or("", RunKind::as_str))
            .bind(super::holding(filter.name))
            .bind(limit as i64);
        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(run_row)
            .collect()
    }

    pub async fn has_run_for(&self, user: &UserId, key: &str) -> Result<bool, StoreError> {
        let query = sqlx::query("SELECT id FROM runs WHERE user_id = $1 AND idempotency_key = $2");
        Ok(query
            .bind(user.as_str())
            .bind(key)
            .fetch_optional(&self.readers)
            .await?
            .is_some())
    }

    /// Those that the user started and that have not ended.
    pub async fn active_runs(&self, user: &UserId) -> Result<Vec<RunId>, StoreError> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT id FROM runs WHERE user_id = $1 AND ended_at IS NULL",
        );
        Ok(query
            .bind(user.as_str())
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    /// What the project's active run was asked to do.
    pub async fn active_input(&self, project: &ProjectId) -> Result<Option<RunInput>, StoreError> {
        let query =
            sqlx::query("SELECT input FROM runs WHERE project_id = $1 AND ended_at IS NULL")
                .bind(project.as_str());
        query
            .fetch_optional(&self.readers)
            .await?
            .map(|row| json(&row, "input"))
            .transpose()
    }

    pub async fn silent_mirrors(
        &self,
        silence: std::time::Duration,
    ) -> Result<Vec<RunId>, StoreError> {
        let since = self.in_time(self.now(&self.readers)).await? - silence.as_millis() as i64;
        let query = sqlx::query_scalar::<_, String>(
            "SELECT id FROM runs WHERE ended_at IS NULL AND heard_at < $1",
        )
        .bind(since);
        Ok(self
            .in_time(query.fetch_all(&self.readers))
            .await?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    pub async fn first_and_last_draft(
        &self,
        run: &RunId,
    ) -> Result<Option<(Digest, Digest)>, StoreError> {
        let query = sqlx::query_as(
            "SELECT (SELECT draft FROM turns WHERE run_id = $1 AND position = 1), draft
             FROM turns WHERE run_id = $1 ORDER BY position DESC LIMIT 1",
        );
        let drafts: Option<(String, String)> = query
            .bind(run.as_str())
            .fetch_optional(&self.readers)
            .await?;
        Ok(drafts.map(|(first, last)| (Digest::stored(first), Digest::stored(last))))
    }
}

fn run_row(row: &AnyRow) -> Result<RunRow, StoreError> {
    Ok(RunRow {
        id: id(row, "id")?,
        kind: from_word(row, "kind")?,
        name: row.try_get("name")?,
        user: id(row, "user_id")?,
        project: row
            .try_get::<Option<String>, _>("project_id")?
            .map(Into::into),
        input: json(row, "input")?,
        summary: json(row, "summary")?,
        visibility: from_word(row, "visibility")?,
        created_at: row.try_get("created_at")?,
        heard_at: row.try_get("heard_at")?,
    })
}
