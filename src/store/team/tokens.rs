//! API tokens, of which only the hashes are stored.

use sqlx::FromRow;

use super::revocation;
use crate::protocol::ids::{Digest, TokenId, UserId, now_millis};
use crate::protocol::team::{ApiToken, TokenScope};
use crate::store::db::AFTER_EVERY_ID;
use crate::store::db::columns::Flag;
use crate::store::{Actor, Store, StoreError, User};

#[derive(FromRow)]
struct TokenRow {
    id: TokenId,
    name: String,
    scope: TokenScope,
    created_at: i64,
    /// The token with which this one was made.
    parent_id: Option<TokenId>,
}

#[derive(FromRow)]
struct UserWithScope {
    #[sqlx(flatten)]
    user: User,
    scope: TokenScope,
}

impl Store {
    /// Gives a user a token, and creates the user first if needed. It never demotes an
    /// administrator. For a disabled user, it changes nothing and returns false.
    pub async fn add_user_token(
        &self,
        email: &str,
        admin: bool,
        hash: &Digest,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO users (id, email, admin, created_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (email)
             DO UPDATE SET admin = users.admin | excluded.admin WHERE users.disabled = 0",
        )
        .bind(UserId::generate())
        .bind(email)
        .bind(Flag(admin))
        .bind(now_millis())
        .execute(&mut *transaction)
        .await?;

        let inserted = sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, created_at)
             SELECT $1, id, $2, $3 FROM users WHERE email = $4 AND disabled = 0",
        )
        .bind(TokenId::generate())
        .bind(hash)
        .bind(now_millis())
        .bind(email)
        .execute(&mut *transaction)
        .await?;

        transaction.commit().await?;
        Ok(inserted.rows_affected() > 0)
    }

    /// Stores a token that a member has made for themselves.
    pub async fn add_token(
        &self,
        by: &Actor,
        token: &ApiToken,
        hash: &Digest,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, name, scope, created_at, made_with)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(&token.id)
        .bind(&by.user)
        .bind(hash)
        .bind(&token.name)
        .bind(token.scope)
        .bind(token.created_at)
        .bind(&by.token)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Returns the user and the scope of a token, unless the user is disabled.
    pub async fn user_of_token(
        &self,
        hash: &Digest,
    ) -> Result<Option<(User, TokenScope)>, StoreError> {
        let row: Option<UserWithScope> = sqlx::query_as(
            "SELECT users.*, scope FROM api_tokens JOIN users ON users.id = user_id
             WHERE hash = $1 AND disabled = 0",
        )
        .bind(hash)
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|row| (row.user, row.scope)))
    }

    /// Lists a user's tokens, newest first.
    pub async fn tokens(
        &self,
        user: &UserId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ApiToken>, StoreError> {
        let rows: Vec<TokenRow> = sqlx::query_as(
            "SELECT tokens.*, (SELECT id FROM api_tokens WHERE hash = tokens.made_with) AS parent_id
             FROM api_tokens AS tokens
             WHERE user_id = $1 AND id < $2
             ORDER BY id DESC LIMIT $3",
        )
        .bind(user)
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let tokens = rows.into_iter().map(|row| ApiToken {
            id: row.id,
            name: row.name,
            scope: row.scope,
            created_at: row.created_at,
            made_with: row.parent_id,
            token: None,
        });
        Ok(tokens.collect())
    }

    /// Deletes a token, and the tokens, share links and invitations that were made with it. Returns
    /// false if the user has no such token.
    pub async fn revoke_token(&self, user: &UserId, token: &TokenId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let mut deleted: Vec<TokenScope> = sqlx::query_scalar(
            "DELETE FROM api_tokens WHERE user_id = $1 AND id = $2 RETURNING scope",
        )
        .bind(user)
        .bind(token)
        .fetch_all(&mut *transaction)
        .await?;
        let Some(scope) = deleted.pop() else {
            return Ok(false);
        };

        // A token that is limited to mirroring could not read any preview's address.
        if scope == TokenScope::All {
            revocation::rotate_addresses_known_to(&mut transaction, user.as_str()).await?;
        }

        transaction.commit().await?;
        Ok(true)
    }
}
