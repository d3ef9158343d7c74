//! Reads of a project's history.

use sqlx::Row;
use sqlx::any::AnyRow;

use crate::protocol::ids::{BuildId, Digest, ProjectId, RunId};
use crate::protocol::runs::Problem;
use crate::store::{Store, StoreError, digest, id, json};

pub struct VersionRow {
    pub number: i64,
    pub tree: Digest,
    pub run: RunId,
    pub template: String,
    pub message: String,
    /// The email address of whoever started its run.
    pub author: String,
    pub created_at: i64,
    /// The latest, with what its checks found.
    pub build: Option<(BuildId, Vec<Problem>)>,
    pub thumbnail: Option<Digest>,
}

impl Store {
    /// From `newest` down.
    pub async fn versions(
        &self,
        project: &ProjectId,
        newest: i64,
        limit: usize,
    ) -> Result<Vec<VersionRow>, StoreError> {
        let query = sqlx::query(
            "SELECT versions.*, runs.name, builds.id AS build_id, builds.report, builds.thumbnail,
                    (SELECT email FROM users WHERE users.id = runs.user_id) AS author
             FROM versions JOIN runs ON runs.id = run_id
             LEFT JOIN builds ON builds.id = (SELECT MAX(id) FROM builds WHERE project_id = $1 AND version = number AND purpose = 'preview')
             WHERE versions.project_id = $1 AND number <= $2 ORDER BY number DESC LIMIT $3",
        );
        let rows = query
            .bind(project.as_str())
            .bind(newest)
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;
        rows.iter().map(version_row).collect()
    }

    /// Of the latest before it that retention has left.
    pub async fn tree_before(
        &self,
        project: &ProjectId,
        number: i64,
    ) -> Result<Option<Digest>, StoreError> {
        Ok(self
            .versions(project, number - 1, 1)
            .await?
            .pop()
            .map(|version| version.tree))
    }

    pub async fn version_tree(
        &self,
        project: &ProjectId,
        number: i64,
    ) -> Result<Option<Digest>, StoreError> {
        let query =
            sqlx::query_scalar("SELECT tree FROM versions WHERE project_id = $1 AND number = $2");
        Ok(query
            .bind(project.as_str())
            .bind(number)
            .fetch_optional(&self.readers)
            .await?
            .map(Digest::stored))
    }

    /// Of the project's latest version with these files.
    pub async fn template_of(
        &self,
        project: &ProjectId,
        tree: &Digest,
    ) -> Result<Option<String>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT template FROM versions WHERE project_id = $1 AND tree = $2 ORDER BY number DESC LIMIT 1",
        );
        Ok(query
            .bind(project.as_str())
            .bind(tree.as_str())
            .fetch_optional(&self.readers)
            .await?)
    }

    pub async fn version(
        &self,
        project: &ProjectId,
        number: i64,
    ) -> Result<Option<VersionRow>, StoreError> {
        Ok(self
            .versions(project, number, 1)
            .await?
            .pop()
            .filter(|version| version.number == number))
    }
}

fn version_row(row: &AnyRow) -> Result<VersionRow, StoreError> {
    let build = row.try_get::<Option<String>, _>("build_id")?;
    Ok(VersionRow {
        number: row.try_get("number")?,
        tree: digest(row, "tree")?,
        run: id(row, "run_id")?,
        template: row.try_get("template")?,
        message: row.try_get("name")?,
        author: row.try_get("author")?,
        created_at: row.try_get("created_at")?,
        build: build
            .map(|build| json(row, "report").map(|report| (build.into(), report)))
            .transpose()?,
        thumbnail: row
            .try_get::<Option<String>, _>("thumbnail")?
            .map(Digest::stored),
    })
}
