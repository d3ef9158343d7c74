//! Passwords, sessions, and the setup that creates the first administrator.

use sqlx::{AnyConnection, FromRow};

use super::revocation;
use crate::protocol::ids::{Digest, UserId, now_millis};
use crate::store::{Store, StoreError, User};

#[derive(FromRow)]
struct UserWithPassword {
    #[sqlx(flatten)]
    user: User,
    password_hash: String,
}

impl Store {
    /// Returns whether the setup link still works.
    pub async fn needs_setup(&self) -> Result<bool, StoreError> {
        let milestone = sqlx::query("SELECT at FROM milestones WHERE name = 'setup'")
            .fetch_optional(&self.readers)
            .await?;
        Ok(milestone.is_none())
    }

    /// Creates the first administrator. Returns false if the setup has been done before.
    ///
    /// Unless a user already has `email`, the user with `local_email` takes that address, and so
    /// keeps their projects.
    pub async fn set_up(
        &self,
        email: &str,
        password_hash: &str,
        local_email: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let milestone = sqlx::query(
            "INSERT INTO milestones (name, at) VALUES ('setup', $1) ON CONFLICT DO NOTHING",
        )
        .bind(now_millis())
        .execute(&mut *transaction)
        .await?;
        if milestone.rows_affected() == 0 {
            return Ok(false);
        }

        sqlx::query(
            "UPDATE users SET email = $1
             WHERE email = $2 AND NOT EXISTS (SELECT 1 FROM users WHERE email = $1)",
        )
        .bind(email)
        .bind(local_email)
        .execute(&mut *transaction)
        .await?;

        sqlx::query(
            "INSERT INTO users (id, email, admin, password_hash, created_at)
             VALUES ($1, $2, 1, $3, $4)
             ON CONFLICT (email)
             DO UPDATE SET admin = 1, disabled = 0, password_hash = excluded.password_hash",
        )
        .bind(UserId::generate())
        .bind(email)
        .bind(password_hash)
        .bind(now_millis())
        .execute(&mut *transaction)
        .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Returns the email address of the oldest administrator who can sign in.
    pub async fn first_administrator(&self) -> Result<Option<String>, StoreError> {
        let email = sqlx::query_scalar(
            "SELECT email FROM users
             WHERE admin = 1 AND disabled = 0
               AND (password_hash IS NOT NULL OR github_id IS NOT NULL)
             ORDER BY id LIMIT 1",
        )
        .fetch_optional(&self.readers)
        .await?;
        Ok(email)
    }

    /// Sets a user's password. This ends their sessions, and any link that would set another
    /// password. Returns false if there is no such user.
    pub async fn set_password(&self, email: &str, password_hash: &str) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let user_exists = replace_password(&mut transaction, email, Some(password_hash)).await?;
        sqlx::query("DELETE FROM invitations WHERE email = $1")
            .bind(email)
            .execute(&mut *transaction)
            .await?;

        if user_exists {
            revocation::rotate_addresses_known_to(&mut transaction, email).await?;
        }

        transaction.commit().await?;
        Ok(user_exists)
    }

    /// Returns a user and the hash of their password, if they have one and are not disabled.
    pub async fn password_of(&self, email: &str) -> Result<Option<(User, String)>, StoreError> {
        let row: Option<UserWithPassword> = sqlx::query_as(
            "SELECT * FROM users WHERE email = $1 AND password_hash IS NOT NULL AND disabled = 0",
        )
        .bind(email)
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|row| (row.user, row.password_hash)))
    }

    /// Stores a session under the hash of its cookie, and deletes the user's expired sessions.
    pub async fn add_session(
        &self,
        user: &UserId,
        hash: &Digest,
        expires_at: i64,
    ) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM sessions WHERE user_id = $1 AND expires_at <= $2")
            .bind(user)
            .bind(now_millis())
            .execute(&self.writer)
            .await?;
        sqlx::query("INSERT INTO sessions (hash, user_id, expires_at) VALUES ($1, $2, $3)")
            .bind(hash)
            .bind(user)
            .bind(expires_at)
            .execute(&self.writer)
            .await?;

        // Once an administrator has signed in, however they were created, the setup link is dead.
        sqlx::query(
            "INSERT INTO milestones (name, at)
             SELECT 'setup', $2 FROM users WHERE id = $1 AND admin = 1
             ON CONFLICT DO NOTHING",
        )
        .bind(user)
        .bind(now_millis())
        .execute(&self.writer)
        .await?;
        Ok(())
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

    pub async fn end_session(&self, hash: &Digest) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1")
            .bind(hash)
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}

/// Sets or removes a user's password, and ends their sessions. Returns false if there is no such
/// user.
pub async fn replace_password(
    db: &mut AnyConnection,
    email: &str,
    password_hash: Option<&str>,
) -> sqlx::Result<bool> {
    sqlx::query("DELETE FROM sessions WHERE user_id = (SELECT id FROM users WHERE email = $1)")
        .bind(email)
        .execute(&mut *db)
        .await?;

    let updated = sqlx::query("UPDATE users SET password_hash = $2 WHERE email = $1")
        .bind(email)
        .bind(password_hash)
        .execute(db)
        .await?;
    Ok(updated.rows_affected() > 0)
}
