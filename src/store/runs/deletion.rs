//! Deletes a run.
//!
//! Its row stays, emptied, because a version may name it. Its closed channel stays too, so that an
//! old token cannot open a new channel under its id.

use crate::protocol::ids::RunId;
use crate::protocol::log::Summary;
use crate::protocol::operations::AuditAction;
use crate::store::team::revocation;
use crate::store::{Actor, CommitError, Refusal, Store};

impl Store {
    /// Deletes an ended run's events, turns and share links, and lets go of its attachments. Its
    /// calls stay in the ledger.
    pub async fn delete_run(&self, by: &Actor, run: &RunId) -> Result<(), CommitError> {
        let mut transaction = self.begin().await?;

        // Whoever could read the run has seen the preview's address in its events.
        let shared_run = sqlx::query(
            "SELECT id FROM runs
             WHERE id = $1
               AND (visibility <> 'private' OR EXISTS (SELECT 1 FROM shares WHERE subject = $1))",
        )
        .bind(run)
        .fetch_optional(&mut *transaction)
        .await?;
        if shared_run.is_some() {
            revocation::rotate_preview_address(&mut transaction, run.as_str()).await?;
        }

        // A run that made a version keeps its name, which is the version's message. An edit keeps
        // its input too, by which a push recognises pulls and restores.
        let emptied = sqlx::query(
            "UPDATE runs
             SET deleted = 1, thinned = 1, stored_bytes = 0, summary = $2, visibility = 'private',
                 idempotency_key = NULL,
                 name = CASE WHEN EXISTS (SELECT 1 FROM versions WHERE run_id = $1)
                             THEN name ELSE '' END,
                 input = CASE WHEN kind = 'edit'
                                   AND EXISTS (SELECT 1 FROM versions WHERE run_id = $1)
                              THEN input ELSE '' END
             WHERE id = $1 AND ended_at IS NOT NULL",
        )
        .bind(run)
        .bind(Summary::default())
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
            "UPDATE projects SET measured = 0
             WHERE id = (SELECT project_id FROM runs WHERE runs.id = $1)",
        ] {
            sqlx::query(sql)
                .bind(run)
                .execute(&mut *transaction)
                .await?;
        }

        let entry = by.did(AuditAction::RunDeleted, run);
        entry.write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }
}
