//! Users' credentials for git servers, which are stored sealed.

use sqlx::FromRow;

use crate::protocol::ids::{KeyId, UserId};
use crate::store::{Store, StoreError};

/// A user's credential for one git server.
#[derive(FromRow)]
pub struct GitCredentialRow {
    pub id: KeyId,
    #[sqlx(rename = "user_id")]
    pub user: UserId,
    pub origin: String,
    pub username: String,
    pub sealed_key: String,
    pub saved_at: i64,
}

impl GitCredentialRow {
    /// Returns the text that the token is sealed to, so that it opens only for its owner and
    /// server.
    pub fn binding(&self) -> String {
        format!("git {} {}", self.user, self.origin)
    }
}

impl Store {
    /// Stores a credential, in place of any that the user had for the same server.
    pub async fn save_git_credential(
        &self,
        credential: &GitCredentialRow,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO git_credentials (id, user_id, origin, username, sealed_key, saved_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (user_id, origin) DO UPDATE
             SET id = excluded.id, username = excluded.username, sealed_key = excluded.sealed_key,
                 saved_at = excluded.saved_at",
        )
        .bind(&credential.id)
        .bind(&credential.user)
        .bind(&credential.origin)
        .bind(&credential.username)
        .bind(&credential.sealed_key)
        .bind(credential.saved_at)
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
        user: &UserId,
        id: &KeyId,
    ) -> Result<bool, StoreError> {
        let deleted = sqlx::query("DELETE FROM git_credentials WHERE user_id = $1 AND id = $2")
            .bind(user)
            .bind(id)
            .execute(&self.writer)
            .await?;
        Ok(deleted.rows_affected() > 0)
    }
}
