//! Sites: their names, rollbacks and custom domains.

use super::{Store, StoreError};
use crate::protocol::{BuildId, ProjectId, SiteBuild, UserId, now_millis};

pub struct DomainRow {
    pub name: String,
    pub token: String,
    pub verified: bool,
}

impl Store {
    /// Whether a preview has it, or the site of another project than `but`, or it is held for another than `owner`.
    pub async fn is_name_taken(&self, name: &str, owner: &UserId, but: Option<&ProjectId>) -> Result<bool, StoreError> {
        let query = sqlx::query(
            "SELECT id FROM projects WHERE preview_name = $1 OR (site_name = $1 AND id <> $2)
             UNION ALL SELECT name FROM held_names WHERE name = $1 AND user_id <> $3",
        );
        let query = query.bind(name).bind(but.map_or("", ProjectId::as_str)).bind(owner.as_str());
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// Keeps the site's name for its owner, also after the site has left it.
    pub async fn hold_site_name(&self, project: &ProjectId) -> Result<(), StoreError> {
        let query = sqlx::query("SELECT id FROM projects JOIN held_names ON held_names.name = site_name WHERE id = $1");
        if query.bind(project.as_str()).fetch_optional(&self.readers).await?.is_none() {
            let query = sqlx::query(
                "INSERT INTO held_names (name, user_id) SELECT site_name, owner_id FROM projects WHERE id = $1 ON CONFLICT DO NOTHING",
            );
            query.bind(project.as_str()).execute(&self.writer).await?;
        }
        Ok(())
    }

    /// False if it is taken. The unique index settles a race.
    pub async fn claim_site_name(&self, project: &ProjectId, name: &str) -> Result<bool, StoreError> {
        let query = sqlx::query(
            "UPDATE projects SET site_name = $2 WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM projects WHERE preview_name = $2)
               AND NOT EXISTS (SELECT 1 FROM held_names WHERE held_names.name = $2 AND user_id <> owner_id)",
        );
        match query.bind(project.as_str()).bind(name).execute(&self.writer).await {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
            done => Ok(done?.rows_affected() > 0),
        }
    }

    /// Those that were published under `base`, newest first.
    pub async fn site_builds(
        &self,
        project: &ProjectId,
        base: &str,
        limit: usize,
    ) -> Result<Vec<SiteBuild>, StoreError> {
        let query = sqlx::query_as(
            "SELECT id, version, created_at FROM builds WHERE project_id = $1 AND purpose = 'site' AND base = $2
             ORDER BY id DESC LIMIT $3",
        );
        let rows: Vec<(String, i64, i64)> =
            query.bind(project.as_str()).bind(base).bind(limit as i64).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(id, version, created_at)| SiteBuild { id: id.into(), version, created_at }).collect())
    }

    /// The one that the live build took the place of or, if none is live, the one that was last.
    pub async fn earlier_site_build(&self, project: &ProjectId) -> Result<Option<BuildId>, StoreError> {
        let query = sqlx::query_scalar::<_, Option<String>>(
            "SELECT CASE WHEN site_build_id IS NULL THEN builds.id ELSE follows END FROM builds JOIN projects ON projects.id = project_id
             WHERE project_id = $1 AND purpose = 'site' ORDER BY shown_at DESC, builds.id DESC LIMIT 1",
        );
        Ok(query.bind(project.as_str()).fetch_optional(&self.readers).await?.flatten().map(Into::into))
    }

    /// With no build, it is unpublished.
    pub async fn move_site(&self, project: &ProjectId, build: Option<&BuildId>) -> Result<(), StoreError> {
        let (mut transaction, build) = (self.begin().await?, build.map(ToString::to_string));
        let now = self.now(&mut *transaction).await?;
        let query = sqlx::query("UPDATE projects SET site_build_id = $2 WHERE id = $1");
        query.bind(project.as_str()).bind(build.clone()).execute(&mut *transaction).await?;
        let query = sqlx::query("UPDATE builds SET shown_at = $2 WHERE id = $1");
        query.bind(build).bind(now).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn domains(&self, project: &ProjectId) -> Result<Vec<DomainRow>, StoreError> {
        let query = sqlx::query_as("SELECT name, token, verified_at FROM domains WHERE project_id = $1 ORDER BY name");
        let rows: Vec<(String, String, Option<i64>)> = query.bind(project.as_str()).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(name, token, at)| DomainRow { name, token, verified: at.is_some() }).collect())
    }

    /// One that the project has already keeps its token.
    pub async fn add_domain(&self, project: &ProjectId, name: &str, token: &str) -> Result<(), StoreError> {
        let query =
            sqlx::query("INSERT INTO domains (project_id, name, token) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        query.bind(project.as_str()).bind(name).bind(token).execute(&self.writer).await?;
        Ok(())
    }

    /// Takes it from any project that had it.
    pub async fn verify_domain(&self, project: &ProjectId, name: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query("UPDATE domains SET verified_at = NULL WHERE name = $1 AND verified_at IS NOT NULL");
        query.bind(name).execute(&mut *transaction).await?;
        let query = sqlx::query("UPDATE domains SET verified_at = $3 WHERE project_id = $1 AND name = $2");
        query.bind(project.as_str()).bind(name).bind(now_millis()).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn is_verified_domain(&self, name: &str) -> Result<bool, StoreError> {
        let query = sqlx::query("SELECT name FROM domains WHERE name = $1 AND verified_at IS NOT NULL");
        Ok(query.bind(name).fetch_optional(&self.readers).await?.is_some())
    }

    pub async fn delete_domain(&self, project: &ProjectId, name: &str) -> Result<bool, StoreError> {
        let query = sqlx::query("DELETE FROM domains WHERE project_id = $1 AND name = $2");
        Ok(query.bind(project.as_str()).bind(name).execute(&self.writer).await?.rows_affected() > 0)
    }
}
