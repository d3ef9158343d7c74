//! Deletes the API tokens and the provider's rights that have expired.
//!
//! Every query checks the time itself, so nobody gets in meanwhile. This does the rest of a
//! revocation: it ends what a token made, changes secret addresses, and writes the audit trail.

use sqlx::AssertSqlSafe;

use super::{identities, tokens};
use crate::protocol::ids::{TokenId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::store::{AuditActor, Store, StoreError};

/// Selects the members whose rights from the provider have lapsed. Its parameter is the time.
const LAPSED_MEMBERS: &str = "
    SELECT user_id FROM group_members WHERE expires_at <= $1
    UNION SELECT id FROM users WHERE provider_admin_until BETWEEN 1 AND $1";

impl Store {
    /// Deletes what has expired, and returns whether there was anything.
    pub async fn delete_expired_rights(&self) -> Result<bool, StoreError> {
        let delete = async {
            let had_tokens = self.delete_expired_tokens().await?;
            let had_rights = self.withdraw_lapsed_rights().await?;
            Ok(had_tokens || had_rights)
        };
        self.with_timeout(delete).await
    }

    async fn delete_expired_tokens(&self) -> sqlx::Result<bool> {
        // The newest come first, so that each token is recorded before its parent takes it along.
        let expired: Vec<(UserId, TokenId)> = sqlx::query_as(
            "SELECT user_id, id FROM api_tokens WHERE expires_at <= $1 ORDER BY id DESC",
        )
        .bind(now_millis())
        .fetch_all(&self.readers)
        .await?;

        for (user, token) in &expired {
            let mut transaction = self.begin().await?;
            let entry = AuditActor::Server.did(AuditAction::TokenExpired, user);
            tokens::delete_token(&mut transaction, user, token, entry).await?;
            transaction.commit().await?;
        }
        Ok(!expired.is_empty())
    }

    async fn withdraw_lapsed_rights(&self) -> sqlx::Result<bool> {
        let lapsed: Vec<UserId> = sqlx::query_scalar(LAPSED_MEMBERS)
            .bind(now_millis())
            .fetch_all(&self.readers)
            .await?;

        for user in &lapsed {
            let mut transaction = self.begin_exclusive().await?;

            // They may have signed in since.
            let sql =
                format!("SELECT user_id FROM ({LAPSED_MEMBERS}) AS lapsed WHERE user_id = $2");
            let still_lapsed = sqlx::query(AssertSqlSafe(sql))
                .bind(now_millis())
                .bind(user)
                .fetch_optional(&mut *transaction)
                .await?;
            if still_lapsed.is_some() {
                identities::withdraw_rights(&mut transaction, &AuditActor::Server, user).await?;
            }

            transaction.commit().await?;
        }
        Ok(!lapsed.is_empty())
    }
}
