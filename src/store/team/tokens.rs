//! The hashes of API tokens.

use sqlx::Row;

use super::revocation;
use super::users::user_row;
use crate::protocol::ids::{Digest, TokenId, UserId, now_millis};
use crate::protocol::team::{ApiToken, TokenScope};
use crate::store::{AFTER_EVERY_ID, Actor, Store, StoreError, User, from_word, id, word};

impl Store {
    /// Gives the user a token, making the user first if need be. An administrator is never demoted by this.
    /// False, with nothing changed, for a disabled user.
    pub async fn add_user_token(
        &self,
        email: &str,
        admin: bool,
        token: &Digest,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query(
            "INSERT INTO users (id, email, admin, created_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (email) DO UPDATE SET admin = users.admin | excluded.admin WHERE users.disabled = 0",
        );
        let query = query
            .bind(UserId::generate().as_str())
            .bind(email)
            .bind(i64::from(admin))
            .bind(now_millis());
        query.execute(&mut *transaction).await?;
        let query = sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, created_at)
             SELECT $1, id, $2, $3 FROM users WHERE email = $4 AND disabled = 0",
        );
        let query = query
            .bind(TokenId::generate().as_str())
            .bind(token.as_str())
            .bind(now_millis())
            .bind(email);
        let added = query.execute(&mut *transaction).await?.rows_affected() > 0;
        transaction.commit().await?;

        Ok(added)
    }

    pub async fn add_token(
        &self,
        by: &Actor,
        token: &ApiToken,
        hash: &Digest,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, name, scope, created_at, made_with) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let query = query
            .bind(token.id.as_str())
            .bind(by.user.as_str())
            .bind(hash.as_str())
            .bind(token.name.as_str());
        query
            .bind(word(token.scope))
            .bind(token.created_at)
            .bind(by.made_with())
            .execute(&self.writer)
            .await?;

        Ok(())
    }

    pub async fn user_of_token(
        &self,
        token: &Digest,
    ) -> Result<Option<(User, TokenScope)>, StoreError> {
        let query = sqlx::query(
            "SELECT users.*, scope FROM api_tokens JOIN users ON users.id = user_id WHERE hash = $1 AND disabled = 0",
        );
        let Some(row) = query
            .bind(token.as_str())
            .fetch_optional(&self.readers)
            .await?
        else {
            return Ok(None);
        };

        Ok(Some((user_row(&row)?, from_word(&row, "scope")?)))
    }

    /// Newest first.
    pub async fn tokens(
        &self,
        user: &UserId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ApiToken>, StoreError> {
        let query = sqlx::query(
            "SELECT tokens.*, (SELECT id FROM api_tokens WHERE hash = tokens.made_with) AS maker
             FROM api_tokens AS tokens WHERE user_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        );
        let query = query
            .bind(user.as_str())
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(limit as i64);
        let token = |row| {
            Ok(ApiToken {
                id: id(&row, "id")?,
                name: row.try_get("name")?,
                scope: from_word(&row, "scope")?,
                created_at: row.try_get("created_at")?,
                made_with: row.try_get::<Option<String>, _>("maker")?.map(Into::into),
                token: None,
            })
        };

        query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(token)
            .collect()
    }

    /// Deletes a token, with the tokens, share links and invitations that were made with it. False if the user has no such token.
    pub async fn revoke_token(&self, user: &UserId, token: &TokenId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let query =
            sqlx::query("DELETE FROM api_tokens WHERE user_id = $1 AND id = $2 RETURNING scope");
        let Some(row) = query
            .bind(user.as_str())
            .bind(token.as_str())
            .fetch_all(&mut *transaction)
            .await?
            .pop()
        else {
            return Ok(false);
        };

        // A token that is limited to mirroring could read no project.
        if from_word::<TokenScope>(&row, "scope")? == TokenScope::All {
            revocation::change_addresses_known_to(&mut transaction, user.as_str()).await?;
        }

        transaction.commit().await?;
        Ok(true)
    }
}
