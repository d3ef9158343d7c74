//! Deleting a run. Its row stays, emptied: a version may name it, and its closed channel keeps old tokens from opening a new one.

use crate::protocol::ids::RunId;
use crate::protocol::log::Summary;
use crate::protocol::text::to_json;
use crate::store::team::revocation;
use crate::store::{CommitError, Refusal, Store};

impl Store {
    /// Deletes an ended run's events, turns and share links, and lets go of its images. Its calls stay in the ledger.
    pub async fn delete_run(&self, run: &RunId) -> Result<(), CommitError> {
        let mut transaction = self.begin().await?;

        // Whoever could read the run has read the preview's address in its events.
        let query = sqlx::query(
            "SELECT id FROM runs WHERE id = $1 AND (visibility <> 'private' OR EXISTS (SELECT 1 FROM shares WHERE subject = $1))",
        );
        if query
            .bind(run.as_str())
            .fetch_optional(&mut *transaction)
            .await?
            .is_some()
        {
            revocation::change_address_of(&mut transaction, run.as_str()).await?;
        }

        // A version's message is the name of the run that made it, and a push tells pulls and restores by their runs' input.
        let query = sqlx::query(
            "UPDATE runs SET deleted = 1, thinned = 1, stored_bytes = 0, summary = $2, visibility = 'private',
                    idempotency_key = NULL, name = CASE WHEN EXISTS (SELECT 1 FROM versions WHERE run_id = $1) THEN name ELSE '' END,
                    input = CASE WHEN kind = 'edit' AND EXISTS (SELECT 1 FROM versions WHERE run_id = $1) THEN input ELSE '' END
             WHERE id = $1 AND ended_at IS NOT NULL",
        );
        let emptied = query
            .bind(run.as_str())
            .bind(to_json(&Summary::default()))
            .execute(&mut *transaction)
            .await?;
        if emptied.rows_affected() == 0 {
            return Err(Refusal::ProjectBusy.into());
        }

        for sql in [
            "DELETE FROM shares WHERE subject = $1",
            "DELETE FROM events WHERE channel_id = $1",
            "DELETE FROM batches WHERE channel_id = $1",
            "DELETE FROM turns WHERE run_id = $1",
            "DELETE FROM omitted_steps WHERE run_id = $1",
            "UPDATE projects SET measured = 0 WHERE id = (SELECT project_id FROM runs WHERE runs.id = $1)",
        ] {
            sqlx::query(sql)
                .bind(run.as_str())
                .execute(&mut *transaction)
                .await?;
        }

        Ok(transaction.commit().await?)
    }
}
