//! Users' credentials for git servers, which are stored sealed.

use serde_json::json;
use std::time::Duration;

use sqlx::FromRow;

use crate::protocol::ids::{KeyId, UserId};
use crate::protocol::operations::AuditAction;
use crate::store::db::millis;
use crate::store::{Actor, AuditActor, Store, StoreError};

/// A user's credential for one git server.
#[derive(FromRow)]
pub struct GitCredentialRow {
    pub id: KeyId,
    #[sqlx(rename = "user_id")]
    pub user: UserId,
    pub origin: String,
    pub username: String,
    pub sealed_key: String,
    /// What renews the token, if that expires.
    pub sealed_refresh_token: Option<String>,
    pub expires_at: Option<i64>,
    pub saved_at: i64,
}

impl GitCredentialRow {
    /// Returns the text that the token is sealed to, so that it opens only for its owner and
    /// server.
    pub fn binding(&self) -> String {
        format!("git {} {}", self.user, self.origin)
    }

    /// Returns the text that the refresh token is sealed to.
    pub fn refresh_binding(&self) -> String {
        format!("git refresh {} {}", self.user, self.origin)
    }
}

impl Store {
    /// Stores a credential, in place of any that the user had for the same server.
    pub async fn save_git_credential(
        &self,
        by: &Actor,
        credential: &GitCredentialRow,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO git_credentials
                 (id, user_id, origin, username, sealed_key, saved_at, sealed_refresh_token,
                  expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (user_id, origin) DO UPDATE
             SET id = excluded.id, username = excluded.username, sealed_key = excluded.sealed_key,
                 saved_at = excluded.saved_at, sealed_refresh_token = excluded.sealed_refresh_token,
                 expires_at = excluded.expires_at, locked_until = 0",
        )
        .bind(&credential.id)
        .bind(&credential.user)
        .bind(&credential.origin)
        .bind(&credential.username)
        .bind(&credential.sealed_key)
        .bind(credential.saved_at)
        .bind(&credential.sealed_refresh_token)
        .bind(credential.expires_at)
        .execute(&mut *transaction)
        .await?;

        let entry = by.did(AuditAction::KeySaved, &credential.user);
        entry
            .with(json!({"git": credential.origin}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Takes the lock for renewing a credential, for `duration` at most. Returns false if another
    /// holds it, or if the credential has been renewed, replaced or deleted since it was read.
    pub async fn lock_git_credential(
        &self,
        credential: &GitCredentialRow,
        duration: Duration,
    ) -> Result<bool, StoreError> {
        let now = self.now(&self.readers).await?;
        let locked = sqlx::query(
            "UPDATE git_credentials SET locked_until = $4
             WHERE id = $1 AND expires_at = $2 AND locked_until <= $3",
        )
        .bind(&credential.id)
        .bind(credential.expires_at)
        .bind(now)
        .bind(now + millis(duration))
        .execute(&self.writer)
        .await?;
        Ok(locked.rows_affected() > 0)
    }

    /// Stores a credential's new tokens, and releases its lock. One that has been replaced or
    /// deleted meanwhile stays so.
    pub async fn renew_git_credential(
        &self,
        credential: &GitCredentialRow,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "UPDATE git_credentials
             SET sealed_key = $2, sealed_refresh_token = $3, expires_at = $4, locked_until = 0
             WHERE id = $1",
        )
        .bind(&credential.id)
        .bind(&credential.sealed_key)
        .bind(&credential.sealed_refresh_token)
        .bind(credential.expires_at)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Releases the lock of a credential that could not be renewed.
    pub async fn unlock_git_credential(&self, id: &KeyId) -> Result<(), StoreError> {
        sqlx::query("UPDATE git_credentials SET locked_until = 0 WHERE id = $1")
            .bind(id)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Lists one user's credentials, or everybody's, newest first.
    pub async fn git_credentials(
        &self,
        user: Option<&UserId>,
    ) -> Result<Vec<GitCredentialRow>, StoreError> {
        let query = match user {
            Some(user) => {
                sqlx::query_as("SELECT * FROM git_credentials WHERE user_id = $1 ORDER BY id DESC")
                    .bind(user)
            }
            None => sqlx::query_as("SELECT * FROM git_credentials ORDER BY id DESC"),
        };
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Deletes a user's credential. Returns false if they have no such credential.
    pub async fn delete_git_credential(
        &self,
        by: &AuditActor,
        user: &UserId,
        id: &KeyId,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let mut deleted: Vec<String> = sqlx::query_scalar(
            "DELETE FROM git_credentials WHERE user_id = $1 AND id = $2 RETURNING origin",
        )
        .bind(user)
        .bind(id)
        .fetch_all(&mut *transaction)
        .await?;
        let Some(origin) = deleted.pop() else {
            return Ok(false);
        };

        let entry = by.did(AuditAction::KeyRemoved, user);
        entry
            .with(json!({"git": origin}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }
}
