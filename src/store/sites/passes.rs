//! Tickets and passes, by which a sign-in or a share link reaches an app's origin.
//!
//! A ticket is the single-use secret of the handoff. Redeeming it turns its row into a pass, whose
//! secret the browser then keeps in a cookie.

use std::time::Duration;

use sqlx::{AssertSqlSafe, FromRow};

use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::store::db::millis;
use crate::store::people::guests::IS_NO_MEMBER;
use crate::store::{Guest, Store, StoreError, User};

/// The condition for a pass. Its parameters are the hash, the project, the origin and the time.
const IS_VALID_PASS: &str = "
    passes.hash = $1 AND passes.project_id = $2 AND origin = $3 AND state IS NULL
    AND passes.expires_at > $4";

/// The one place where a ticket or a pass is valid. The origin alone is not enough, because a name
/// can pass to another project.
pub struct AppOrigin {
    pub project: ProjectId,
    pub origin: String,
}

/// A single-use secret that can be exchanged for a pass.
pub struct Ticket {
    pub hash: Digest,
    /// The hash of the session, API token or share link that asked for it. The pass ends with that.
    pub parent: Digest,
    pub app: AppOrigin,
    /// The hash of a cookie in the browser that asked.
    pub state: Digest,
    pub life: Duration,
}

/// Whom a pass lets in.
pub enum PassHolder {
    Member(User),
    Guest(Guest),
    /// Whoever has a share link to this project.
    ShareLink(ProjectId),
}

#[derive(FromRow)]
struct HolderRow {
    #[sqlx(flatten)]
    user: User,
    /// The project that the parent opens, if the parent is a share link.
    shared_project: Option<ProjectId>,
}

impl Store {
    pub async fn add_ticket(&self, ticket: &Ticket) -> Result<(), StoreError> {
        let now = now_millis();
        self.prune_passes(ticket, now).await?;

        sqlx::query(
            "INSERT INTO passes (hash, parent, project_id, origin, state, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(&ticket.hash)
        .bind(&ticket.parent)
        .bind(&ticket.app.project)
        .bind(&ticket.app.origin)
        .bind(&ticket.state)
        .bind(now + millis(ticket.life))
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Makes room for a new ticket: deletes what has expired, and the oldest rows past the cap for
    /// the ticket's parent and origin.
    async fn prune_passes(&self, ticket: &Ticket, now: i64) -> sqlx::Result<()> {
        sqlx::query("DELETE FROM passes WHERE expires_at <= $1")
            .bind(now)
            .execute(&self.writer)
            .await?;

        // Tickets and passes are counted apart, so that asking for many tickets ends no pass.
        sqlx::query(
            "DELETE FROM passes WHERE hash IN (
                 SELECT hash FROM (
                     SELECT hash, ROW_NUMBER() OVER (
                         PARTITION BY state IS NULL ORDER BY expires_at DESC) AS age
                     FROM passes WHERE parent = $1 AND origin = $2
                 ) AS held WHERE age >= $3)",
        )
        .bind(&ticket.parent)
        .bind(&ticket.app.origin)
        .bind(limits::PASSES)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Turns a ticket into a pass, and returns whether that worked. It takes one statement, so it
    /// can work only once.
    ///
    /// A failed attempt spends the ticket too, because the app can read the address of the page
    /// that reports the failure.
    pub async fn redeem_ticket(
        &self,
        ticket: &Digest,
        app: &AppOrigin,
        state: &Digest,
        pass: &Digest,
    ) -> Result<bool, StoreError> {
        let now = now_millis();
        let redeemed = sqlx::query(
            "UPDATE passes SET hash = $5, state = NULL, expires_at = $7
             WHERE hash = $1 AND project_id = $2 AND origin = $3 AND state = $4
               AND expires_at > $6",
        )
        .bind(ticket)
        .bind(&app.project)
        .bind(&app.origin)
        .bind(state)
        .bind(pass)
        .bind(now)
        .bind(now + millis(limits::PASS_TTL))
        .execute(&self.writer)
        .await?;
        if redeemed.rows_affected() > 0 {
            return Ok(true);
        }

        sqlx::query("DELETE FROM passes WHERE hash = $1 AND state IS NOT NULL")
            .bind(ticket)
            .execute(&self.writer)
            .await?;
        Ok(false)
    }

    /// Returns whom a pass lets into an app, if the pass and its parent are both still valid.
    pub async fn holder_of_pass(
        &self,
        pass: &Digest,
        app: &AppOrigin,
    ) -> Result<Option<PassHolder>, StoreError> {
        let now = now_millis();
        let sql = format!(
            "SELECT users.*, shares.subject AS shared_project
             FROM passes
             LEFT JOIN sessions ON sessions.hash = parent AND sessions.expires_at > $4
             LEFT JOIN api_tokens ON api_tokens.hash = parent
                  AND (api_tokens.expires_at IS NULL OR api_tokens.expires_at > $4)
             LEFT JOIN shares ON shares.hash = parent AND shares.subject = passes.project_id
             JOIN users ON users.id = COALESCE(sessions.user_id, api_tokens.user_id, shares.made_by)
             WHERE {IS_VALID_PASS} AND disabled = 0"
        );
        let member: Option<HolderRow> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(pass)
            .bind(&app.project)
            .bind(&app.origin)
            .bind(now)
            .fetch_optional(&self.readers)
            .await?;
        if let Some(row) = member {
            return Ok(Some(match row.shared_project {
                Some(project) => PassHolder::ShareLink(project),
                None => PassHolder::Member(row.user),
            }));
        }

        let sql = format!(
            "SELECT guests.* FROM passes
             JOIN guest_sessions ON guest_sessions.hash = parent AND guest_sessions.expires_at > $4
             JOIN guests ON guests.id = guest_id
             WHERE {IS_VALID_PASS} AND {IS_NO_MEMBER}"
        );
        let guest = sqlx::query_as(AssertSqlSafe(sql))
            .bind(pass)
            .bind(&app.project)
            .bind(&app.origin)
            .bind(now)
            .fetch_optional(&self.readers)
            .await?;
        Ok(guest.map(PassHolder::Guest))
    }

    /// Signs the holder of a pass out of an app. A guest's session ends with it, since that opens
    /// nothing else. A member stays signed in to the server.
    pub async fn end_pass(&self, pass: &Digest, app: &AppOrigin) -> Result<bool, StoreError> {
        let Some(holder) = self.holder_of_pass(pass, app).await? else {
            return Ok(false);
        };
        let mut transaction = self.begin().await?;

        if let PassHolder::Guest(guest) = holder {
            sqlx::query(
                "DELETE FROM guest_sessions
                 WHERE hash = (SELECT parent FROM passes WHERE hash = $1)",
            )
            .bind(pass)
            .execute(&mut *transaction)
            .await?;
            let entry = guest.did(AuditAction::GuestSignedOut);
            entry.write(&mut *transaction).await?;
        }
        sqlx::query("DELETE FROM passes WHERE hash = $1")
            .bind(pass)
            .execute(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }
}
