//! Published sites: their builds and rollbacks. The submodules hold audiences, names, domains and
//! passes.

pub mod audiences;
pub mod domains;
mod names;
pub mod passes;

use serde_json::json;
use sqlx::FromRow;

use super::data::rules;
use super::{Actor, Store, StoreError};
use crate::protocol::data::{AccessRules, Circumstances, Policy};
use crate::protocol::ids::{BuildId, ProjectId};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::{Audience, SiteBuild};

/// What a rollback changes, all at once.
pub struct SiteRollback {
    pub build: BuildId,
    pub version: i64,
    /// The rules that are then in force.
    pub policy: Policy,
    pub audience: Option<Audience>,
}

#[derive(FromRow)]
struct SiteBuildRow {
    id: BuildId,
    version: i64,
    created_at: i64,
}

impl Store {
    /// Lists the builds that were published under the path `base`, newest first.
    pub async fn site_builds(
        &self,
        project: &ProjectId,
        base: &str,
        limit: usize,
    ) -> Result<Vec<SiteBuild>, StoreError> {
        let rows: Vec<SiteBuildRow> = sqlx::query_as(
            "SELECT id, version, created_at FROM builds
             WHERE project_id = $1 AND purpose = 'site' AND base = $2
             ORDER BY id DESC LIMIT $3",
        )
        .bind(project)
        .bind(base)
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let builds = rows.into_iter().map(|row| SiteBuild {
            id: row.id,
            version: row.version,
            created_at: row.created_at,
        });
        Ok(builds.collect())
    }

    /// Returns the build that the live one replaced or, if the site is down, the last live one.
    pub async fn earlier_site_build(
        &self,
        project: &ProjectId,
    ) -> Result<Option<BuildId>, StoreError> {
        let build: Option<Option<BuildId>> = sqlx::query_scalar(
            "SELECT CASE WHEN site_build_id IS NULL THEN builds.id ELSE follows END
             FROM builds JOIN projects ON projects.id = project_id
             WHERE project_id = $1 AND purpose = 'site'
             ORDER BY shown_at DESC, builds.id DESC LIMIT 1",
        )
        .bind(project)
        .fetch_optional(&self.readers)
        .await?;
        Ok(build.flatten())
    }

    /// Takes the site down. Its data keeps the rules that were in force.
    pub async fn unpublish_site(&self, by: &Actor, project: &ProjectId) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let changed = sqlx::query(
            "UPDATE projects SET site_build_id = NULL WHERE id = $1 AND site_build_id IS NOT NULL",
        )
        .bind(project)
        .execute(&mut *transaction)
        .await?;

        if changed.rows_affected() > 0 {
            let entry = by.did(AuditAction::SiteUnpublished, project);
            entry.write(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Moves the site to a build that was published before. Of that build's rules, only those that
    /// admit nobody new take effect.
    pub async fn roll_back_site(
        &self,
        by: &Actor,
        project: &ProjectId,
        target: &SiteRollback,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let now = self.now(&mut *transaction).await?;

        // Another rollback may have narrowed the rules since the caller read them.
        let access = match rules::load(&mut *transaction, project).await? {
            Some(in_force) => narrowed(&in_force, &target.policy),
            None => target.policy.access.clone(),
        };
        rules::save(&mut transaction, by, project, &access).await?;
        if let Some(audience) = target.audience {
            audiences::set_site_audience(&mut transaction, by, project, audience).await?;
        }

        sqlx::query("UPDATE projects SET site_build_id = $2 WHERE id = $1")
            .bind(project)
            .bind(&target.build)
            .execute(&mut *transaction)
            .await?;
        sqlx::query("UPDATE builds SET shown_at = $2 WHERE id = $1")
            .bind(&target.build)
            .bind(now)
            .execute(&mut *transaction)
            .await?;

        let entry = by.did(AuditAction::SiteRolledBack, project);
        let details = json!({"version": target.version, "build": target.build});
        entry.with(details).write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }
}

/// Returns those of a policy's rules that admit nobody whom `in_force` does not.
fn narrowed(in_force: &AccessRules, policy: &Policy) -> AccessRules {
    let rules = policy.access.0.keys().chain(in_force.0.keys()).map(|name| {
        let wanted = policy.collection(name);
        let present = in_force.rule_for(name).renamed(&wanted.names);
        (
            name.clone(),
            Circumstances::default().rule_after_rollback(&present, &wanted.rule),
        )
    });
    AccessRules(rules.collect())
}
