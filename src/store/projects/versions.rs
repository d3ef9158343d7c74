//! A project's history of versions.

use sqlx::{AnyConnection, FromRow};

use crate::protocol::ids::{BuildId, ChannelId, Digest, ProjectId, RunId};
use crate::protocol::projects::{VersionOrigin, VersionSource};
use crate::protocol::runs::{Problem, RunInput, RunSource};
use crate::store::db::columns::Json;
use crate::store::{Store, StoreError};

/// A stored version, with its latest preview build.
#[derive(FromRow)]
pub struct VersionRow {
    pub number: i64,
    pub tree: Digest,
    #[sqlx(rename = "run_id")]
    pub run: RunId,
    pub template: String,
    /// The name of the run that made it.
    pub message: String,
    /// The email address of whoever started that run.
    pub author: String,
    pub created_at: i64,
    /// Its latest preview build, with what that build's checks found.
    #[sqlx(flatten, try_from = "BuildColumns")]
    pub build: Option<(BuildId, Vec<Problem>)>,
    pub thumbnail: Option<Digest>,
}

#[derive(FromRow)]
struct BuildColumns {
    build_id: Option<BuildId>,
    report: Option<Json<Vec<Problem>>>,
}

impl From<BuildColumns> for Option<(BuildId, Vec<Problem>)> {
    fn from(columns: BuildColumns) -> Self {
        Some((columns.build_id?, columns.report?.0))
    }
}

#[derive(FromRow)]
struct OriginRow {
    number: i64,
    tree: Digest,
    /// The input of the version's run, if that was an edit.
    input: Option<RunInput>,
}

impl From<OriginRow> for VersionOrigin {
    fn from(row: OriginRow) -> Self {
        let source = match row.input.map(|input| input.source) {
            Some(RunSource::Import(import)) if import.synced.is_some() => VersionSource::Pull,
            Some(RunSource::Restore(_)) => VersionSource::Restore,
            _ => VersionSource::Work,
        };
        Self {
            number: row.number,
            tree: row.tree,
            source,
        }
    }
}

/// Adds a version to a run's project, and makes it the head. `kept_draft` replaces the project's
/// kept draft, unless it equals the new version.
pub async fn add(
    db: &mut AnyConnection,
    run: &ChannelId,
    number: i64,
    tree: &Digest,
    kept_draft: Option<&Digest>,
    now: i64,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO versions (project_id, number, tree, run_id, created_at, template)
         SELECT project_id, $2, $3, runs.id, $4, template
         FROM runs JOIN projects ON projects.id = project_id WHERE runs.id = $1",
    )
    .bind(run)
    .bind(number)
    .bind(tree)
    .bind(now)
    .execute(&mut *db)
    .await?;

    sqlx::query(
        "UPDATE projects SET version = $2, tree = $3, draft = NULLIF($4, $3)
         WHERE id = (SELECT project_id FROM runs WHERE id = $1)",
    )
    .bind(run)
    .bind(number)
    .bind(tree)
    .bind(kept_draft)
    .execute(db)
    .await?;
    Ok(())
}

impl Store {
    /// Lists a project's versions, from the number `newest` downwards.
    pub async fn versions(
        &self,
        project: &ProjectId,
        newest: i64,
        limit: usize,
    ) -> Result<Vec<VersionRow>, StoreError> {
        let versions = sqlx::query_as(
            "SELECT versions.*, runs.name AS message,
                    builds.id AS build_id, builds.report, builds.thumbnail,
                    (SELECT email FROM users WHERE users.id = runs.user_id) AS author
             FROM versions
             JOIN runs ON runs.id = run_id
             LEFT JOIN builds ON builds.id = (
                 SELECT MAX(id) FROM builds
                 WHERE project_id = $1 AND version = number AND purpose = 'preview')
             WHERE versions.project_id = $1 AND number <= $2
             ORDER BY number DESC LIMIT $3",
        )
        .bind(project)
        .bind(newest)
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;
        Ok(versions)
    }

    pub async fn version(
        &self,
        project: &ProjectId,
        number: i64,
    ) -> Result<Option<VersionRow>, StoreError> {
        let nearest = self.versions(project, number, 1).await?.pop();
        Ok(nearest.filter(|version| version.number == number))
    }

    /// Returns the manifest of a version.
    pub async fn version_tree(
        &self,
        project: &ProjectId,
        number: i64,
    ) -> Result<Option<Digest>, StoreError> {
        let tree =
            sqlx::query_scalar("SELECT tree FROM versions WHERE project_id = $1 AND number = $2")
                .bind(project)
                .bind(number)
                .fetch_optional(&self.readers)
                .await?;
        Ok(tree)
    }

    /// Returns the manifest of the latest version before `number` that retention has left.
    pub async fn tree_before(
        &self,
        project: &ProjectId,
        number: i64,
    ) -> Result<Option<Digest>, StoreError> {
        let previous = self.versions(project, number - 1, 1).await?.pop();
        Ok(previous.map(|version| version.tree))
    }

    /// Returns the template of the project's latest version that has these files.
    pub async fn template_of(
        &self,
        project: &ProjectId,
        tree: &Digest,
    ) -> Result<Option<String>, StoreError> {
        let template = sqlx::query_scalar(
            "SELECT template FROM versions WHERE project_id = $1 AND tree = $2
             ORDER BY number DESC LIMIT 1",
        )
        .bind(project)
        .bind(tree)
        .fetch_optional(&self.readers)
        .await?;
        Ok(template)
    }

    /// Says for each of a project's versions whether a pull, a restore or other work made it. The
    /// oldest comes first.
    pub async fn version_origins(
        &self,
        project: &ProjectId,
    ) -> Result<Vec<VersionOrigin>, StoreError> {
        let rows: Vec<OriginRow> = sqlx::query_as(
            "SELECT number, tree,
                    (SELECT input FROM runs WHERE runs.id = run_id AND kind = 'edit') AS input
             FROM versions WHERE project_id = $1 ORDER BY number",
        )
        .bind(project)
        .fetch_all(&self.readers)
        .await?;

        Ok(rows.into_iter().map(Into::into).collect())
    }
}
