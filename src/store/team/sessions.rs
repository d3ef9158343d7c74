//! Members' sessions.

use serde_json::json;
use sqlx::FromRow;

use super::revocation;
use crate::protocol::ids::{Digest, SessionId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::team::{ActiveSession, SignInMethod};
use crate::store::db::AFTER_EVERY_ID;
use crate::store::{Actor, AuditActor, Store, StoreError, User};

/// The browser or program that signs in.
#[derive(Clone, Default)]
pub struct Client {
    pub address: String,
    pub user_agent: Option<String>,
}

/// A member's or a guest's session that is to be stored.
pub struct NewSession<'a> {
    /// The hash of its cookie.
    pub hash: Digest,
    pub method: SignInMethod,
    pub client: &'a Client,
    /// The hash of the password that was checked, which must still be the account's.
    pub checked_password: Option<&'a str>,
    pub expires_at: i64,
}

/// Which of a member's sessions to end.
pub enum SessionChoice<'a> {
    One(&'a SessionId),
    /// All but the one with this hash, if any is given.
    AllExcept(Option<Digest>),
}

#[derive(FromRow)]
struct SessionRow {
    id: SessionId,
    hash: Digest,
    method: Option<SignInMethod>,
    address: Option<String>,
    user_agent: Option<String>,
    created_at: i64,
    expires_at: i64,
}

impl Store {
    /// Stores a session, and deletes the user's expired ones. Returns false if the user has been
    /// disabled, or their password has changed since it was checked.
    pub async fn add_session(
        &self,
        user: &UserId,
        session: &NewSession<'_>,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let now = now_millis();

        // This locks the row, so a change of password comes wholly before this or after it.
        let locked = sqlx::query(
            "UPDATE users SET disabled = 0
             WHERE id = $1 AND disabled = 0 AND ($2 IS NULL OR password_hash = $2)",
        )
        .bind(user)
        .bind(session.checked_password)
        .execute(&mut *transaction)
        .await?;
        if locked.rows_affected() == 0 {
            return Ok(false);
        }

        sqlx::query("DELETE FROM sessions WHERE user_id = $1 AND expires_at <= $2")
            .bind(user)
            .bind(now)
            .execute(&mut *transaction)
            .await?;

        let id = SessionId::generate();
        sqlx::query(
            "INSERT INTO sessions (id, hash, user_id, method, address, user_agent, created_at,
                                   expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(&id)
        .bind(&session.hash)
        .bind(user)
        .bind(session.method)
        .bind(&session.client.address)
        .bind(&session.client.user_agent)
        .bind(now)
        .bind(session.expires_at)
        .execute(&mut *transaction)
        .await?;

        // Once an administrator has signed in, however they were created, the setup link is dead.
        sqlx::query(
            "INSERT INTO milestones (name, at)
             SELECT 'setup', $2 FROM users
             WHERE id = $1 AND (admin = 1 OR provider_admin_until > $2)
             ON CONFLICT DO NOTHING",
        )
        .bind(user)
        .bind(now)
        .execute(&mut *transaction)
        .await?;

        let entry = Actor::without_token(user).did(AuditAction::SessionStarted, user);
        let details =
            json!({"session": id, "method": session.method, "address": session.client.address});
        entry.with(details).write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Returns the user of a session, unless it has expired or they are disabled.
    pub async fn user_of_session(&self, hash: &Digest) -> Result<Option<User>, StoreError> {
        let user = sqlx::query_as(
            "SELECT users.* FROM sessions JOIN users ON users.id = user_id
             WHERE hash = $1 AND expires_at > $2 AND disabled = 0",
        )
        .bind(hash)
        .bind(now_millis())
        .fetch_optional(&self.readers)
        .await?;
        Ok(user)
    }

    /// Lists a user's sessions, newest first. `current` is the hash of the caller's credential.
    pub async fn sessions(
        &self,
        user: &UserId,
        current: Option<&Digest>,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ActiveSession>, StoreError> {
        let rows: Vec<SessionRow> = sqlx::query_as(
            "SELECT * FROM sessions WHERE user_id = $1 AND expires_at > $2 AND id < $3
             ORDER BY id DESC LIMIT $4",
        )
        .bind(user)
        .bind(now_millis())
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let sessions = rows.into_iter().map(|row| ActiveSession {
            id: row.id,
            method: row.method,
            address: row.address,
            user_agent: row.user_agent,
            current: current == Some(&row.hash),
            created_at: row.created_at,
            expires_at: row.expires_at,
        });
        Ok(sessions.collect())
    }

    /// Ends the session whose own browser signs out.
    pub async fn sign_out(&self, hash: &Digest) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let ended: Vec<(SessionId, UserId)> =
            sqlx::query_as("DELETE FROM sessions WHERE hash = $1 RETURNING id, user_id")
                .bind(hash)
                .fetch_all(&mut *transaction)
                .await?;

        for (id, user) in ended {
            let entry = Actor::without_token(&user).did(AuditAction::SessionEnded, &user);
            entry
                .with(json!({"session": id}))
                .write(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Ends every session that did not begin at the identity provider.
    pub async fn end_sessions_without_sso(&self) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let ended: Vec<(SessionId, UserId)> = sqlx::query_as(
            "DELETE FROM sessions WHERE COALESCE(method, '') <> 'sso' RETURNING id, user_id",
        )
        .fetch_all(&mut *transaction)
        .await?;

        for (id, user) in ended {
            let entry = AuditActor::Server.did(AuditAction::SessionEnded, user);
            entry
                .with(json!({"session": id}))
                .write(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Ends sessions that may be in the wrong hands, and returns how many there were.
    pub async fn end_sessions(
        &self,
        by: &Actor,
        user: &UserId,
        choice: SessionChoice<'_>,
    ) -> Result<usize, StoreError> {
        let (only, except) = match choice {
            SessionChoice::One(id) => (Some(id), None),
            SessionChoice::AllExcept(hash) => (None, hash),
        };

        let mut transaction = self.begin().await?;
        let ended: Vec<SessionId> = sqlx::query_scalar(
            "DELETE FROM sessions
             WHERE user_id = $1 AND id = COALESCE($2, id) AND hash <> COALESCE($3, '')
             RETURNING id",
        )
        .bind(user)
        .bind(only)
        .bind(except)
        .fetch_all(&mut *transaction)
        .await?;

        for id in &ended {
            let entry = by.did(AuditAction::SessionEnded, user);
            entry
                .with(json!({"session": id}))
                .write(&mut *transaction)
                .await?;
        }
        if !ended.is_empty() {
            revocation::rotate_addresses_known_to(&mut transaction, user.as_str()).await?;
        }

        transaction.commit().await?;
        Ok(ended.len())
    }
}
