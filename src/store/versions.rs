//! Reads of a project's history.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Store, StoreError, digest, id, json};
use crate::protocol::{BuildId, Digest, Problem, ProjectId, RunId};

pub struct VersionRow {
    pub number: i64,
    pub tree: Digest,
    pub run: RunId,
    pub message: String,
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
            "SELECT versions.*, runs.name, builds.id AS build_id, builds.report, builds.thumbnail
             FROM versions JOIN runs ON runs.id = run_id
             LEFT JOIN builds ON builds.id = (SELECT MAX(id) FROM builds WHERE project_id = $1 AND version = number AND purpose = 'preview')
             WHERE versions.project_id = $1 AND number <= $2 ORDER BY number DESC LIMIT $3",
        );
        let rows = query.bind(project.as_str()).bind(newest).bind(limit as i64).fetch_all(&self.readers).await?;
        rows.iter().map(version_row).collect()
    }

    pub async fn version(&self, project: &ProjectId, number: i64) -> Result<Option<VersionRow>, StoreError> {
        Ok(self.versions(project, number, 1).await?.pop().filter(|version| version.number == number))
    }
}

fn version_row(row: &AnyRow) -> Result<VersionRow, StoreError> {
    let build = row.try_get::<Option<String>, _>("build_id")?;
    Ok(VersionRow {
        number: row.try_get("number")?,
        tree: digest(row, "tree")?,
        run: id(row, "run_id")?,
        message: row.try_get("name")?,
        created_at: row.try_get("created_at")?,
        build: build.map(|build| json(row, "report").map(|report| (build.into(), report))).transpose()?,
        thumbnail: row.try_get::<Option<String>, _>("thumbnail")?.map(Digest::stored),
    })
}
