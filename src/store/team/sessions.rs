//! Passwords, sessions, and the making of the first administrator.

use sqlx::{AnyConnection, Row};

use super::revocation;
use super::users::user_row;
use crate::protocol::ids::{Digest, UserId, now_millis};
use crate::store::{Store, StoreError, User};

impl Store {
    pub async fn needs_setup(&self) -> Result<bool, StoreError> {
        Ok(
            sqlx::query("SELECT at FROM milestones WHERE name = 'setup'")
                .fetch_optional(&self.readers)
                .await?
                .is_none(),
        )
    }

    /// False if it has been done. Unless `email` is a user's already, the user `heir_of` takes that address, and so keeps their projects.
    pub async fn set_up(
        &self,
        email: &str,
        password_hash: &str,
        heir_of: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query(
            "INSERT INTO milestones (name, at) VALUES ('setup', $1) ON CONFLICT DO NOTHING",
        );
        if query
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            == 0
        {
            return Ok(false);
        }

        let query = sqlx::query(
            "UPDATE users SET email = $1 WHERE email = $2 AND NOT EXISTS (SELECT 1 FROM users WHERE email = $1)",
        );
        query
            .bind(email)
            .bind(heir_of)
            .execute(&mut *transaction)
            .await?;
        let query = sqlx::query(
            "INSERT INTO users (id, email, admin, password_hash, created_at) VALUES ($1, $2, 1, $3, $4)
             ON CONFLICT (email) DO UPDATE SET admin = 1, disabled = 0, password_hash = excluded.password_hash",
        );
        query
            .bind(UserId::generate().as_str())
            .bind(email)
            .bind(password_hash)
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// The address of the oldest administrator who can sign in.
    pub async fn first_administrator(&self) -> Result<Option<String>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT email FROM users WHERE admin = 1 AND disabled = 0 AND (password_hash IS NOT NULL OR github_id IS NOT NULL) ORDER BY id LIMIT 1",
        );
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Ends the user's sessions, and any link that would set another. False if there is no such user.
    pub async fn set_password(&self, email: &str, password_hash: &str) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let found = replace_password(&mut transaction, email, Some(password_hash)).await?;
        let query = sqlx::query("DELETE FROM invitations WHERE email = $1");
        query.bind(email).execute(&mut *transaction).await?;

        if found {
            revocation::change_addresses_known_to(&mut transaction, email).await?;
        }

        transaction.commit().await?;
        Ok(found)
    }

    /// A user who has a password, and its hash.
    pub async fn password_of(&self, email: &str) -> Result<Option<(User, String)>, StoreError> {
        let query = sqlx::query(
            "SELECT * FROM users WHERE email = $1 AND password_hash IS NOT NULL AND disabled = 0",
        )
        .bind(email);
        let Some(row) = query.fetch_optional(&self.readers).await? else {
            return Ok(None);
        };

        Ok(Some((user_row(&row)?, row.try_get("password_hash")?)))
    }

    /// Also drops the user's expired ones. Once an administrator has signed in, however they were made, the set-up link is dead.
    pub async fn add_session(
        &self,
        user: &UserId,
        secret: &Digest,
        expires_at: i64,
    ) -> Result<(), StoreError> {
        let query = sqlx::query("DELETE FROM sessions WHERE user_id = $1 AND expires_at <= $2");
        query
            .bind(user.as_str())
            .bind(now_millis())
            .execute(&self.writer)
            .await?;
        let query =
            sqlx::query("INSERT INTO sessions (hash, user_id, expires_at) VALUES ($1, $2, $3)");
        query
            .bind(secret.as_str())
            .bind(user.as_str())
            .bind(expires_at)
            .execute(&self.writer)
            .await?;

        let query = sqlx::query(
            "INSERT INTO milestones (name, at) SELECT 'setup', $2 FROM users WHERE id = $1 AND admin = 1 ON CONFLICT DO NOTHING",
        );
        query
            .bind(user.as_str())
            .bind(now_millis())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn user_of_session(&self, secret: &Digest) -> Result<Option<User>, StoreError> {
        let query = sqlx::query(
            "SELECT users.* FROM sessions JOIN users ON users.id = user_id WHERE hash = $1 AND expires_at > $2 AND disabled = 0",
        );
        query
            .bind(secret.as_str())
            .bind(now_millis())
            .fetch_optional(&self.readers)
            .await?
            .as_ref()
            .map(user_row)
            .transpose()
    }

    pub async fn end_session(&self, secret: &Digest) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1")
            .bind(secret.as_str())
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}

/// Ends the user's sessions. False if there is no such user.
pub(crate) async fn replace_password(
    db: &mut AnyConnection,
    email: &str,
    hash: Option<&str>,
) -> sqlx::Result<bool> {
    let query =
        sqlx::query("DELETE FROM sessions WHERE user_id = (SELECT id FROM users WHERE email = $1)");
    query.bind(email).execute(&mut *db).await?;
    let query = sqlx::query("UPDATE users SET password_hash = $2 WHERE email = $1");

    Ok(query
        .bind(email)
        .bind(hash.map(str::to_owned))
        .execute(db)
        .await?
        .rows_affected()
        > 0)
}
