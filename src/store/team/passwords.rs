//! Members' passwords, and the setup that creates the first administrator.

use sqlx::{AnyConnection, FromRow};

use super::{revocation, users};
use crate::protocol::ids::now_millis;
use crate::protocol::operations::AuditAction;
use crate::store::{AuditActor, Store, StoreError, User};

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

        let holder = sqlx::query("SELECT id FROM users WHERE email = $1")
            .bind(email)
            .fetch_optional(&mut *transaction)
            .await?;
        if holder.is_none() {
            users::move_address(&mut transaction, local_email, email).await?;
        }

        // The setup link is printed on the server's machine, so whoever has it is its operator.
        let by = AuditActor::Operator;
        users::insert_user(&mut transaction, &by, email, true).await?;
        sqlx::query(
            "UPDATE users SET admin = 1, disabled = 0, password_hash = $2 WHERE email = $1",
        )
        .bind(email)
        .bind(password_hash)
        .execute(&mut *transaction)
        .await?;
        let entry = by.did(AuditAction::MemberSetUp, email);
        entry.write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Returns the email address of the oldest administrator who can sign in.
    pub async fn first_administrator(&self) -> Result<Option<String>, StoreError> {
        let email = sqlx::query_scalar(
            "SELECT email FROM users
             WHERE admin = 1 AND disabled = 0
               AND (password_hash IS NOT NULL OR github_id IS NOT NULL
                    OR id IN (SELECT user_id FROM identities))
             ORDER BY id LIMIT 1",
        )
        .fetch_optional(&self.readers)
        .await?;
        Ok(email)
    }

    /// Sets a user's password. This ends their sessions, and any link that would set another
    /// password. Returns false if there is no such user.
    pub async fn set_password(
        &self,
        by: &AuditActor,
        email: &str,
        password_hash: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let user_exists = replace_password(&mut transaction, email, Some(password_hash)).await?;
        sqlx::query("DELETE FROM invitations WHERE email = $1")
            .bind(email)
            .execute(&mut *transaction)
            .await?;

        if user_exists {
            revocation::rotate_addresses_known_to(&mut transaction, email).await?;
            let entry = by.did(AuditAction::MemberPasswordChanged, email);
            entry.write(&mut *transaction).await?;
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
}

/// Sets or removes a user's password, and ends their sessions. Returns false if there is no such
/// user.
pub async fn replace_password(
    db: &mut AnyConnection,
    email: &str,
    password_hash: Option<&str>,
) -> sqlx::Result<bool> {
    // The update comes first, because it waits for a sign-in that is under way.
    let updated = sqlx::query("UPDATE users SET password_hash = $2 WHERE email = $1")
        .bind(email)
        .bind(password_hash)
        .execute(&mut *db)
        .await?;

    sqlx::query("DELETE FROM sessions WHERE user_id = (SELECT id FROM users WHERE email = $1)")
        .bind(email)
        .execute(db)
        .await?;
    Ok(updated.rows_affected() > 0)
}
