//! The rules that a site's data set remembers, whatever the version that is shown says.

use sqlx::{Any, Executor};

use crate::protocol::data::Rules;
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::text::to_json;
use crate::store::{Store, StoreError};

impl Store {
    /// The rules in force. They are `None` for a site that has not moved since schema 12, or was never published.
    pub async fn remembered_site_rules(
        &self,
        project: &ProjectId,
    ) -> Result<Option<Rules>, StoreError> {
        remembered(&self.readers, project).await
    }

    /// The files of the versions that the site has shown, the latest first.
    pub async fn published_trees(&self, project: &ProjectId) -> Result<Vec<Digest>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT tree FROM builds JOIN versions ON versions.project_id = builds.project_id AND number = builds.version
             WHERE builds.project_id = $1 AND purpose = 'site' ORDER BY shown_at DESC, builds.id DESC",
        );
        Ok(query
            .bind(project.as_str())
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(Digest::stored)
            .collect())
    }
}

pub(crate) async fn remembered(
    db: impl Executor<'_, Database = Any>,
    project: &ProjectId,
) -> Result<Option<Rules>, StoreError> {
    let query =
        sqlx::query_scalar::<_, Option<String>>("SELECT site_rules FROM projects WHERE id = $1");
    let json = query
        .bind(project.as_str())
        .fetch_optional(db)
        .await?
        .flatten();

    Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
}

pub(crate) async fn remember(
    db: impl Executor<'_, Database = Any>,
    project: &ProjectId,
    rules: &Rules,
) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE projects SET site_rules = $2 WHERE id = $1");
    query
        .bind(project.as_str())
        .bind(to_json(rules))
        .execute(db)
        .await?;
    Ok(())
}
