//! The effects that take a run from its claim to its end.

use std::time::Duration;

use super::quota;
use crate::limits;
use crate::protocol::ids::{Digest, WorkerId};
use crate::protocol::log::{EventBody, State, Status, StatusChange, Step};
use crate::store::billing::holds::Orphans;
use crate::store::db::millis;
use crate::store::log::context::CommitContext;
use crate::store::log::summaries;
use crate::store::{CommitError, Refusal};

impl CommitContext<'_> {
    /// Gives the run's job to a worker, and fences whichever worker had it before.
    pub async fn claim(&mut self, worker: &WorkerId, lease: Duration) -> Result<(), CommitError> {
        let mut claimed: Vec<i64> = sqlx::query_scalar(
            "UPDATE jobs
             SET worker_id = $2, lease_until = $3,
                 lost_leases = lost_leases + CASE WHEN worker_id IS NULL THEN 0 ELSE 1 END
             WHERE run_id = $1 AND lease_until < $4
             RETURNING lost_leases",
        )
        .bind(self.id)
        .bind(worker)
        .bind(self.now + millis(lease))
        .bind(self.now)
        .fetch_all(&mut *self.db)
        .await?;

        let lost_leases = claimed.pop().ok_or(Refusal::Fenced)?;
        if lost_leases > limits::LOST_LEASES {
            let message = format!(
                "{lost_leases} workers in a row stopped while they had this run. \
                 See the server's log, then send the message again."
            );
            return self
                .end_run(StatusChange::failed("worker_lost", message))
                .await;
        }

        sqlx::query(
            "UPDATE projects SET worker_id = $2, claimed_at = $3, measured = 0
             WHERE id = (SELECT project_id FROM runs WHERE id = $1)",
        )
        .bind(self.id)
        .bind(worker)
        .bind(self.now)
        .execute(&mut *self.db)
        .await?;

        self.settle_orphans(Orphans::OfWorker).await?;
        self.expire_pending_quote().await?;
        self.channel.epoch.0 += 1;
        self.append(EventBody::Status(StatusChange::new(Status::Running)));
        Ok(())
    }

    pub async fn renew_lease(&mut self, lease: Duration) -> sqlx::Result<()> {
        sqlx::query("UPDATE jobs SET lease_until = $2 WHERE run_id = $1")
            .bind(self.id)
            .bind(self.now + millis(lease))
            .execute(&mut *self.db)
            .await?;
        Ok(())
    }

    pub async fn hand_back(&mut self) -> Result<(), CommitError> {
        self.release_job(0).await?;
        self.append(EventBody::Status(StatusChange::with_reason(
            Status::Queued,
            "handed_back",
        )));
        Ok(())
    }

    /// Takes the job from its worker. Any worker may claim it after the time `free_at`.
    pub(super) async fn release_job(&mut self, free_at: i64) -> Result<(), CommitError> {
        sqlx::query("UPDATE jobs SET worker_id = NULL, lease_until = $2 WHERE run_id = $1")
            .bind(self.id)
            .bind(free_at)
            .execute(&mut *self.db)
            .await?;

        self.channel.epoch.0 += 1;
        self.settle_orphans(Orphans::OfWorker).await
    }

    pub async fn store_turn(&mut self, body: &[u8], draft: &Digest) -> sqlx::Result<()> {
        sqlx::query(
            "INSERT INTO turns (run_id, position, body, draft)
             SELECT $1, COALESCE(MAX(position), 0) + 1, $2, $3 FROM turns WHERE run_id = $1",
        )
        .bind(self.id)
        .bind(body)
        .bind(draft)
        .execute(&mut *self.db)
        .await?;

        // A run that makes progress between crashes is not what causes them.
        sqlx::query("UPDATE jobs SET lost_leases = 0 WHERE run_id = $1 AND lost_leases > 0")
            .bind(self.id)
            .execute(&mut *self.db)
            .await?;
        Ok(())
    }

    /// Ends the run: settles all that it left open, writes its terminal event and closes its
    /// channel.
    pub async fn end_run(&mut self, change: StatusChange) -> Result<(), CommitError> {
        self.settle_orphans(Orphans::All).await?;
        self.expire_pending_quote().await?;
        self.close_open_steps(change.status).await?;

        if change.status != Status::Succeeded {
            quota::refund(self.db, self.id).await?;
        }
        if !self.added_version {
            self.keep_draft().await?;
        }

        sqlx::query("DELETE FROM jobs WHERE run_id = $1")
            .bind(self.id)
            .execute(&mut *self.db)
            .await?;
        sqlx::query("UPDATE runs SET ended_at = $2 WHERE id = $1")
            .bind(self.id)
            .bind(self.now)
            .execute(&mut *self.db)
            .await?;

        self.append(EventBody::Status(change));
        self.channel.epoch.0 += 1;
        self.channel.closed = true;
        self.queue_webhook_deliveries().await
    }

    /// Appends an event that closes each step which is still open when the run ends with `status`.
    async fn close_open_steps(&mut self, status: Status) -> Result<(), CommitError> {
        let summary = self.update_summary().await?.unwrap_or_default();

        if summary.steps_omitted > 0 {
            for step in summaries::take_open_omitted_steps(self.db, self.id).await? {
                self.append(closing_event(&step, status));
            }
            self.skip_summary();
        }

        for step in summary.open_steps() {
            self.append(closing_event(step, status));
        }
        Ok(())
    }

    /// Makes the draft of the run's last turn the project's kept draft, unless it equals the head.
    async fn keep_draft(&mut self) -> sqlx::Result<()> {
        sqlx::query(
            "UPDATE projects
             SET draft = NULLIF(
                 COALESCE(
                     (SELECT draft FROM turns WHERE run_id = $1 ORDER BY position DESC LIMIT 1),
                     draft),
                 tree)
             WHERE id = (SELECT project_id FROM runs WHERE id = $1 AND kind <> 'edit')",
        )
        .bind(self.id)
        .execute(&mut *self.db)
        .await?;
        Ok(())
    }
}

/// Returns the event that closes an open step. A step fails with its run, if it had started.
fn closing_event(step: &Step, run_status: Status) -> EventBody {
    let state = if run_status == Status::Failed && step.state != State::Pending {
        State::Failed
    } else {
        State::Cancelled
    };
    EventBody::Step(Step {
        state,
        ..step.clone()
    })
}
