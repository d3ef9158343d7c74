//! The rules that a site's data set remembers, whatever the version that is shown says.

use serde_json::json;
use sqlx::{AnyConnection, AnyExecutor};

use crate::protocol::data::Rules;
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::AppKind;
use crate::store::{Actor, NewAuditEntry, Store, StoreError};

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

pub async fn save(
    db: &mut AnyConnection,
    by: &Actor,
    project: &ProjectId,
    rules: &Rules,
) -> sqlx::Result<()> {
    let before = load(&mut *db, project).await?.unwrap_or_default();
    sqlx::query("UPDATE projects SET site_rules = $2 WHERE id = $1")
        .bind(project)
        .bind(rules)
        .execute(&mut *db)
        .await?;

    if let Some(entry) = by.changed_rules(project, AppKind::Site, &before, rules) {
        entry.write(db).await?;
    }
    Ok(())
}

impl Actor {
    /// Returns the audit trail's entry for a change of an app's rules, or `None` if every
    /// collection keeps the rule that it had.
    pub fn changed_rules(
        &self,
        project: &ProjectId,
        app: AppKind,
        before: &Rules,
        after: &Rules,
    ) -> Option<NewAuditEntry> {
        let mut changes = serde_json::Map::new();
        for name in before.0.keys().chain(after.0.keys()) {
            let from = before.rule_for(name);
            let to = after.rule_for(name);
            if from != to {
                changes.insert(name.to_string(), json!({"from": from, "to": to}));
            }
        }
        if changes.is_empty() {
            return None;
        }

        let entry = self.did(AuditAction::RulesChanged, project);
        Some(entry.with(json!({"app": app, "collections": changes})))
    }
}
