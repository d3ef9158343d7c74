//! Invitations and password resets, and the two ways to accept one: by its link, or with GitHub.

use serde_json::json;
use sqlx::{AnyConnection, FromRow};

use super::passwords::replace_password;
use super::{identities, revocation, users};
use crate::protocol::ids::{Digest, InvitationId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::team::Invitation;
use crate::store::db::AFTER_EVERY_ID;
use crate::store::db::columns::Flag;
use crate::store::{Actor, AuditActor, NewMail, Store, StoreError, User};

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
            mailed: false,
            app: None,
        }
    }
}

impl Store {
    /// Stores an invitation under the hash of its secret, and queues its mail. A password reset
    /// also locks the account until its link is used.
    pub async fn add_invitation(
        &self,
        by: &Actor,
        invitation: &Invitation,
        hash: &Digest,
        mail: Option<&NewMail>,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        insert_invitation(&mut transaction, by, invitation, hash, mail).await?;

        let entry = if invitation.reset {
            lock_account(&mut transaction, by, &invitation.email).await?;
            by.did(AuditAction::MemberPasswordReset, &invitation.email)
        } else {
            by.did(AuditAction::InvitationCreated, &invitation.email)
                .with(json!({"admin": invitation.admin}))
        };
        entry.write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }

    /// Stores and mails a reset link that anyone may have asked for, if its address is a member's
    /// who signs in with a password. The account stays as it is until the link is used.
    pub async fn add_requested_reset(
        &self,
        invitation: &Invitation,
        hash: &Digest,
        mail: &NewMail,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let user: Option<UserId> = sqlx::query_scalar(
            "SELECT id FROM users WHERE email = $1 AND password_hash IS NOT NULL AND disabled = 0",
        )
        .bind(&invitation.email)
        .fetch_optional(&mut *transaction)
        .await?;
        if let Some(user) = &user {
            let by = Actor::without_token(user);
            insert_invitation(&mut transaction, &by, invitation, hash, Some(mail)).await?;
        }

        let entry = AuditActor::Stranger.did(AuditAction::MemberResetRequested, &invitation.email);
        let details = json!({"mailed": user.is_some()});
        entry.with(details).write(&mut *transaction).await?;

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
    pub async fn revoke_invitation(
        &self,
        by: &Actor,
        id: &InvitationId,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let mut deleted: Vec<String> =
            sqlx::query_scalar("DELETE FROM invitations WHERE id = $1 RETURNING email")
                .bind(id)
                .fetch_all(&mut *transaction)
                .await?;
        let Some(email) = deleted.pop() else {
            return Ok(false);
        };

        let entry = by.did(AuditAction::InvitationRevoked, email);
        entry.write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Uses up an invitation or a password reset, sets the password, and returns the user.
    ///
    /// An invitation gives no way into an account that has been created since it was made.
    pub async fn accept_invitation(
        &self,
        hash: &Digest,
        password_hash: &str,
        name: Option<&str>,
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

        let InvitationRow {
            email,
            admin,
            reset,
            ..
        } = invitation;
        let by = AuditActor::Address(email.clone());
        if !reset && !users::insert_user(&mut transaction, &by, &email, admin).await? {
            return Ok(None);
        }
        replace_password(&mut transaction, &email, Some(password_hash)).await?;

        let mut updated: Vec<User> = sqlx::query_as(
            "UPDATE users SET name = COALESCE($2, name) WHERE email = $1 AND disabled = 0
             RETURNING *",
        )
        .bind(&email)
        .bind(name)
        .fetch_all(&mut *transaction)
        .await?;
        let user = updated.pop();

        if let Some(user) = &user
            && reset
        {
            revocation::rotate_addresses_known_to(&mut transaction, &email).await?;
            let by = Actor::without_token(&user.id);
            let entry = by.did(AuditAction::MemberPasswordChanged, &email);
            entry.write(&mut *transaction).await?;
        }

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

/// Stores an invitation in place of any earlier one for the same address, and queues its mail.
async fn insert_invitation(
    db: &mut AnyConnection,
    by: &Actor,
    invitation: &Invitation,
    hash: &Digest,
    mail: Option<&NewMail>,
) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM invitations WHERE email = $1 OR expires_at <= $2")
        .bind(&invitation.email)
        .bind(now_millis())
        .execute(&mut *db)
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
    .execute(&mut *db)
    .await?;

    if let Some(mail) = mail {
        mail.queue(db).await?;
    }
    Ok(())
}

/// Deletes every way into an account, and every link that was made from it.
async fn lock_account(db: &mut AnyConnection, by: &Actor, email: &str) -> sqlx::Result<()> {
    replace_password(db, email, None).await?;
    revocation::rotate_addresses_known_to(db, email).await?;

    let user: UserId = sqlx::query_scalar("SELECT id FROM users WHERE email = $1")
        .bind(email)
        .fetch_one(&mut *db)
        .await?;
    for sql in [
        "DELETE FROM api_tokens WHERE user_id = $1",
        "DELETE FROM git_credentials WHERE user_id = $1",
        "DELETE FROM shares WHERE made_by = $1",
        "DELETE FROM invitations WHERE made_by = $1",
        "DELETE FROM guest_links WHERE made_by = $1",
        "DELETE FROM identities WHERE user_id = $1",
        "UPDATE users SET github_id = NULL WHERE id = $1",
    ] {
        sqlx::query(sql).bind(&user).execute(&mut *db).await?;
    }

    identities::withdraw_rights(db, &AuditActor::Member(by.clone()), &user).await
}

/// Deletes the unused invitations and reset links of someone who is no longer an administrator.
pub async fn delete_invitations_by(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM invitations WHERE made_by = $1")
        .bind(user)
        .execute(db)
        .await?;
    Ok(())
}

/// Uses up the invitation to an address that has been proved elsewhere. Returns whether it was for
/// an administrator, or `None` if there is none.
pub async fn take_invitation(db: &mut AnyConnection, email: &str) -> sqlx::Result<Option<bool>> {
    let mut deleted: Vec<Flag> = sqlx::query_scalar(
        "DELETE FROM invitations WHERE email = $1 AND reset = 0 AND expires_at > $2
         RETURNING admin",
    )
    .bind(email)
    .bind(now_millis())
    .fetch_all(db)
    .await?;
    Ok(deleted.pop().map(bool::from))
}

/// Links a GitHub account to the member who has this address. If the address only has an
/// invitation, that is accepted first.
///
/// A member who uses single sign-on is not linked, since GitHub would still let them in after the
/// identity provider has stopped doing so.
async fn link_github(db: &mut AnyConnection, github_id: &str, email: &str) -> sqlx::Result<()> {
    let by = AuditActor::Address(email.to_owned());
    if let Some(admin) = take_invitation(db, email).await? {
        users::insert_user(db, &by, email, admin).await?;
    }

    let linked = sqlx::query(
        "UPDATE users SET github_id = $1
         WHERE email = $2 AND github_id IS NULL AND disabled = 0
           AND id NOT IN (SELECT user_id FROM identities)",
    )
    .bind(github_id)
    .bind(email)
    .execute(&mut *db)
    .await?;

    if linked.rows_affected() > 0 {
        let entry = by.did(AuditAction::MemberLinked, email);
        entry.with(json!({"github": github_id})).write(db).await?;
    }
    Ok(())
}
