//! Tickets and passes, by which a member's sign-in or a share link reaches an app's origin.
//!
//! A ticket is the single-use secret of the handoff. Redeeming it turns its row into a pass, whose
//! secret the browser then keeps in a cookie.

use std::time::Duration;

use sqlx::FromRow;

use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::store::db::millis;
use crate::store::{Store, StoreError, User};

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
    /// Stores a ticket. Its row names the member who owns its parent credential or share link.
    pub async fn add_ticket(&self, ticket: &Ticket) -> Result<(), StoreError> {
        let now = now_millis();
        self.prune_passes(ticket, now).await?;

        sqlx::query(
            "INSERT INTO passes (hash, parent, user_id, project_id, origin, state, expires_at)
             SELECT $1, $2, user_id, $3, $4, $5, $6 FROM (
                 SELECT user_id FROM sessions WHERE hash = $2
                 UNION ALL SELECT user_id FROM api_tokens WHERE hash = $2
                 UNION ALL SELECT made_by FROM shares WHERE hash = $2
             ) AS parents",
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
        let row: Option<HolderRow> = sqlx::query_as(
            "SELECT users.*, shares.subject AS shared_project
             FROM passes
             JOIN users ON users.id = passes.user_id
             LEFT JOIN shares ON shares.hash = parent
             WHERE passes.hash = $1 AND project_id = $2 AND origin = $3 AND state IS NULL
               AND passes.expires_at > $4 AND disabled = 0
               AND (EXISTS (SELECT 1 FROM sessions
                            WHERE sessions.hash = parent AND sessions.expires_at > $4)
                    OR EXISTS (SELECT 1 FROM api_tokens WHERE api_tokens.hash = parent)
                    OR shares.subject = project_id)",
        )
        .bind(pass)
        .bind(&app.project)
        .bind(&app.origin)
        .bind(now_millis())
        .fetch_optional(&self.readers)
        .await?;

        Ok(row.map(|row| match row.shared_project {
            Some(project) => PassHolder::ShareLink(project),
            None => PassHolder::Member(row.user),
        }))
    }
}
