//! Guests' accounts and sessions.

use serde_json::json;
use sqlx::{AssertSqlSafe, FromRow};

use crate::protocol::ids::{Digest, ProjectId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::store::db::columns::Flag;
use crate::store::{AuditActor, NewAuditEntry, NewSession, Store, StoreError};

/// The condition under which a row of `guests` opens anything. Once a member has the address, only
/// the member's account counts, so disabling a leaver leaves them no way in as a guest.
pub const IS_NO_MEMBER: &str = "NOT EXISTS (SELECT 1 FROM users WHERE users.email = guests.email)";

/// Someone who has an account for one project's app.
#[derive(Clone, Debug, FromRow)]
pub struct Guest {
    pub id: UserId,
    #[sqlx(rename = "project_id")]
    pub project: ProjectId,
    pub email: String,
    pub name: Option<String>,
    /// Whether they have shown, by using a link, that the address is theirs.
    #[sqlx(try_from = "Flag")]
    pub verified: bool,
}

#[derive(FromRow)]
struct GuestWithPassword {
    #[sqlx(flatten)]
    guest: Guest,
    password_hash: String,
}

impl Guest {
    /// Starts an entry of the audit trail for something that the guest did.
    pub fn did(&self, action: AuditAction) -> NewAuditEntry {
        AuditActor::Address(self.email.clone()).did(action, &self.project)
    }
}

impl Store {
    /// Returns whether a project has any guest, or has invited one.
    pub async fn has_guests(&self, project: &ProjectId) -> Result<bool, StoreError> {
        let guest = sqlx::query(
            "SELECT id FROM guests WHERE project_id = $1
             UNION ALL SELECT id FROM guest_links WHERE project_id = $1
             LIMIT 1",
        )
        .bind(project)
        .fetch_optional(&self.readers)
        .await?;
        Ok(guest.is_some())
    }

    /// Returns a project's guest, and the hash of their password.
    pub async fn guest_password(
        &self,
        project: &ProjectId,
        email: &str,
    ) -> Result<Option<(Guest, String)>, StoreError> {
        let sql =
            format!("SELECT * FROM guests WHERE project_id = $1 AND email = $2 AND {IS_NO_MEMBER}");
        let row: Option<GuestWithPassword> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(project)
            .bind(email)
            .fetch_optional(&self.readers)
            .await?;
        Ok(row.map(|row| (row.guest, row.password_hash)))
    }

    /// Stores a guest who has registered with an address that nobody has verified. Returns false if
    /// the address is a member's or a guest's, or has been invited.
    pub async fn register_guest(
        &self,
        guest: &Guest,
        password_hash: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let inserted = sqlx::query(
            "INSERT INTO guests (id, project_id, email, name, password_hash, verified, created_at)
             SELECT $1, id, $3, $4, $5, 0, $6 FROM projects
             WHERE id = $2 AND sign_up = 1
               AND NOT EXISTS (SELECT 1 FROM users WHERE email = $3)
               AND NOT EXISTS (SELECT 1 FROM invitations WHERE email = $3 AND expires_at > $6)
               AND NOT EXISTS (SELECT 1 FROM app_people WHERE project_id = $2 AND grantee = $3)
             ON CONFLICT DO NOTHING",
        )
        .bind(&guest.id)
        .bind(&guest.project)
        .bind(&guest.email)
        .bind(&guest.name)
        .bind(password_hash)
        .bind(now_millis())
        .execute(&mut *transaction)
        .await?;
        if inserted.rows_affected() == 0 {
            return Ok(false);
        }

        let entry = guest.did(AuditAction::GuestRegistered);
        entry
            .with(json!({"verified": false}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Stores a guest's session, and deletes their expired ones. Returns false if the guest is
    /// gone, or their password has changed since it was checked.
    pub async fn add_guest_session(
        &self,
        guest: &Guest,
        session: &NewSession<'_>,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;

        // This locks the row, so a change of password comes wholly before this or after it.
        let locked = sqlx::query(
            "UPDATE guests SET verified = verified
             WHERE id = $1 AND password_hash = COALESCE($2, password_hash)",
        )
        .bind(&guest.id)
        .bind(session.checked_password)
        .execute(&mut *transaction)
        .await?;
        if locked.rows_affected() == 0 {
            return Ok(false);
        }

        sqlx::query("DELETE FROM guest_sessions WHERE guest_id = $1 AND expires_at <= $2")
            .bind(&guest.id)
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;
        sqlx::query("INSERT INTO guest_sessions (hash, guest_id, expires_at) VALUES ($1, $2, $3)")
            .bind(&session.hash)
            .bind(&guest.id)
            .bind(session.expires_at)
            .execute(&mut *transaction)
            .await?;

        let entry = guest.did(AuditAction::GuestSignedIn);
        let details = json!({"address": session.client.address, "verified": guest.verified});
        entry.with(details).write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Returns the guest whose session has this hash, unless it has expired.
    pub async fn guest_of_session(&self, hash: &Digest) -> Result<Option<Guest>, StoreError> {
        let sql = format!(
            "SELECT guests.* FROM guest_sessions JOIN guests ON guests.id = guest_id
             WHERE hash = $1 AND expires_at > $2 AND {IS_NO_MEMBER}"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(hash)
            .bind(now_millis());
        Ok(query.fetch_optional(&self.readers).await?)
    }
}
