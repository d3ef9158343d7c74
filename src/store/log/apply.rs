//! The one write path: applies a group of commits in one transaction.

use sqlx::{AnyConnection, Executor};

use super::channels::ChannelState;
use super::context::CommitContext;
use super::{events, publish};
use crate::metrics;
use crate::protocol::log::{EventBody, StoredEvent};
use crate::store::db::Dialect;
use crate::store::{Commit, CommitError, Committed, Effect, Fence, Refusal, Store, StoreError};

type Outcome = Result<Committed, CommitError>;

impl Store {
    /// Applies a group of commits in one transaction, and returns their outcomes in the same order.
    ///
    /// Commits to one channel keep their order. A refused commit leaves nothing behind, and does
    /// not fail the others.
    pub async fn apply(&self, commits: &[Commit]) -> Vec<Outcome> {
        let outcomes = match self.apply_in_transaction(commits).await {
            Ok(outcomes) => outcomes,
            Err(error) => return commits.iter().map(|_| Err(error.clone())).collect(),
        };

        for (commit, outcome) in commits.iter().zip(&outcomes) {
            let Ok(committed) = outcome else { continue };

            // Only the events of effects count, since any publisher can write events like them.
            for event in &committed.events[commit.events.len()..] {
                record_metrics(event);
            }
        }

        outcomes
    }

    async fn apply_in_transaction(&self, commits: &[Commit]) -> Result<Vec<Outcome>, CommitError> {
        let needs_admission_lock = commits
            .iter()
            .flat_map(|commit| &commit.effects)
            .any(Effect::needs_admission_lock);

        let write = async {
            let mut transaction = if needs_admission_lock {
                self.begin_exclusive().await?
            } else {
                self.begin().await?
            };
            let now = self.now(&mut *transaction).await?;

            let mut group = GroupWriter {
                db: &mut transaction,
                dialect: self.dialect,
                now,
            };
            let outcomes = group.write(commits).await?;
            Ok::<_, CommitError>((transaction, outcomes))
        };
        let (transaction, outcomes) = self.with_timeout(write).await?;

        self.with_timeout(transaction.commit())
            .await
            .map_err(StoreError::from_commit)?;
        Ok(outcomes)
    }
}

/// Writes one group of commits inside a transaction.
///
/// Where a method returns an [`Outcome`] inside a `Result`, the outer error fails the whole group,
/// and the transaction must be rolled back.
struct GroupWriter<'a> {
    db: &'a mut AnyConnection,
    dialect: Dialect,
    now: i64,
}

impl GroupWriter<'_> {
    async fn write(&mut self, commits: &[Commit]) -> Result<Vec<Outcome>, CommitError> {
        let outcomes = match commits {
            // With no other commit to spare, a refusal can roll back the whole transaction.
            [commit] => vec![Ok(self.apply_one(commit).await?)],
            _ => self.apply_in_lock_order(commits).await?,
        };

        let mut rows = Vec::new();
        for (commit, outcome) in commits.iter().zip(&outcomes) {
            if let Ok(committed) = outcome {
                rows.extend(
                    committed
                        .events
                        .iter()
                        .map(|event| (&commit.channel, event)),
                );
            }
        }
        events::insert(self.db, self.dialect, &rows).await?;

        Ok(outcomes)
    }

    /// Applies commits in the order of their channels' ids, and returns the outcomes in the order
    /// given. Every node takes its locks in that order, so groups cannot deadlock.
    async fn apply_in_lock_order(
        &mut self,
        commits: &[Commit],
    ) -> Result<Vec<Outcome>, CommitError> {
        let mut order: Vec<usize> = (0..commits.len()).collect();
        order.sort_by_key(|&index| &commits[index].channel);
        let sorted: Vec<&Commit> = order.iter().map(|&index| &commits[index]).collect();

        let mut outcomes = Vec::with_capacity(commits.len());
        while let Some(commit) = sorted.get(outcomes.len()) {
            let appends = publish::leading_plain_appends(&sorted[outcomes.len()..]);
            if appends.is_empty() {
                outcomes.push(self.apply_or_undo(commit).await?);
            } else {
                outcomes.extend(self.apply_plain_appends(&appends).await?);
            }
        }

        let mut numbered: Vec<_> = order.into_iter().zip(outcomes).collect();
        numbered.sort_by_key(|(index, _)| *index);
        Ok(numbered.into_iter().map(|(_, outcome)| outcome).collect())
    }

    /// Applies any number of plain appends with two statements in all.
    async fn apply_plain_appends(
        &mut self,
        appends: &[publish::Append<'_>],
    ) -> Result<Vec<Outcome>, CommitError> {
        let reservations =
            publish::reserve_foreign(self.db, self.dialect, appends, self.now).await?;

        let mut outcomes = Vec::with_capacity(appends.len());
        for (append, reservation) in appends.iter().zip(reservations) {
            outcomes.push(match reservation {
                Ok(channel) => Ok(self.finish(append.commit, channel).await?),
                Err(refusal) => Err(refusal.into()),
            });
        }
        Ok(outcomes)
    }

    /// Applies one commit of a group, and undoes whatever it wrote if it does not succeed.
    async fn apply_or_undo(&mut self, commit: &Commit) -> Result<Outcome, CommitError> {
        // Other commits can be refused only before they have changed anything.
        let has_batch_id =
            matches!(&commit.fence, Fence::Published(terms) if terms.batch.is_some());
        let needs_savepoint = has_batch_id || !commit.effects.is_empty();
        if !needs_savepoint {
            return match self.apply_one(commit).await {
                Err(error @ CommitError::Store(_)) => Err(error),
                outcome => Ok(outcome),
            };
        }

        self.db.execute("SAVEPOINT one").await?;
        let outcome = self.apply_one(commit).await;

        if let Err(error) = &outcome {
            let rollback = self.db.execute("ROLLBACK TO one; RELEASE one").await;
            // The first error says more than that of the rollback.
            rollback.map_err(|_| error.clone())?;
        } else {
            self.db.execute("RELEASE one").await?;
        }
        Ok(outcome)
    }

    async fn apply_one(&mut self, commit: &Commit) -> Outcome {
        let channel = self.reserve(commit).await?;
        self.finish(commit, channel).await
    }

    /// Checks the commit's fence, and moves the channel's head past the commit's own events.
    ///
    /// This locks the channel's row until the group commits, so event 101 is never visible before
    /// event 100.
    async fn reserve(&mut self, commit: &Commit) -> Result<ChannelState, CommitError> {
        let sql = match &commit.fence {
            Fence::New => {
                "INSERT INTO channels (id, head, epoch, closed) VALUES ($1, $2, 0, 0)
                 ON CONFLICT DO NOTHING
                 RETURNING head, epoch, closed"
            }
            Fence::At(_) => {
                "UPDATE channels SET head = head + $2 WHERE id = $1 AND closed = 0 AND epoch = $3
                 RETURNING head, epoch, closed"
            }
            Fence::Open => {
                "UPDATE channels SET head = head + $2 WHERE id = $1 AND closed = 0
                 RETURNING head, epoch, closed"
            }
            Fence::Any => {
                "UPDATE channels SET head = head + $2 WHERE id = $1
                 RETURNING head, epoch, closed"
            }
            Fence::Published(publication) => {
                let append = publish::Append {
                    commit,
                    publication,
                };
                return publish::reserve(self.db, self.dialect, append, self.now).await;
            }
        };

        let mut query = sqlx::query_as(sql)
            .bind(&commit.channel)
            .bind(commit.events.len() as i64);
        if let Fence::At(epoch) = commit.fence {
            query = query.bind(epoch);
        }

        let channel = query.fetch_all(&mut *self.db).await?.pop();
        Ok(channel.ok_or(Refusal::Fenced)?)
    }

    /// Numbers the commit's events and applies its effects, once its events have been reserved.
    async fn finish(&mut self, commit: &Commit, channel: ChannelState) -> Outcome {
        CommitContext::new(self.db, self.dialect, commit, channel, self.now)
            .finish(&commit.effects)
            .await
    }
}

fn record_metrics(event: &StoredEvent) {
    if !matches!(event.raw.kind.as_str(), "status" | "usage") {
        return;
    }

    match event.parse().map(|event| event.body) {
        Some(EventBody::Status(change)) if change.status.is_terminal() => {
            metrics::record_run_ended(change.status)
        }
        Some(EventBody::Usage(usage)) => metrics::record_call_settled(&usage),
        _ => {}
    }
}
