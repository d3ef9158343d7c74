//! What a commit can do beside appending. An effect that changes a run's status writes that event itself,
//! so the row and the log cannot disagree.

use std::time::Duration;

use super::{publish, summaries};
use crate::limits;
use crate::protocol::billing::Quote;
use crate::protocol::data::{Document, Rules};
use crate::protocol::ids::{CallId, ChannelId, Digest, Epoch, ProjectId, QuoteId, Seq, WorkerId};
use crate::protocol::log::{
    Body, Event, RawEvent, State, Status, StatusChange, Step, StoredEvent, Summary, Usage,
};
use crate::protocol::projects::Synced;
use crate::protocol::sites::{Audience, AudienceChange};
use crate::store::billing::holds::{self, Hold, Orphans};
use crate::store::billing::ledger;
use crate::store::data::site_rules;
use crate::store::operations::webhooks;
use crate::store::projects::{self, builds, remotes};
use crate::store::runs::{admission, quota};
use crate::store::{CommitError, Committed, DataWrite, Db, NewBuild, NewRun, Refusal};

#[derive(Clone, Debug)]
pub enum Effect {
    /// Makes the run and its job, if the caps allow.
    Admit(Box<NewRun>),
    /// Takes a job that no live lease holds. A run that lost too many leases in a row is ended instead.
    Claim {
        worker: WorkerId,
        lease: Duration,
    },
    RenewLease(Duration),
    HandBack,
    /// A mirror is alive.
    Hear,
    /// Appends to the run's turns.
    StoreTurn {
        body: Vec<u8>,
        draft: Digest,
    },
    /// Sets money aside before a call, if every budget has it.
    Hold(Box<Hold>),
    RenewHold {
        call: CallId,
        estimate: Usage,
        life: Duration,
    },
    /// Settles by estimate the holds that nobody has renewed.
    SettleExpired,
    /// Gives up the worker until the quote is decided, or has waited so long.
    Wait(Box<Quote>, Duration),
    /// With no id, of whichever quote is waiting.
    Decide {
        quote: Option<QuoteId>,
        approved: bool,
    },
    /// Ends the hold and writes the `usage` event, once. After a settlement by estimate, it corrects the ledger only.
    Settle {
        call: CallId,
        usage: Usage,
    },
    /// Drops the hold of a call that the provider never took up.
    Release(CallId),
    /// Settles the project's template, with the files that it starts from, and its name unless it has been given one.
    Choose {
        template: String,
        tree: Digest,
        name: String,
    },
    /// Makes the head version. `kept` takes the place of the project's kept draft.
    AddVersion {
        number: i64,
        tree: Digest,
        kept: Option<Digest>,
    },
    /// Moves the preview or the site to it, as its purpose says.
    AddBuild(NewBuild),
    /// Sets who may open the project's site.
    OpenSite(ProjectId, Audience),
    /// Sets the rules in force for the data of the project's site.
    SetSiteRules(ProjectId, Rules),
    /// On a data set's channel.
    WriteData(Box<DataWrite>),
    /// Notes the remote's commit that a pull has taken in.
    Sync(ProjectId, Synced),
    /// Settles open holds, closes open steps, writes the terminal event and closes the channel.
    End(StatusChange),
}

impl Effect {
    /// Whether it counts or moves what several channels share: the caps, or a user's money.
    pub(crate) fn needs_lock(&self) -> bool {
        !matches!(
            self,
            Self::RenewLease(_)
                | Self::RenewHold { .. }
                | Self::Hear
                | Self::StoreTurn { .. }
                | Self::Choose { .. }
                | Self::AddVersion { .. }
                | Self::AddBuild(_)
                | Self::Sync(..)
                | Self::OpenSite(..)
                | Self::SetSiteRules(..)
                | Self::WriteData(_)
        )
    }
}

/// One commit, under its channel's lock.
pub(crate) struct Applying<'a> {
    pub(crate) db: &'a mut Db,
    pub(crate) id: &'a str,
    /// False only where it certainly is none.
    is_run: bool,
    pub(crate) now: i64,
    pub(crate) head: Seq,
    epoch: Epoch,
    pub(crate) closed: bool,
    output: i64,
    document: Option<Box<Document>>,
    /// The run's draft became a version in this commit, so there is none to keep.
    versioned: bool,
    events: Vec<StoredEvent>,
    /// How many of them the stored summary has taken account of.
    folded: usize,
}

impl<'a> Applying<'a> {
    pub fn new(db: &'a mut Db, channel: &'a ChannelId, now: i64, head: Seq, epoch: Epoch) -> Self {
        Self {
            db,
            id: channel.as_str(),
            is_run: channel.may_be_a_run(),
            now,
            head,
            epoch,
            closed: false,
            output: 0,
            document: None,
            versioned: false,
            events: Vec::new(),
            folded: 0,
        }
    }

    pub fn append(&mut self, event: impl Into<RawEvent>) {
        self.head.0 += 1;
        self.events.push(StoredEvent {
            seq: self.head,
            at: self.now,
            raw: event.into(),
        });
    }

    async fn apply(&mut self, effect: &Effect) -> Result<(), CommitError> {
        if self.closed && !matches!(effect, Effect::Settle { .. } | Effect::Release(_)) {
            return Err(Refusal::Fenced.into());
        }

        match effect {
            Effect::Admit(run) => {
                admission::admit(self.db, self.id, run, self.now).await?;
                if run.input.mirrored().is_some() {
                    self.append(Body::Status(StatusChange::to(Status::Running)));
                    return Ok(());
                }

                self.append(Body::Status(StatusChange::to(Status::Queued)));
                self.append(Body::Message {
                    content: run.input.content.clone(),
                    replay: run.input.is_replay(),
                    images: run.input.images.clone(),
                    new_conversation: run.input.new_conversation,
                });
            }
            Effect::Claim { worker, lease } => self.claim(worker, *lease).await?,
            Effect::RenewLease(lease) => {
                let query = sqlx::query("UPDATE jobs SET lease_until = $2 WHERE run_id = $1");
                query
                    .bind(self.id)
                    .bind(self.now + lease.as_millis() as i64)
                    .execute(&mut *self.db)
                    .await?;
            }
            Effect::Hear => publish::hear(self.db, self.id, self.now).await?,
            Effect::HandBack => {
                self.free_job(0).await?;
                self.append(Body::Status(StatusChange::because(
                    Status::Queued,
                    "handed_back",
                )));
            }
            Effect::StoreTurn { body, draft } => {
                let query = sqlx::query(
                    "INSERT INTO turns (run_id, position, body, draft)
                     SELECT $1, COALESCE(MAX(position), 0) + 1, $2, $3 FROM turns WHERE run_id = $1",
                );
                query
                    .bind(self.id)
                    .bind(&body[..])
                    .bind(draft.as_str())
                    .execute(&mut *self.db)
                    .await?;

                // A run that gets on between crashes is not what causes them.
                let query = sqlx::query(
                    "UPDATE jobs SET lost_leases = 0 WHERE run_id = $1 AND lost_leases > 0",
                );
                query.bind(self.id).execute(&mut *self.db).await?;
            }
            Effect::Hold(hold) => {
                self.output = holds::place(self.db, self.id, hold, self.now).await?
            }
            Effect::RenewHold {
                call,
                estimate,
                life,
            } => holds::renew(self.db, call, estimate, self.now + life.as_millis() as i64).await?,
            Effect::Settle { call, usage } => self.settle(call, usage.clone()).await?,
            Effect::Release(call) => drop(ledger::settle(self.db, call, None, self.now).await?),
            Effect::SettleExpired => self.settle_orphans(Orphans::ExpiredAt(self.now)).await?,
            Effect::Wait(quote, life) => self.wait(quote, *life).await?,
            Effect::Decide { quote, approved } => {
                self.decide(quote.as_ref().map(QuoteId::as_str), *approved)
                    .await?
            }
            Effect::Choose {
                template,
                tree,
                name,
            } => {
                let query = sqlx::query(
                    "UPDATE projects SET template = $2, tree = $3, name = CASE WHEN name_open = 1 THEN $4 ELSE name END,
                            template_open = 0, name_open = 0
                     WHERE id = (SELECT project_id FROM runs WHERE id = $1)",
                );
                query
                    .bind(self.id)
                    .bind(template.as_str())
                    .bind(tree.as_str())
                    .bind(name.as_str())
                    .execute(&mut *self.db)
                    .await?;
            }
            Effect::AddVersion { number, tree, kept } => {
                self.add_version(*number, tree, kept.as_ref()).await?
            }
            Effect::AddBuild(build) => builds::add(self.db, self.id, build, self.now).await?,
            Effect::Sync(project, synced) => {
                remotes::note_sync(&mut *self.db, project, synced).await?
            }
            Effect::OpenSite(project, audience) => {
                let change = AudienceChange {
                    preview: None,
                    site: Some(*audience),
                };
                projects::set_audiences(&mut *self.db, project, &change).await?
            }
            Effect::SetSiteRules(project, rules) => {
                site_rules::remember(&mut *self.db, project, rules).await?
            }
            Effect::WriteData(write) => self.document = self.write_data(write).await?.map(Box::new),
            Effect::End(change) => self.end(change.clone()).await?,
        }

        Ok(())
    }

    /// The channel's row already counts the events that were appended so far.
    pub async fn finish(mut self, effects: &[Effect]) -> Result<Committed, CommitError> {
        let stored = (self.head, self.epoch, self.closed);
        for effect in effects {
            self.apply(effect).await?;
        }

        if (self.head, self.epoch, self.closed) != stored {
            let query =
                sqlx::query("UPDATE channels SET head = $2, epoch = $3, closed = $4 WHERE id = $1");
            query
                .bind(self.id)
                .bind(self.head.0)
                .bind(self.epoch.0)
                .bind(i64::from(self.closed))
                .execute(&mut *self.db)
                .await?;
        }

        if self.is_run
            && self.events[self.folded..]
                .iter()
                .any(|event| Summary::reads(&event.raw.kind))
        {
            self.fold().await?;
        }

        Ok(Committed {
            epoch: self.epoch,
            closed: self.closed,
            events: self.events.into(),
            output: self.output,
            document: self.document,
        })
    }

    /// Brings the stored summary up to this commit's events so far.
    pub(crate) async fn fold(&mut self) -> Result<Option<Summary>, CommitError> {
        let from = std::mem::replace(&mut self.folded, self.events.len());
        Ok(summaries::advance(self.db, self.id, &self.events[from..]).await?)
    }

    async fn claim(&mut self, worker: &WorkerId, lease: Duration) -> Result<(), CommitError> {
        let query = sqlx::query_scalar(
            "UPDATE jobs SET worker_id = $2, lease_until = $3,
                    lost_leases = lost_leases + CASE WHEN worker_id IS NULL THEN 0 ELSE 1 END
             WHERE run_id = $1 AND lease_until < $4 RETURNING lost_leases",
        );
        let query = query
            .bind(self.id)
            .bind(worker.as_str())
            .bind(self.now + lease.as_millis() as i64)
            .bind(self.now);
        let lost: i64 = query
            .fetch_all(&mut *self.db)
            .await?
            .pop()
            .ok_or(Refusal::Fenced)?;
        if lost > limits::LOST_LEASES {
            let error = format!(
                "{lost} workers in a row stopped while they had this run. See the server's log, then send the message again."
            );
            return self.end(StatusChange::failed("worker_lost", error)).await;
        }

        let query = sqlx::query(
            "UPDATE projects SET worker_id = $2, claimed_at = $3, measured = 0 WHERE id = (SELECT project_id FROM runs WHERE id = $1)",
        );
        query
            .bind(self.id)
            .bind(worker.as_str())
            .bind(self.now)
            .execute(&mut *self.db)
            .await?;

        self.settle_orphans(Orphans::OfWorker).await?;
        self.lapse().await?;
        self.epoch.0 += 1;
        self.append(Body::Status(StatusChange::to(Status::Running)));

        Ok(())
    }

    /// Takes the job from its worker, for any to claim from that time on.
    pub(crate) async fn free_job(&mut self, from: i64) -> Result<(), CommitError> {
        let query =
            sqlx::query("UPDATE jobs SET worker_id = NULL, lease_until = $2 WHERE run_id = $1");
        query
            .bind(self.id)
            .bind(from)
            .execute(&mut *self.db)
            .await?;
        self.epoch.0 += 1;

        self.settle_orphans(Orphans::OfWorker).await
    }

    async fn settle(&mut self, call: &CallId, usage: Usage) -> Result<(), CommitError> {
        if let Some(step) = ledger::settle(self.db, call, Some(&usage), self.now).await? {
            self.append(Event {
                body: Body::Usage(usage),
                step,
            });
        }
        Ok(())
    }

    async fn settle_orphans(&mut self, which: Orphans) -> Result<(), CommitError> {
        for (call, estimate) in holds::orphans(self.db, self.id, which).await? {
            self.settle(&call, estimate).await?;
        }
        Ok(())
    }

    async fn add_version(
        &mut self,
        number: i64,
        tree: &Digest,
        kept: Option<&Digest>,
    ) -> sqlx::Result<()> {
        self.versioned = true;
        let query = sqlx::query(
            "INSERT INTO versions (project_id, number, tree, run_id, created_at, template)
             SELECT project_id, $2, $3, runs.id, $4, template FROM runs JOIN projects ON projects.id = project_id WHERE runs.id = $1",
        );
        query
            .bind(self.id)
            .bind(number)
            .bind(tree.as_str())
            .bind(self.now)
            .execute(&mut *self.db)
            .await?;

        let query = sqlx::query(
            "UPDATE projects SET version = $2, tree = $3, draft = NULLIF($4, $3) WHERE id = (SELECT project_id FROM runs WHERE id = $1)",
        );
        query
            .bind(self.id)
            .bind(number)
            .bind(tree.as_str())
            .bind(kept.map(|kept| kept.as_str().to_owned()))
            .execute(&mut *self.db)
            .await
            .map(drop)
    }

    async fn end(&mut self, change: StatusChange) -> Result<(), CommitError> {
        self.settle_orphans(Orphans::All).await?;
        self.lapse().await?;
        let state = if change.status == Status::Failed {
            State::Failed
        } else {
            State::Cancelled
        };

        let closed = |step: &Step| {
            Body::Step(Step {
                state: if step.state == State::Pending {
                    State::Cancelled
                } else {
                    state
                },
                ..step.clone()
            })
        };

        let summary = self.fold().await?.unwrap_or_default();
        if summary.steps_omitted > 0 {
            summaries::take_open_omitted(self.db, self.id)
                .await?
                .iter()
                .for_each(|step| self.append(closed(step)));
            self.folded = self.events.len();
        }

        summary
            .open_steps()
            .for_each(|step| self.append(closed(step)));
        if change.status != Status::Succeeded {
            quota::give_back(self.db, self.id).await?;
        }
        if !self.versioned {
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
        self.append(Body::Status(change));
        self.epoch.0 += 1;
        self.closed = true;

        self.notify_webhooks().await
    }

    /// Queues a delivery for each webhook that wants the status which was just appended.
    pub(crate) async fn notify_webhooks(&mut self) -> Result<(), CommitError> {
        let summary = self.fold().await?.unwrap_or_default();
        Ok(webhooks::announce(self.db, self.id, &summary, self.now).await?)
    }

    async fn keep_draft(&mut self) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE projects
             SET draft = NULLIF(COALESCE((SELECT draft FROM turns WHERE run_id = $1 ORDER BY position DESC LIMIT 1), draft), tree)
             WHERE id = (SELECT project_id FROM runs WHERE id = $1 AND kind <> 'edit')",
        );
        query.bind(self.id).execute(&mut *self.db).await.map(drop)
    }
}
