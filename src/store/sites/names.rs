//! Sites' names.
//!
//! A name stays reserved for its last owner. The next site under that name would inherit its
//! origin, and with it whatever visitors' browsers have stored for that origin.

use serde_json::json;

use crate::protocol::ids::{ProjectId, UserId};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::ReservedName;
use crate::store::db::contains_pattern;
use crate::store::{Actor, Store, StoreError};

impl Store {
    /// Returns whether a name belongs to a preview or to the site of a project other than `except`,
    /// or is reserved for someone other than `owner`.
    pub async fn is_name_taken(
        &self,
        name: &str,
        owner: &UserId,
        except: Option<&ProjectId>,
    ) -> Result<bool, StoreError> {
        let holder = sqlx::query(
            "SELECT id FROM projects WHERE preview_name = $1 OR (site_name = $1 AND id <> $2)
             UNION ALL SELECT name FROM held_names WHERE name = $1 AND user_id <> $3",
        )
        .bind(name)
        .bind(except.map_or("", ProjectId::as_str))
        .bind(owner)
        .fetch_optional(&self.readers)
        .await?;
        Ok(holder.is_some())
    }

    /// Gives a project's site a name, and reserves the name for the project's owner. Returns false
    /// if the name is taken.
    pub async fn claim_site_name(
        &self,
        by: &Actor,
        project: &ProjectId,
        name: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let before: Option<String> = sqlx::query_scalar(
            "SELECT site_name FROM projects WHERE id = $1 AND site_name IS NOT NULL",
        )
        .bind(project)
        .fetch_optional(&mut *transaction)
        .await?;

        let claimed = sqlx::query(
            "UPDATE projects SET site_name = $2
             WHERE id = $1
               AND NOT EXISTS (SELECT 1 FROM projects
                               WHERE preview_name = $2 OR (site_name = $2 AND id <> $1))
               AND NOT EXISTS (SELECT 1 FROM held_names
                               WHERE held_names.name = $2 AND user_id <> owner_id)",
        )
        .bind(project)
        .bind(name)
        .execute(&mut *transaction)
        .await?;
        if claimed.rows_affected() == 0 {
            return Ok(false);
        }

        sqlx::query(
            "INSERT INTO held_names (name, user_id)
             SELECT site_name, owner_id FROM projects WHERE id = $1
             ON CONFLICT DO NOTHING",
        )
        .bind(project)
        .execute(&mut *transaction)
        .await?;

        if before.as_deref() != Some(name) {
            let entry = by.did(AuditAction::SiteRenamed, project);
            entry
                .with(json!({"from": before, "to": name}))
                .write(&mut *transaction)
                .await?;
        }

        transaction.commit().await?;
        Ok(true)
    }

    /// Lists the reserved names that contain `part` and that no site has now, in alphabetical
    /// order.
    pub async fn reserved_names(
        &self,
        part: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<ReservedName>, StoreError> {
        let rows: Vec<(String, String)> = sqlx::query_as(
            "SELECT held_names.name, email FROM held_names JOIN users ON users.id = user_id
             WHERE held_names.name > $1 AND held_names.name LIKE LOWER($2) ESCAPE '!'
               AND NOT EXISTS (SELECT 1 FROM projects WHERE site_name = held_names.name)
             ORDER BY held_names.name LIMIT $3",
        )
        .bind(after)
        .bind(contains_pattern(part))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let names = rows
            .into_iter()
            .map(|(name, owner)| ReservedName { name, owner });
        Ok(names.collect())
    }

    /// Lets anyone take a reserved name. Returns false if it is not reserved, or if a site has it.
    pub async fn release_name(&self, by: &Actor, name: &str) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let deleted = sqlx::query(
            "DELETE FROM held_names
             WHERE name = $1 AND NOT EXISTS (SELECT 1 FROM projects WHERE site_name = $1)",
        )
        .bind(name)
        .execute(&mut *transaction)
        .await?;

        if deleted.rows_affected() > 0 {
            let entry = by.did(AuditAction::SiteNameReleased, name);
            entry.write(&mut *transaction).await?;
        }

        transaction.commit().await?;
        Ok(deleted.rows_affected() > 0)
    }
}
