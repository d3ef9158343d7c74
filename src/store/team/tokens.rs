//! API tokens, of which only the hashes are stored.

use serde_json::json;
use sqlx::{AnyConnection, FromRow};

use super::{revocation, users};
use crate::protocol::ids::{Digest, TokenId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::team::{ApiToken, TokenScope};
use crate::store::db::AFTER_EVERY_ID;
use crate::store::{Actor, AuditActor, NewAuditEntry, Store, StoreError, User};

#[derive(FromRow)]
struct TokenRow {
    id: TokenId,
    name: String,
    scope: TokenScope,
    created_at: i64,
    expires_at: Option<i64>,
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
    /// Gives a user a token at the operator's word, and creates the user first if needed. It never
    /// demotes an administrator. For a disabled user, it changes nothing and returns false.
    pub async fn add_user_token(
        &self,
        email: &str,
        admin: bool,
        hash: &Digest,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let by = AuditActor::Operator;
        let is_new = users::insert_user(&mut transaction, &by, email, admin).await?;

        if admin && !is_new {
            let promoted = sqlx::query("UPDATE users SET admin = 1 WHERE email = $1 AND admin = 0")
                .bind(email)
                .execute(&mut *transaction)
                .await?;
            if promoted.rows_affected() > 0 {
                let entry = by.did(AuditAction::MemberChanged, email);
                entry
                    .with(json!({"admin": true}))
                    .write(&mut *transaction)
                    .await?;
            }
        }

        let id = TokenId::generate();
        let inserted = sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, created_at)
             SELECT $1, id, $2, $3 FROM users WHERE email = $4 AND disabled = 0",
        )
        .bind(&id)
        .bind(hash)
        .bind(now_millis())
        .bind(email)
        .execute(&mut *transaction)
        .await?;
        if inserted.rows_affected() == 0 {
            return Ok(false);
        }

        let entry = by.did(AuditAction::TokenCreated, email);
        entry
            .with(json!({"token": id}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Stores a token that a member has made for themselves, and returns when it expires. That is
    /// no later than the token that it was made with.
    pub async fn add_token(
        &self,
        by: &Actor,
        token: &ApiToken,
        hash: &Digest,
    ) -> Result<Option<i64>, StoreError> {
        let mut transaction = self.begin().await?;
        let parents_end: Option<i64> = sqlx::query_scalar(
            "SELECT expires_at FROM api_tokens WHERE hash = $1 AND expires_at IS NOT NULL",
        )
        .bind(&by.token)
        .fetch_optional(&mut *transaction)
        .await?;
        let expires_at = token.expires_at.into_iter().chain(parents_end).min();

        sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, name, scope, created_at, made_with,
                                     expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(&token.id)
        .bind(&by.user)
        .bind(hash)
        .bind(&token.name)
        .bind(token.scope)
        .bind(token.created_at)
        .bind(&by.token)
        .bind(expires_at)
        .execute(&mut *transaction)
        .await?;

        let details = json!({
            "token": token.id, "name": token.name, "scope": token.scope, "expiresAt": expires_at,
        });
        let entry = by.did(AuditAction::TokenCreated, &by.user).with(details);
        entry.write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(expires_at)
    }

    /// Returns the user and the scope of a token, unless it has expired or they are disabled.
    pub async fn user_of_token(
        &self,
        hash: &Digest,
    ) -> Result<Option<(User, TokenScope)>, StoreError> {
        let row: Option<UserWithScope> = sqlx::query_as(
            "SELECT users.*, scope FROM api_tokens JOIN users ON users.id = user_id
             WHERE hash = $1 AND disabled = 0 AND (expires_at IS NULL OR expires_at > $2)",
        )
        .bind(hash)
        .bind(now_millis())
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
            expires_at: row.expires_at,
            made_with: row.parent_id,
            token: None,
        });
        Ok(tokens.collect())
    }

    /// Deletes a token, and the tokens, share links and invitations that were made with it. Returns
    /// false if the user has no such token.
    pub async fn revoke_token(&self, by: &Actor, token: &TokenId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let entry = by.did(AuditAction::TokenRevoked, &by.user);
        let found = delete_token(&mut transaction, &by.user, token, entry).await?;

        transaction.commit().await?;
        Ok(found)
    }
}

/// Deletes a user's token with what it made, and writes `entry` if there was such a token.
pub async fn delete_token(
    db: &mut AnyConnection,
    user: &UserId,
    token: &TokenId,
    entry: NewAuditEntry,
) -> sqlx::Result<bool> {
    let mut deleted: Vec<(String, TokenScope)> = sqlx::query_as(
        "DELETE FROM api_tokens WHERE user_id = $1 AND id = $2 RETURNING name, scope",
    )
    .bind(user)
    .bind(token)
    .fetch_all(&mut *db)
    .await?;
    let Some((name, scope)) = deleted.pop() else {
        return Ok(false);
    };

    // A token that is limited to mirroring could not read any preview's address.
    if scope == TokenScope::All {
        revocation::rotate_addresses_known_to(db, user.as_str()).await?;
    }

    entry
        .with(json!({"token": token, "name": name}))
        .write(db)
        .await?;
    Ok(true)
}
