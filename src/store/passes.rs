//! Tickets and passes, by which a member's sign-in reaches an app's origin.

use super::{Store, StoreError};
use crate::limits;
use crate::protocol::{Digest, ProjectId, UserId, Visitor, now_millis};

/// The one place at which a ticket or a pass holds. A name can pass to another project, so the origin is not enough.
pub struct Venue {
    pub project: ProjectId,
    pub origin: String,
}

impl Store {
    /// `parent` is the hash of the user's session or token, and `state` that of a cookie in the browser which asked.
    pub async fn add_ticket(
        &self,
        ticket: &Digest,
        (user, parent): (&UserId, &Digest),
        venue: &Venue,
        state: &Digest,
    ) -> Result<(), StoreError> {
        let now = now_millis();
        sqlx::query("DELETE FROM passes WHERE expires_at <= $1").bind(now).execute(&self.writer).await?;
        // Tickets are counted apart, so that asking for many ends no pass.
        let query = sqlx::query(
            "DELETE FROM passes WHERE hash IN (
                 SELECT hash FROM (SELECT hash, ROW_NUMBER() OVER (PARTITION BY state IS NULL ORDER BY expires_at DESC) AS age
                                   FROM passes WHERE parent = $1 AND origin = $2) AS held WHERE age >= $3)",
        );
        query.bind(parent.as_str()).bind(venue.origin.as_str()).bind(limits::PASSES).execute(&self.writer).await?;
        let query = sqlx::query(
            "INSERT INTO passes (hash, parent, user_id, project_id, origin, state, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let query = query.bind(ticket.as_str()).bind(parent.as_str()).bind(user.as_str());
        let query = query.bind(venue.project.as_str()).bind(venue.origin.as_str()).bind(state.as_str());
        query.bind(now + limits::TICKET_LIFE.as_millis() as i64).execute(&self.writer).await?;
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
        let query = query.bind(ticket.as_str()).bind(venue.project.as_str()).bind(venue.origin.as_str());
        let (query, now) = (query.bind(state.as_str()).bind(pass.as_str()), now_millis());
        let query = query.bind(now).bind(now + limits::PASS_LIFE.as_millis() as i64);
        if query.execute(&self.writer).await?.rows_affected() > 0 {
            return Ok(true);
        }
        let query = sqlx::query("DELETE FROM passes WHERE hash = $1 AND state IS NOT NULL");
        Ok(query.bind(ticket.as_str()).execute(&self.writer).await.map(|_| false)?)
    }

    pub async fn holder_of_pass(&self, pass: &Digest, venue: &Venue) -> Result<Option<Visitor>, StoreError> {
        let query = sqlx::query_as(
            "SELECT users.id, email FROM passes JOIN users ON users.id = passes.user_id
             WHERE passes.hash = $1 AND project_id = $2 AND origin = $3 AND state IS NULL AND passes.expires_at > $4 AND disabled = 0
               AND (EXISTS (SELECT 1 FROM sessions WHERE sessions.hash = parent AND sessions.expires_at > $4)
                    OR EXISTS (SELECT 1 FROM api_tokens WHERE api_tokens.hash = parent))",
        );
        let query = query.bind(pass.as_str()).bind(venue.project.as_str()).bind(venue.origin.as_str());
        let row: Option<(String, String)> = query.bind(now_millis()).fetch_optional(&self.readers).await?;
        Ok(row.map(|(id, email)| Visitor { id: id.into(), email }))
    }
}
