//! The rules that a site's data set remembers, whatever the version that is shown says.

use sqlx::{AnyConnection, AnyExecutor};

use crate::protocol::data::Rules;
use crate::protocol::ids::{Digest, ProjectId};
use crate::store::{Store, StoreError};

impl Store {
    /// Returns the rules in force for a site's data. They are `None` if the site was never
    /// published, or has not moved since schema 12.
    pub async fn remembered_site_rules(
        &self,
        project: &ProjectId,
    ) -> Result<Option<Rules>, StoreError> {
        Ok(load(&self.readers, project).await?)
    }

    /// Lists the manifests of the versions that the site has shown, the latest first.
    pub async fn published_trees(&self, project: &ProjectId) -> Result<Vec<Digest>, StoreError> {
        let trees = sqlx::query_scalar(
            "SELECT tree FROM builds
             JOIN versions ON versions.project_id = builds.project_id AND number = builds.version
             WHERE builds.project_id = $1 AND purpose = 'site'
             ORDER BY shown_at DESC, builds.id DESC",
        )
        .bind(project)
        .fetch_all(&self.readers)
        .await?;
        Ok(trees)
    }
}

pub async fn load(db: impl AnyExecutor<'_>, project: &ProjectId) -> sqlx::Result<Option<Rules>> {
    sqlx::query_scalar("SELECT site_rules FROM projects WHERE id = $1 AND site_rules IS NOT NULL")
        .bind(project)
        .fetch_optional(db)
        .await
}

pub async fn save(db: &mut AnyConnection, project: &ProjectId, rules: &Rules) -> sqlx::Result<()> {
    sqlx::query("UPDATE projects SET site_rules = $2 WHERE id = $1")
        .bind(project)
        .bind(rules)
        .execute(db)
        .await?;
    Ok(())
}
