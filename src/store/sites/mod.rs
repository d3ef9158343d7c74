//! Sites: their builds, rollbacks and custom domains.

pub mod names;
pub mod passes;

use super::data::site_rules;
use super::{Store, StoreError, projects};
use crate::protocol::data::Rules;
use crate::protocol::ids::{BuildId, ProjectId, now_millis};
use crate::protocol::sites::{Audience, AudienceChange, SiteBuild};

pub struct DomainRow {
    pub name: String,
    pub token: String,
    pub verified: bool,
}

/// What a rollback changes, all at once.
pub struct SiteRollback {
    pub build: BuildId,
    pub rules: Rules,
    pub audience: Option<Audience>,
}

impl Store {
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
        let rows: Vec<(String, i64, i64)> = query
            .bind(project.as_str())
            .bind(base)
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;
        Ok(rows
            .into_iter()
            .map(|(id, version, created_at)| SiteBuild {
                id: id.into(),
                version,
                created_at,
            })
            .collect())
    }

    /// The one that the live build took the place of or, if none is live, the one that was last.
    pub async fn earlier_site_build(
        &self,
        project: &ProjectId,
    ) -> Result<Option<BuildId>, StoreError> {
        let query = sqlx::query_scalar::<_, Option<String>>(
            "SELECT CASE WHEN site_build_id IS NULL THEN builds.id ELSE follows END FROM builds JOIN projects ON projects.id = project_id
             WHERE project_id = $1 AND purpose = 'site' ORDER BY shown_at DESC, builds.id DESC LIMIT 1",
        );
        Ok(query
            .bind(project.as_str())
            .fetch_optional(&self.readers)
            .await?
            .flatten()
            .map(Into::into))
    }

    /// Takes the site down. Its data keeps the rules that were in force.
    pub async fn unpublish_site(&self, project: &ProjectId) -> Result<(), StoreError> {
        let query = sqlx::query("UPDATE projects SET site_build_id = NULL WHERE id = $1");
        query.bind(project.as_str()).execute(&self.writer).await?;
        Ok(())
    }

    /// Moves the site to a build that was published before. Of that build's rules, only those that admit nobody new take effect.
    pub async fn roll_back_site(
        &self,
        project: &ProjectId,
        target: &SiteRollback,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_alone().await?;
        let now = self.now(&mut *transaction).await?;

        // Another rollback may have narrowed the rules since the caller read them.
        let mut rules = target.rules.clone();
        if let Some(in_force) = site_rules::remembered(&mut *transaction, project).await? {
            rules = in_force.after_rollback(&rules);
        }

        site_rules::remember(&mut *transaction, project, &rules).await?;
        let change = AudienceChange {
            preview: None,
            site: target.audience,
        };
        projects::set_audiences(&mut *transaction, project, &change).await?;

        let query = sqlx::query("UPDATE projects SET site_build_id = $2 WHERE id = $1");
        query
            .bind(project.as_str())
            .bind(target.build.as_str())
            .execute(&mut *transaction)
            .await?;
        let query = sqlx::query("UPDATE builds SET shown_at = $2 WHERE id = $1");
        query
            .bind(target.build.as_str())
            .bind(now)
            .execute(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    pub async fn domains(&self, project: &ProjectId) -> Result<Vec<DomainRow>, StoreError> {
        let query = sqlx::query_as(
            "SELECT name, token, verified_at FROM domains WHERE project_id = $1 ORDER BY name",
        );
        let rows: Vec<(String, String, Option<i64>)> = query
            .bind(project.as_str())
            .fetch_all(&self.readers)
            .await?;
        Ok(rows
            .into_iter()
            .map(|(name, token, at)| DomainRow {
                name,
                token,
                verified: at.is_some(),
            })
            .collect())
    }

    /// One that the project has already keeps its token.
    pub async fn add_domain(
        &self,
        project: &ProjectId,
        name: &str,
        token: &str,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO domains (project_id, name, token) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        query
            .bind(project.as_str())
            .bind(name)
            .bind(token)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Takes it from any project that had it.
    pub async fn verify_domain(&self, project: &ProjectId, name: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query(
            "UPDATE domains SET verified_at = NULL WHERE name = $1 AND verified_at IS NOT NULL",
        );
        query.bind(name).execute(&mut *transaction).await?;
        let query =
            sqlx::query("UPDATE domains SET verified_at = $3 WHERE project_id = $1 AND name = $2");
        query
            .bind(project.as_str())
            .bind(name)
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    pub async fn is_verified_domain(&self, name: &str) -> Result<bool, StoreError> {
        let query =
            sqlx::query("SELECT name FROM domains WHERE name = $1 AND verified_at IS NOT NULL");
        Ok(query
            .bind(name)
            .fetch_optional(&self.readers)
            .await?
            .is_some())
    }

    pub async fn delete_domain(&self, project: &ProjectId, name: &str) -> Result<bool, StoreError> {
        let query = sqlx::query("DELETE FROM domains WHERE project_id = $1 AND name = $2");
        Ok(query
            .bind(project.as_str())
            .bind(name)
            .execute(&self.writer)
            .await?
            .rows_affected()
            > 0)
    }
}
