//! Finds what must end when a credential or a right does: signed tokens, active runs, and the
//! secret addresses of previews.

use sqlx::{AnyConnection, AssertSqlSafe};

use crate::protocol::ids::{Digest, GroupId, RunId, now_millis};
use crate::store::people::collaborations_of;
use crate::store::{Store, StoreError};

impl Store {
    /// Returns whether the session or API token with this hash still opens an account.
    pub async fn is_live_credential(&self, hash: &Digest) -> Result<bool, StoreError> {
        let query = sqlx::query(
            "SELECT id FROM users WHERE disabled = 0 AND id IN (
                 SELECT user_id FROM api_tokens
                 WHERE hash = $1 AND (expires_at IS NULL OR expires_at > $2)
                 UNION ALL SELECT user_id FROM sessions WHERE hash = $1 AND expires_at > $2)",
        )
        .bind(hash)
        .bind(now_millis());

        let user = self
            .with_timeout(query.fetch_optional(&self.readers))
            .await?;
        Ok(user.is_some())
    }

    /// Lists the active runs whose starter is disabled, may no longer edit the project, or used an
    /// API token that has since been revoked or has expired.
    pub async fn unauthorized_runs(&self) -> Result<Vec<RunId>, StoreError> {
        let shared = collaborations_of("project_id", "runs.user_id", "$1");
        let sql = format!(
            "SELECT id FROM runs WHERE ended_at IS NULL AND (
                 EXISTS (SELECT 1 FROM users WHERE users.id = runs.user_id AND disabled = 1)
                 OR EXISTS (SELECT 1 FROM projects
                            WHERE projects.id = runs.project_id AND owner_id <> runs.user_id
                              AND projects.visibility <> 'edit'
                              AND projects.id NOT IN ({shared} AND access = 'edit'))
                 OR (runs.made_with IS NOT NULL
                     AND NOT EXISTS (SELECT 1 FROM api_tokens
                                     WHERE hash = runs.made_with
                                       AND (expires_at IS NULL OR expires_at > $1))))"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(now_millis());
        Ok(self.with_timeout(query.fetch_all(&self.readers)).await?)
    }
}

/// Changes the secret preview address of a project, by raising its address epoch.
///
/// `subject` is the id of the project or of one of its runs, whose events name that address.
pub async fn rotate_preview_address(db: &mut AnyConnection, subject: &str) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE projects SET address_epoch = address_epoch + 1
         WHERE id = $1 OR id = (SELECT project_id FROM runs WHERE runs.id = $1)",
    )
    .bind(subject)
    .execute(db)
    .await?;
    Ok(())
}

/// Changes every secret preview address that a member can read. `member` is their id or their email
/// address.
pub async fn rotate_addresses_known_to(db: &mut AnyConnection, member: &str) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE projects SET address_epoch = address_epoch + 1
         WHERE owner_id IN (SELECT id FROM users WHERE $1 IN (id, email))
            OR visibility <> 'private'
            OR id IN (SELECT project_id FROM collaborators, users
                      WHERE $1 IN (users.id, email)
                        AND (grantee = users.id OR grantee IN (
                            SELECT group_id FROM group_members WHERE user_id = users.id)))
            OR id IN (SELECT project_id FROM runs WHERE runs.visibility <> 'private')",
    )
    .bind(member)
    .execute(db)
    .await?;
    Ok(())
}

/// Changes the secret preview address of every project that is shared with a group.
pub async fn rotate_addresses_shared_with(
    db: &mut AnyConnection,
    group: &GroupId,
) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE projects SET address_epoch = address_epoch + 1
         WHERE id IN (SELECT project_id FROM collaborators WHERE grantee = $1)",
    )
    .bind(group)
    .execute(db)
    .await?;
    Ok(())
}
