//! What a data set remembers whatever the version that is shown says: a site's rules, and renames.

use serde_json::json;
use sqlx::{AnyConnection, AnyExecutor, FromRow};

use crate::protocol::data::{AccessRules, DataSet, Renames};
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::AppKind;
use crate::store::{Actor, NewAuditEntry, Store, StoreError};

/// What decides the rules in force for a data set, read at one moment.
#[derive(Default, FromRow)]
pub struct DataSetRow {
    /// The manifest of the version that is shown, if one is.
    pub shown_tree: Option<Digest>,
    /// The rules that the project's site remembers. They are `None` if it was never published, or
    /// has not moved since schema 12.
    pub site_rules: Option<AccessRules>,
    pub renames: Renames,
}

impl Store {
    pub async fn data_set(&self, set: &DataSet) -> Result<DataSetRow, StoreError> {
        let row = sqlx::query_as(
            "SELECT versions.tree AS shown_tree, site_rules,
                    CASE WHEN $2 = 'site' THEN site_renames ELSE preview_renames END AS renames
             FROM projects
             LEFT JOIN builds
               ON builds.id = CASE WHEN $2 = 'site' THEN site_build_id ELSE preview_build_id END
             LEFT JOIN versions ON versions.project_id = projects.id AND number = builds.version
             WHERE projects.id = $1",
        )
        .bind(&set.project)
        .bind(set.app)
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.unwrap_or_default())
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

pub async fn load(
    db: impl AnyExecutor<'_>,
    project: &ProjectId,
) -> sqlx::Result<Option<AccessRules>> {
    sqlx::query_scalar("SELECT site_rules FROM projects WHERE id = $1 AND site_rules IS NOT NULL")
        .bind(project)
        .fetch_optional(db)
        .await
}

pub async fn save(
    db: &mut AnyConnection,
    by: &Actor,
    project: &ProjectId,
    rules: &AccessRules,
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

/// Stores the renames that a data set has seen.
pub async fn save_renames(
    db: &mut AnyConnection,
    set: &DataSet,
    renames: &Renames,
) -> sqlx::Result<()> {
    let sql = match set.app {
        AppKind::Preview => "UPDATE projects SET preview_renames = $2 WHERE id = $1",
        AppKind::Site => "UPDATE projects SET site_renames = $2 WHERE id = $1",
    };
    sqlx::query(sql)
        .bind(&set.project)
        .bind(renames)
        .execute(db)
        .await?;
    Ok(())
}

impl Actor {
    /// Returns the audit trail's entry for a change of an app's rules, or `None` if every
    /// collection keeps the rule that it had.
    pub fn changed_rules(
        &self,
        project: &ProjectId,
        app: AppKind,
        before: &AccessRules,
        after: &AccessRules,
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
