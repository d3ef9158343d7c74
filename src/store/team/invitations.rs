//! Invitations and password resets, and the two ways to accept one: by its link, or with GitHub.

use sqlx::{AnyConnection, FromRow};

use super::revocation;
use super::sessions::replace_password;
use crate::protocol::ids::{Digest, InvitationId, UserId, now_millis};
use crate::protocol::team::Invitation;
use crate::store::db::AFTER_EVERY_ID;
use crate::store::db::columns::Flag;
use crate::store::{Actor, Store, StoreError, User};

#[derive(FromRow)]
struct InvitationRow {
    id: InvitationId,
    email: String,
    #[sqlx(try_from = "Flag")]
    admin: bool,
    #[sqlx(try_from = "Flag")]
    reset: bool,
    expires_at: i64,
}

impl From<InvitationRow> for Invitation {
    fn from(row: InvitationRow) -> Self {
        Self {
            id: row.id,
            email: row.email,
            admin: row.admin,
            reset: row.reset,
            expires_at: row.expires_at,
            url: None,
        }
    }
}

impl Store {
    /// Stores an invitation under the hash of its secret, in place of any earlier one for the same
    /// address. A password reset also locks the account until its link is used.
    pub async fn add_invitation(
        &self,
        by: &Actor,
        invitation: &Invitation,
        hash: &Digest,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        sqlx::query("DELETE FROM invitations WHERE email = $1 OR expires_at <= $2")
            .bind(&invitation.email)
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;

        sqlx::query(
            "INSERT INTO invitations (id, hash, email, admin, reset, made_by, expires_at, made_with)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(&invitation.id)
        .bind(hash)
        .bind(&invitation.email)
        .bind(Flag(invitation.admin))
        .bind(Flag(invitation.reset))
        .bind(&by.user)
        .bind(invitation.expires_at)
        .bind(&by.token)
        .execute(&mut *transaction)
        .await?;

        if invitation.reset {
            lock_account(&mut transaction, &invitation.email).await?;
        }

        Ok(transaction.commit().await?)
    }

    /// Lists the invitations that can still be used, newest first.
    pub async fn invitations(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Invitation>, StoreError> {
        let rows: Vec<InvitationRow> = sqlx::query_as(
            "SELECT * FROM invitations WHERE expires_at > $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        )
        .bind(now_millis())
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// Returns the invitation whose secret has this hash, if it can still be used.
    pub async fn invitation(&self, hash: &Digest) -> Result<Option<Invitation>, StoreError> {
        let row: Option<InvitationRow> =
            sqlx::query_as("SELECT * FROM invitations WHERE hash = $1 AND expires_at > $2")
                .bind(hash)
                .bind(now_millis())
                .fetch_optional(&self.readers)
                .await?;
        Ok(row.map(Into::into))
    }

    /// Deletes an invitation. Returns false if there is no such invitation.
    pub async fn revoke_invitation(&self, id: &InvitationId) -> Result<bool, StoreError> {
        let deleted = sqlx::query("DELETE FROM invitations WHERE id = $1")
            .bind(id)
            .execute(&self.writer)
            .await?;
        Ok(deleted.rows_affected() > 0)
    }

    /// Uses up an invitation or a password reset, sets the password, and returns the user.
    ///
    /// An invitation gives no way into an account that has been created since it was made.
    pub async fn accept_invitation(
        &self,
        hash: &Digest,
        password_hash: &str,
    ) -> Result<Option<User>, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let mut deleted: Vec<InvitationRow> = sqlx::query_as(
            "DELETE FROM invitations WHERE hash = $1 AND expires_at > $2 RETURNING *",
        )
        .bind(hash)
        .bind(now_millis())
        .fetch_all(&mut *transaction)
        .await?;
        let Some(invitation) = deleted.pop() else {
            return Ok(None);
        };

        if !invitation.reset && !add_invited_user(&mut transaction, &invitation).await? {
            return Ok(None);
        }
        replace_password(&mut transaction, &invitation.email, Some(password_hash)).await?;

        let user = sqlx::query_as("SELECT * FROM users WHERE email = $1 AND disabled = 0")
            .bind(&invitation.email)
            .fetch_optional(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(user)
    }

    /// Returns the user that a GitHub account is linked to.
    ///
    /// The first time, it is linked to the member or the invited person who has one of its verified
    /// addresses. From then on only its id counts, since addresses change hands.
    pub async fn user_of_github(
        &self,
        github_id: &str,
        verified_emails: &[String],
    ) -> Result<Option<User>, StoreError> {
        let mut transaction = self.begin_exclusive().await?;

        for email in verified_emails {
            let linked_user = sqlx::query("SELECT id FROM users WHERE github_id = $1")
                .bind(github_id)
                .fetch_optional(&mut *transaction)
                .await?;
            if linked_user.is_some() {
                break;
            }
            link_github(&mut transaction, github_id, email).await?;
        }

        let user = sqlx::query_as("SELECT * FROM users WHERE github_id = $1 AND disabled = 0")
            .bind(github_id)
            .fetch_optional(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(user)
    }
}

/// Deletes every way into an account, and every link that was made from it.
async fn lock_account(db: &mut AnyConnection, email: &str) -> sqlx::Result<()> {
    replace_password(db, email, None).await?;

    for sql in [
        "DELETE FROM api_tokens WHERE user_id = (SELECT id FROM users WHERE email = $1)",
        "DELETE FROM git_credentials WHERE user_id = (SELECT id FROM users WHERE email = $1)",
        "DELETE FROM shares WHERE made_by = (SELECT id FROM users WHERE email = $1)",
        "DELETE FROM invitations WHERE made_by = (SELECT id FROM users WHERE email = $1)",
        "UPDATE users SET github_id = NULL WHERE email = $1",
    ] {
        sqlx::query(sql).bind(email).execute(&mut *db).await?;
    }

    revocation::rotate_addresses_known_to(db, email).await
}

/// Links a GitHub account to the member who has this address. If the address only has an
/// invitation, that is accepted first.
async fn link_github(db: &mut AnyConnection, github_id: &str, email: &str) -> sqlx::Result<()> {
    let mut deleted: Vec<InvitationRow> = sqlx::query_as(
        "DELETE FROM invitations WHERE email = $1 AND reset = 0 AND expires_at > $2 RETURNING *",
    )
    .bind(email)
    .bind(now_millis())
    .fetch_all(&mut *db)
    .await?;
    if let Some(invitation) = deleted.pop() {
        add_invited_user(db, &invitation).await?;
    }

    sqlx::query(
        "UPDATE users SET github_id = $1 WHERE email = $2 AND github_id IS NULL AND disabled = 0",
    )
    .bind(github_id)
    .bind(email)
    .execute(db)
    .await?;
    Ok(())
}

/// Creates the user whom an invitation is for. Returns false if a user already has the address.
async fn add_invited_user(
    db: &mut AnyConnection,
    invitation: &InvitationRow,
) -> sqlx::Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO users (id, email, admin, created_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT DO NOTHING",
    )
    .bind(UserId::generate())
    .bind(&invitation.email)
    .bind(Flag(invitation.admin))
    .bind(now_millis())
    .execute(db)
    .await?;

    Ok(inserted.rows_affected() > 0)
}
