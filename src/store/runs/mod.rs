//! Runs: reading them and their turns. The submodules admit, queue, end and delete them.

pub mod admission;
mod deletion;
pub mod jobs;
mod lifecycle;
mod quota;
#[cfg(test)]
mod tests;
mod waiting;
pub mod workers;

use std::time::Duration;

use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use super::db::{AFTER_EVERY_ID, contains_pattern, millis};
use super::people::collaborations_of;
use super::{Actor, Store, StoreError};
use crate::protocol::ids::{ChannelId, Digest, ProjectId, RunId, UserId, now_millis};
use crate::protocol::log::{Status, Summary};
use crate::protocol::runs::{RunInput, RunKind};
use crate::protocol::team::Visibility;

/// The start of a query for [`RunRow`]s.
const SELECT_RUNS: &str = "
    SELECT runs.*, (SELECT email FROM users WHERE id = COALESCE(started_by, user_id)) AS author
    FROM runs";

/// A stored run.
#[derive(Clone, Debug, FromRow)]
pub struct RunRow {
    pub id: RunId,
    pub kind: RunKind,
    pub name: String,
    #[sqlx(rename = "user_id")]
    pub user: UserId,
    /// The email address of whoever started it, even if it has been handed over since.
    pub author: String,
    /// The hash of the API token that started it.
    pub made_with: Option<Digest>,
    #[sqlx(rename = "project_id")]
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub summary: Summary,
    pub visibility: Visibility,
    pub created_at: i64,
    /// When a mirror last sent a batch or a heartbeat. Other runs have none.
    pub heard_at: Option<i64>,
}

impl RunRow {
    /// Returns the member for whom the run acts.
    pub fn actor(&self) -> Actor {
        Actor {
            user: self.user.clone(),
            token: self.made_with.clone(),
        }
    }
}

/// Which runs to list. A field that is empty or `None` matches every run.
#[derive(Default)]
pub struct RunFilter<'a> {
    /// Lists this project's runs, whoever started them.
    pub project: Option<&'a ProjectId>,
    /// Without a project, lists not the user's own runs but those that others have shared, alone or
    /// with their projects.
    pub shared: bool,
    /// The id of the last run on the previous page.
    pub before: Option<&'a str>,
    pub status: Option<Status>,
    pub kind: Option<RunKind>,
    /// Text that the run's name contains.
    pub name: &'a str,
}

/// A stored turn. Its body is the agent's, and is opaque to the store.
#[derive(Debug, PartialEq, FromRow)]
pub struct TurnRow {
    pub body: Vec<u8>,
    /// The manifest of the draft as the turn left it.
    pub draft: Digest,
}

impl Store {
    /// Returns a run, unless it has been deleted.
    pub async fn run(&self, id: &RunId) -> Result<Option<RunRow>, StoreError> {
        let sql = format!("{SELECT_RUNS} WHERE id = $1 AND deleted = 0");
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(id);
        Ok(self
            .with_timeout(query.fetch_optional(&self.readers))
            .await?)
    }

    /// Returns a run's turns, in order.
    pub async fn turns(&self, run: &RunId) -> Result<Vec<TurnRow>, StoreError> {
        let turns =
            sqlx::query_as("SELECT body, draft FROM turns WHERE run_id = $1 ORDER BY position")
                .bind(run)
                .fetch_all(&self.readers)
                .await?;
        Ok(turns)
    }

    /// Lists the runs that match a filter, newest first.
    pub async fn runs(
        &self,
        user: Option<&UserId>,
        filter: &RunFilter<'_>,
        limit: usize,
    ) -> Result<Vec<RunRow>, StoreError> {
        let user = user.map(UserId::as_str);
        let is_shared = filter.shared && filter.project.is_none();
        let (scope, scope_id) = match filter.project {
            Some(project) => ("project_id = $1".to_owned(), Some(project.as_str())),
            None if is_shared => {
                let shared = collaborations_of("project_id", "$1", "$7");
                let scope = format!(
                    "user_id <> $1 AND (visibility <> 'private' OR project_id IN (
                         SELECT id FROM projects WHERE visibility <> 'private' OR owner_id = $1
                         UNION ALL {shared}))"
                );
                (scope, user)
            }
            None => ("user_id = $1".to_owned(), user),
        };
        let sql = format!(
            "{SELECT_RUNS}
             WHERE {scope} AND deleted = 0 AND id < $2
               AND $3 IN ('', status) AND $4 IN ('', kind) AND LOWER(name) LIKE LOWER($5) ESCAPE '!'
             ORDER BY id DESC LIMIT $6"
        );

        let mut query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(scope_id)
            .bind(filter.before.unwrap_or(AFTER_EVERY_ID))
            .bind(filter.status.map_or("", Status::as_str))
            .bind(filter.kind.map_or("", RunKind::as_str))
            .bind(contains_pattern(filter.name))
            .bind(limit as i64);
        if is_shared {
            query = query.bind(now_millis());
        }
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Returns whether the user has started a run with this idempotency key.
    pub async fn has_run_with_key(&self, user: &UserId, key: &str) -> Result<bool, StoreError> {
        let run = sqlx::query("SELECT id FROM runs WHERE user_id = $1 AND idempotency_key = $2")
            .bind(user)
            .bind(key)
            .fetch_optional(&self.readers)
            .await?;
        Ok(run.is_some())
    }

    /// Lists the runs that the user started and that have not ended.
    pub async fn active_runs(&self, user: &UserId) -> Result<Vec<RunId>, StoreError> {
        let runs =
            sqlx::query_scalar("SELECT id FROM runs WHERE user_id = $1 AND ended_at IS NULL")
                .bind(user)
                .fetch_all(&self.readers)
                .await?;
        Ok(runs)
    }

    /// Returns what the project's active run was asked to do, if it has one.
    pub async fn active_input(&self, project: &ProjectId) -> Result<Option<RunInput>, StoreError> {
        let input =
            sqlx::query_scalar("SELECT input FROM runs WHERE project_id = $1 AND ended_at IS NULL")
                .bind(project)
                .fetch_optional(&self.readers)
                .await?;
        Ok(input)
    }

    /// Lists the active mirrors that have sent nothing for `silence`.
    pub async fn silent_mirrors(&self, silence: Duration) -> Result<Vec<RunId>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query =
            sqlx::query_scalar("SELECT id FROM runs WHERE ended_at IS NULL AND heard_at < $1")
                .bind(now - millis(silence));
        Ok(self.with_timeout(query.fetch_all(&self.readers)).await?)
    }

    /// Returns the drafts of a run's first and last turns, if it has any turn.
    pub async fn first_and_last_draft(
        &self,
        run: &RunId,
    ) -> Result<Option<(Digest, Digest)>, StoreError> {
        let drafts = sqlx::query_as(
            "SELECT (SELECT draft FROM turns WHERE run_id = $1 AND position = 1), draft
             FROM turns WHERE run_id = $1
             ORDER BY position DESC LIMIT 1",
        )
        .bind(run)
        .fetch_optional(&self.readers)
        .await?;
        Ok(drafts)
    }
}

/// Records that a mirror is alive. It does nothing to any other kind of run.
pub async fn record_heartbeat(
    db: &mut AnyConnection,
    run: &ChannelId,
    now: i64,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE runs SET heard_at = $2 WHERE id = $1 AND kind = 'mirror'")
        .bind(run)
        .bind(now)
        .execute(db)
        .await?;
    Ok(())
}
