//! What must end when a credential or a right does: signed tokens, active runs, and previews' secret addresses.

use sqlx::AnyConnection;

use crate::protocol::ids::{Digest, RunId, now_millis};
use crate::store::{Store, StoreError};

impl Store {
    /// Whether the session or API token with this hash still opens an account.
    pub async fn is_live_credential(&self, hash: &Digest) -> Result<bool, StoreError> {
        let query = sqlx::query(
            "SELECT id FROM users WHERE disabled = 0 AND id IN (
                 SELECT user_id FROM api_tokens WHERE hash = $1
                 UNION ALL SELECT user_id FROM sessions WHERE hash = $1 AND expires_at > $2)",
        );
        let found = query
            .bind(hash.as_str())
            .bind(now_millis())
            .fetch_optional(&self.readers);

        Ok(self.in_time(found).await?.is_some())
    }

    /// The active runs whose starter is disabled, may no longer edit the project, or came with an API token that has been revoked.
    pub async fn runs_without_right(&self) -> Result<Vec<RunId>, StoreError> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT id FROM runs WHERE ended_at IS NULL AND (
                 EXISTS (SELECT 1 FROM users WHERE users.id = runs.user_id AND disabled = 1)
                 OR EXISTS (SELECT 1 FROM projects
                            WHERE projects.id = project_id AND owner_id <> runs.user_id AND projects.visibility <> 'edit')
                 OR (runs.made_with IS NOT NULL AND NOT EXISTS (SELECT 1 FROM api_tokens WHERE hash = runs.made_with)))",
        );
        let runs = self.in_time(query.fetch_all(&self.readers)).await?;

        Ok(runs.into_iter().map(Into::into).collect())
    }
}

/// Raises the address epoch of a project, or of a run's project: a run's events name the preview's address.
pub(crate) async fn change_address_of(db: &mut AnyConnection, subject: &str) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE projects SET address_epoch = address_epoch + 1
         WHERE id = $1 OR id = (SELECT project_id FROM runs WHERE runs.id = $1)",
    );
    query.bind(subject).execute(db).await?;
    Ok(())
}

/// Raises the address epoch of every project whose preview's address a member can read. `member` is their id or email address.
pub(crate) async fn change_addresses_known_to(
    db: &mut AnyConnection,
    member: &str,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE projects SET address_epoch = address_epoch + 1
         WHERE owner_id IN (SELECT id FROM users WHERE $1 IN (id, email)) OR visibility <> 'private'
            OR id IN (SELECT project_id FROM runs WHERE runs.visibility <> 'private')",
    );
    query.bind(member).execute(db).await?;
    Ok(())
}
