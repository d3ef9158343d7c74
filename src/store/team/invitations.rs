//! Invitations and password resets, and the two ways to take one up: its link, or GitHub.

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::revocation;
use super::users::user_row;
use crate::protocol::ids::{Digest, InvitationId, UserId, now_millis};
use crate::protocol::team::Invitation;
use crate::store::{AFTER_EVERY_ID, Actor, Store, StoreError, User, flag, id};

impl Store {
    /// Replaces an earlier one for the address. A reset also drops every other way into the account, and every
    /// link that was made from it.
    pub async fn add_invitation(
        &self,
        by: &Actor,
        new: &Invitation,
        hash: &Digest,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query("DELETE FROM invitations WHERE email = $1 OR expires_at <= $2");
        query
            .bind(new.email.as_str())
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;
        let query = sqlx::query(
            "INSERT INTO invitations (id, hash, email, admin, reset, made_by, expires_at, made_with)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        );
        let query = query
            .bind(new.id.as_str())
            .bind(hash.as_str())
            .bind(new.email.as_str());
        let query = query
            .bind(i64::from(new.admin))
            .bind(i64::from(new.reset))
            .bind(by.user.as_str());
        query
            .bind(new.expires_at)
            .bind(by.made_with())
            .execute(&mut *transaction)
            .await?;

        if new.reset {
            super::sessions::replace_password(&mut transaction, &new.email, None).await?;
            for sql in [
                "DELETE FROM api_tokens WHERE user_id = (SELECT id FROM users WHERE email = $1)",
                "DELETE FROM git_credentials WHERE user_id = (SELECT id FROM users WHERE email = $1)",
                "DELETE FROM shares WHERE made_by = (SELECT id FROM users WHERE email = $1)",
                "DELETE FROM invitations WHERE made_by = (SELECT id FROM users WHERE email = $1)",
                "UPDATE users SET github_id = NULL WHERE email = $1",
            ] {
                sqlx::query(sql)
                    .bind(new.email.as_str())
                    .execute(&mut *transaction)
                    .await?;
            }

            revocation::change_addresses_known_to(&mut transaction, &new.email).await?;
        }

        Ok(transaction.commit().await?)
    }

    /// Those that can still be used, newest first.
    pub async fn invitations(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Invitation>, StoreError> {
        let query = sqlx::query(
            "SELECT * FROM invitations WHERE expires_at > $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        );
        let query = query
            .bind(now_millis())
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(limit as i64);
        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(invitation_row)
            .collect()
    }

    pub async fn invitation(&self, hash: &Digest) -> Result<Option<Invitation>, StoreError> {
        let query = sqlx::query("SELECT * FROM invitations WHERE hash = $1 AND expires_at > $2");
        let row = query
            .bind(hash.as_str())
            .bind(now_millis())
            .fetch_optional(&self.readers)
            .await?;
        row.as_ref().map(invitation_row).transpose()
    }

    pub async fn revoke_invitation(&self, id: &InvitationId) -> Result<bool, StoreError> {
        let query = sqlx::query("DELETE FROM invitations WHERE id = $1").bind(id.as_str());
        Ok(query.execute(&self.writer).await?.rows_affected() > 0)
    }

    /// Uses the link up. An invitation gives no way into an account that was made since.
    pub async fn join(
        &self,
        hash: &Digest,
        password_hash: &str,
    ) -> Result<Option<User>, StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query =
            sqlx::query("DELETE FROM invitations WHERE hash = $1 AND expires_at > $2 RETURNING *");
        let taken = query
            .bind(hash.as_str())
            .bind(now_millis())
            .fetch_all(&mut *transaction)
            .await?
            .pop();
        let Some(invitation) = taken.as_ref().map(invitation_row).transpose()? else {
            return Ok(None);
        };
        if !invitation.reset && !add_user(&mut transaction, &invitation).await? {
            return Ok(None);
        }

        super::sessions::replace_password(&mut transaction, &invitation.email, Some(password_hash))
            .await?;
        let query = sqlx::query("SELECT * FROM users WHERE email = $1 AND disabled = 0")
            .bind(invitation.email);
        let user = query
            .fetch_optional(&mut *transaction)
            .await?
            .as_ref()
            .map(user_row)
            .transpose()?;

        transaction.commit().await?;
        Ok(user)
    }

    /// The user that a GitHub account is tied to. The first time, it is tied to the member or the invited person
    /// who has one of its `verified` addresses. From then on its id counts, since addresses change hands.
    pub async fn user_of_github(
        &self,
        account: &str,
        verified: &[String],
    ) -> Result<Option<User>, StoreError> {
        let mut transaction = self.begin_alone().await?;
        for email in verified {
            let tied = sqlx::query("SELECT id FROM users WHERE github_id = $1").bind(account);
            if tied.fetch_optional(&mut *transaction).await?.is_some() {
                break;
            }

            let query = sqlx::query(
                "DELETE FROM invitations WHERE email = $1 AND reset = 0 AND expires_at > $2 RETURNING *",
            );
            if let Some(row) = query
                .bind(email.as_str())
                .bind(now_millis())
                .fetch_all(&mut *transaction)
                .await?
                .pop()
            {
                add_user(&mut transaction, &invitation_row(&row)?).await?;
            }

            let query = sqlx::query(
                "UPDATE users SET github_id = $1 WHERE email = $2 AND github_id IS NULL AND disabled = 0",
            );
            query
                .bind(account)
                .bind(email.as_str())
                .execute(&mut *transaction)
                .await?;
        }

        let query =
            sqlx::query("SELECT * FROM users WHERE github_id = $1 AND disabled = 0").bind(account);
        let user = query
            .fetch_optional(&mut *transaction)
            .await?
            .as_ref()
            .map(user_row)
            .transpose()?;

        transaction.commit().await?;
        Ok(user)
    }
}

/// False if the address is a user's already.
async fn add_user(db: &mut AnyConnection, invited: &Invitation) -> sqlx::Result<bool> {
    let query = sqlx::query(
        "INSERT INTO users (id, email, admin, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
    );
    let query = query
        .bind(UserId::generate().as_str())
        .bind(invited.email.as_str())
        .bind(i64::from(invited.admin));
    Ok(query.bind(now_millis()).execute(db).await?.rows_affected() > 0)
}

fn invitation_row(row: &AnyRow) -> Result<Invitation, StoreError> {
    Ok(Invitation {
        id: id(row, "id")?,
        email: row.try_get("email")?,
        admin: flag(row, "admin")?,
        reset: flag(row, "reset")?,
        expires_at: row.try_get("expires_at")?,
        url: None,
    })
}
