//! The links at which guests set a password: invitations, resets, and the proof of a new address.
//!
//! All three work alike. Whoever uses one holds its address, and gets that address's account.

use serde_json::json;
use sqlx::{AnyConnection, AnyExecutor, FromRow};

use crate::protocol::ids::{Digest, InvitationId, ProjectId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::store::db::columns::Flag;
use crate::store::{Actor, AuditActor, Guest, NewMail, Store, StoreError};

/// A link that is to be stored.
pub struct NewGuestLink {
    pub hash: Digest,
    pub project: ProjectId,
    pub email: String,
    /// The name that someone who registers has given.
    pub name: Option<String>,
    /// The owner who made it, or `None` if a visitor asked for it to be mailed.
    pub by: Option<Actor>,
    pub expires_at: i64,
    pub mail: Option<NewMail>,
}

/// A link that can still be used.
#[derive(FromRow)]
pub struct GuestLink {
    pub id: InvitationId,
    #[sqlx(rename = "project_id")]
    pub project: ProjectId,
    pub email: String,
    name: Option<String>,
    pub expires_at: i64,
    /// Whether the address has an account already.
    #[sqlx(try_from = "Flag")]
    pub has_account: bool,
    /// Whether the owner has added the address to the app's people.
    #[sqlx(try_from = "Flag")]
    is_invited: bool,
}

impl NewGuestLink {
    /// Stores the link and queues its mail. It replaces only a link from the same maker, so that a
    /// stranger cannot spoil the owner's invitation.
    pub(super) async fn insert(&self, db: &mut AnyConnection) -> sqlx::Result<()> {
        let by = self.by.as_ref();
        sqlx::query(
            "INSERT INTO guest_links (id, hash, project_id, email, name, made_by, made_with,
                                      expires_at)
             SELECT $1, $2, id, $4, $5, $6, $7, $8 FROM projects WHERE id = $3
             ON CONFLICT (project_id, email, made_by)
             DO UPDATE SET id = $1, hash = $2, name = $5, made_with = $7, expires_at = $8",
        )
        .bind(InvitationId::generate())
        .bind(&self.hash)
        .bind(&self.project)
        .bind(&self.email)
        .bind(&self.name)
        .bind(by.map_or("", |owner| owner.user.as_str()))
        .bind(by.and_then(|owner| owner.token.as_ref()))
        .bind(self.expires_at)
        .execute(&mut *db)
        .await?;

        if let Some(mail) = &self.mail {
            mail.queue(&mut *db).await?;
        }

        let entry = match by {
            Some(owner) => owner.did(AuditAction::GuestInvited, &self.project),
            None => AuditActor::Stranger.did(AuditAction::GuestLinkRequested, &self.project),
        };
        entry.with(json!({"who": self.email})).write(db).await
    }
}

impl Store {
    pub async fn add_guest_link(&self, link: &NewGuestLink) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        link.insert(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Returns whether an address has an invitation to a project that can still be used.
    pub async fn has_guest_invitation(
        &self,
        project: &ProjectId,
        email: &str,
    ) -> Result<bool, StoreError> {
        let link = sqlx::query(
            "SELECT id FROM guest_links
             WHERE project_id = $1 AND email = $2 AND made_by <> '' AND expires_at > $3 LIMIT 1",
        )
        .bind(project)
        .bind(email)
        .bind(now_millis())
        .fetch_optional(&self.readers)
        .await?;
        Ok(link.is_some())
    }

    /// Returns the link whose secret has this hash, if it can still be used.
    pub async fn guest_link(&self, hash: &Digest) -> Result<Option<GuestLink>, StoreError> {
        Ok(find_link(&self.readers, hash).await?)
    }

    /// Uses up a link, and returns its guest. Their account is created if there is none. Otherwise
    /// its sessions end, since whoever registered the address may not have been its holder.
    pub async fn accept_guest_link(
        &self,
        hash: &Digest,
        password_hash: &str,
        name: Option<&str>,
    ) -> Result<Option<Guest>, StoreError> {
        let mut transaction = self.begin().await?;
        let Some(link) = find_link(&mut *transaction, hash).await? else {
            return Ok(None);
        };

        let used: Vec<Digest> = sqlx::query_scalar(
            "DELETE FROM guest_links WHERE project_id = $1 AND email = $2 RETURNING hash",
        )
        .bind(&link.project)
        .bind(&link.email)
        .fetch_all(&mut *transaction)
        .await?;
        // Another request may have used it meanwhile.
        if !used.contains(hash) {
            return Ok(None);
        }

        let mut saved: Vec<Guest> = sqlx::query_as(
            "INSERT INTO guests (id, project_id, email, name, password_hash, verified, created_at)
             VALUES ($1, $2, $3, $4, $5, 1, $6)
             ON CONFLICT (project_id, email)
             DO UPDATE SET name = COALESCE($4, guests.name), password_hash = $5, verified = 1
             RETURNING *",
        )
        .bind(UserId::generate())
        .bind(&link.project)
        .bind(&link.email)
        .bind(name.or(link.name.as_deref()))
        .bind(password_hash)
        .bind(now_millis())
        .fetch_all(&mut *transaction)
        .await?;
        let Some(guest) = saved.pop() else {
            return Ok(None);
        };

        sqlx::query("DELETE FROM guest_sessions WHERE guest_id = $1")
            .bind(&guest.id)
            .execute(&mut *transaction)
            .await?;

        let action = match (link.has_account, link.is_invited) {
            (true, _) => AuditAction::GuestPasswordChanged,
            (false, true) => AuditAction::GuestJoined,
            (false, false) => AuditAction::GuestRegistered,
        };
        let entry = guest.did(action).with(json!({"verified": true}));
        entry.write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(Some(guest))
    }

    /// Deletes the links that have expired.
    pub async fn delete_old_guest_links(&self) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM guest_links WHERE expires_at <= $1")
            .bind(now_millis())
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}

/// Finds a link that can still be used. One that would register a stranger ends with `sign_up`, and
/// every one ends when a member takes its address.
async fn find_link(db: impl AnyExecutor<'_>, hash: &Digest) -> sqlx::Result<Option<GuestLink>> {
    sqlx::query_as(
        "SELECT * FROM (
             SELECT links.*, sign_up,
                    (SELECT COUNT(*) FROM guests
                     WHERE project_id = links.project_id AND email = links.email) AS has_account,
                    (SELECT COUNT(*) FROM app_people
                     WHERE project_id = links.project_id AND grantee = links.email) AS is_invited
             FROM guest_links AS links JOIN projects ON projects.id = links.project_id
             WHERE hash = $1 AND expires_at > $2
               AND NOT EXISTS (SELECT 1 FROM users WHERE email = links.email)
         ) AS found WHERE 1 IN (sign_up, has_account, is_invited)",
    )
    .bind(hash)
    .bind(now_millis())
    .fetch_optional(db)
    .await
}
