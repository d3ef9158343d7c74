//! Tickets and passes, by which a member's sign-in or a share link reaches an app's origin.

use std::time::Duration;

use sqlx::Row;

use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::store::team::users::user_row;
use crate::store::{Store, StoreError, User};

/// The one place at which a ticket or a pass holds. A name can pass to another project, so the origin is not enough.
pub struct Venue {
    pub project: ProjectId,
    pub origin: String,
}

/// The single-use secret that buys a pass.
pub struct Ticket {
    pub hash: Digest,
    /// The hash of the session, API token or share link that asked for it. The pass ends with that.
    pub parent: Digest,
    pub venue: Venue,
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

impl Store {
    /// Stores a ticket. Its row names the member whose credential its parent is, or who made the share link.
    pub async fn add_ticket(&self, ticket: &Ticket) -> Result<(), StoreError> {
        let Ticket {
            hash,
            parent,
            venue,
            state,
            life,
        } = ticket;

        let now = now_millis();
        sqlx::query("DELETE FROM passes WHERE expires_at <= $1")
            .bind(now)
            .execute(&self.writer)
            .await?;

        // Tickets are counted apart, so that asking for many ends no pass.
        let query = sqlx::query(
            "DELETE FROM passes WHERE hash IN (
                 SELECT hash FROM (SELECT hash, ROW_NUMBER() OVER (PARTITION BY state IS NULL ORDER BY expires_at DESC) AS age
                                   FROM passes WHERE parent = $1 AND origin = $2) AS held WHERE age >= $3)",
        );
        query
            .bind(parent.as_str())
            .bind(venue.origin.as_str())
            .bind(limits::PASSES)
            .execute(&self.writer)
            .await?;

        let query = sqlx::query(
            "INSERT INTO passes (hash, parent, user_id, project_id, origin, state, expires_at)
             SELECT $1, $2, user_id, $3, $4, $5, $6 FROM (
                 SELECT user_id FROM sessions WHERE hash = $2 UNION ALL SELECT user_id FROM api_tokens WHERE hash = $2
                 UNION ALL SELECT made_by FROM shares WHERE hash = $2) AS parents",
        );
        let query = query.bind(hash.as_str()).bind(parent.as_str());
        let query = query
            .bind(venue.project.as_str())
            .bind(venue.origin.as_str())
            .bind(state.as_str());
        query
            .bind(now + life.as_millis() as i64)
            .execute(&self.writer)
            .await?;

        Ok(())
    }

    /// Turns a ticket into a pass, in one statement, so only once. A try that fails spends it too, since the app can read
    /// the address of the page that says so.
    pub async fn redeem_ticket(
        &self,
        ticket: &Digest,
        venue: &Venue,
        state: &Digest,
        pass: &Digest,
    ) -> Result<bool, StoreError> {
        let query = sqlx::query(
            "UPDATE passes SET hash = $5, state = NULL, expires_at = $7
             WHERE hash = $1 AND project_id = $2 AND origin = $3 AND state = $4 AND expires_at > $6",
        );
        let query = query
            .bind(ticket.as_str())
            .bind(venue.project.as_str())
            .bind(venue.origin.as_str());
        let query = query.bind(state.as_str()).bind(pass.as_str());
        let now = now_millis();
        let query = query
            .bind(now)
            .bind(now + limits::PASS_LIFE.as_millis() as i64);
        if query.execute(&self.writer).await?.rows_affected() > 0 {
            return Ok(true);
        }

        let query = sqlx::query("DELETE FROM passes WHERE hash = $1 AND state IS NOT NULL");
        Ok(query
            .bind(ticket.as_str())
            .execute(&self.writer)
            .await
            .map(|_| false)?)
    }

    pub async fn holder_of_pass(
        &self,
        pass: &Digest,
        venue: &Venue,
    ) -> Result<Option<PassHolder>, StoreError> {
        let query = sqlx::query(
            "SELECT users.*, shares.subject FROM passes JOIN users ON users.id = passes.user_id
             LEFT JOIN shares ON shares.hash = parent
             WHERE passes.hash = $1 AND project_id = $2 AND origin = $3 AND state IS NULL AND passes.expires_at > $4 AND disabled = 0
               AND (EXISTS (SELECT 1 FROM sessions WHERE sessions.hash = parent AND sessions.expires_at > $4)
                    OR EXISTS (SELECT 1 FROM api_tokens WHERE api_tokens.hash = parent)
                    OR shares.subject = project_id)",
        );
        let query = query
            .bind(pass.as_str())
            .bind(venue.project.as_str())
            .bind(venue.origin.as_str());
        let Some(row) = query
            .bind(now_millis())
            .fetch_optional(&self.readers)
            .await?
        else {
            return Ok(None);
        };

        Ok(Some(match row.try_get::<Option<String>, _>("subject")? {
            Some(project) => PassHolder::ShareLink(project.into()),
            None => PassHolder::Member(user_row(&row)?),
        }))
    }
}
