//! What a commit can do besides appending events.
//!
//! Each effect is carried out by the feature that owns its tables. An effect that changes a run's
//! status writes that event itself, so the row and the log cannot disagree.

use std::time::Duration;

use super::context::CommitContext;
use crate::protocol::billing::Quote;
use crate::protocol::data::{AccessRules, DataSet, Renames};
use crate::protocol::ids::{CallId, Digest, ProjectId, QuoteId, WorkerId};
use crate::protocol::log::{StatusChange, Usage};
use crate::protocol::projects::SyncPoint;
use crate::protocol::sites::Audience;
use crate::store::billing::holds::{self, Orphans};
use crate::store::billing::ledger;
use crate::store::data::rules;
use crate::store::db::millis;
use crate::store::projects::{self, builds, remotes, versions};
use crate::store::sites::audiences;
use crate::store::{
    Actor, CommitError, DataWrite, Hold, NewAuditEntry, NewBuild, NewMail, NewRun, Refusal, runs,
};

/// A change to the database that is applied together with a commit's events.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Creates the run and its job, if the caps allow.
    Admit(Box<NewRun>),
    /// Takes a job that no live lease holds. A run that has lost too many leases in a row is ended
    /// instead.
    Claim { worker: WorkerId, lease: Duration },
    /// Extends the worker's lease to this long from now.
    RenewLease(Duration),
    /// Returns the job to the queue, for any worker to claim.
    HandBack,
    /// Records that a mirror is alive.
    Heartbeat,
    /// Appends a turn to the run's conversation.
    StoreTurn { body: Vec<u8>, draft: Digest },
    /// Sets money aside before a model call, if every budget has it.
    Hold(Box<Hold>),
    /// Extends a hold, with a newer estimate of its call.
    RenewHold {
        call: CallId,
        estimate: Usage,
        life: Duration,
    },
    /// Settles the holds that nobody has renewed, by their estimates.
    SettleExpired,
    /// Gives up the worker until the quote is decided, or the duration has passed.
    Wait(Box<Quote>, Duration),
    /// Approves or declines a quote. With no id, it decides whichever quote is waiting.
    Decide {
        by: Actor,
        quote: Option<QuoteId>,
        approved: bool,
    },
    /// Ends the hold and writes the `usage` event, once. If the call was already settled by its
    /// estimate, this only corrects the ledger.
    Settle { call: CallId, usage: Usage },
    /// Drops the hold of a call that the provider never accepted.
    Release(CallId),
    /// Sets the project's template and starting files, and its name unless the user has given one.
    ChooseTemplate {
        template: String,
        tree: Digest,
        name: String,
    },
    /// Adds a version and makes it the head. `kept` replaces the project's kept draft.
    AddVersion {
        number: i64,
        tree: Digest,
        kept: Option<Digest>,
    },
    /// Adds a build, and points the preview or the site at it, as its purpose says.
    AddBuild(NewBuild),
    /// Sets who may open the project's site.
    SetSiteAudience(Actor, ProjectId, Audience),
    /// Sets the rules in force for the data of the project's site.
    SetSiteRules(Actor, ProjectId, AccessRules),
    /// Sets the renames that a data set has seen.
    SetRenames(DataSet, Renames),
    /// Writes an entry of the audit trail.
    Audit(Box<NewAuditEntry>),
    /// Queues a message.
    SendMail(Box<NewMail>),
    /// Changes documents. The commit must be to their data set's channel.
    WriteData(Box<DataWrite>),
    /// Records the remote's commit that a pull has taken in.
    Sync(ProjectId, SyncPoint),
    /// Settles open holds, closes open steps, writes the terminal event and closes the channel.
    End(StatusChange),
}

impl Effect {
    /// Returns whether the effect counts or moves what several channels share: the caps on runs, or
    /// a user's money.
    pub(super) fn needs_admission_lock(&self) -> bool {
        !matches!(
            self,
            Self::RenewLease(_)
                | Self::RenewHold { .. }
                | Self::Heartbeat
                | Self::StoreTurn { .. }
                | Self::ChooseTemplate { .. }
                | Self::AddVersion { .. }
                | Self::AddBuild(_)
                | Self::Sync(..)
                | Self::SetSiteAudience(..)
                | Self::SetSiteRules(..)
                | Self::SetRenames(..)
                | Self::WriteData(_)
                | Self::Audit(_)
                | Self::SendMail(_)
        )
    }
}

impl CommitContext<'_> {
    pub(super) async fn apply_effect(&mut self, effect: &Effect) -> Result<(), CommitError> {
        if self.channel.closed && !matches!(effect, Effect::Settle { .. } | Effect::Release(_)) {
            return Err(Refusal::Fenced.into());
        }

        match effect {
            Effect::Admit(run) => self.admit(run).await?,
            Effect::Claim { worker, lease } => self.claim(worker, *lease).await?,
            Effect::RenewLease(lease) => self.renew_lease(*lease).await?,
            Effect::HandBack => self.hand_back().await?,
            Effect::Heartbeat => runs::record_heartbeat(self.db, self.id, self.now).await?,
            Effect::StoreTurn { body, draft } => self.store_turn(body, draft).await?,
            Effect::Wait(quote, life) => self.wait_for_approval(quote, *life).await?,
            Effect::Decide {
                by,
                quote,
                approved,
            } => self.decide_quote(by, quote.as_ref(), *approved).await?,
            Effect::End(change) => self.end_run(change.clone()).await?,

            Effect::Hold(hold) => {
                self.output_limit = holds::place(self.db, self.id, hold, self.now).await?;
            }
            Effect::RenewHold {
                call,
                estimate,
                life,
            } => {
                holds::renew(self.db, call, estimate, self.now + millis(*life)).await?;
            }
            Effect::Settle { call, usage } => self.settle_call(call, usage.clone()).await?,
            Effect::Release(call) => ledger::release(self.db, call, self.now).await?,
            Effect::SettleExpired => self.settle_orphans(Orphans::Expired).await?,

            Effect::ChooseTemplate {
                template,
                tree,
                name,
            } => {
                projects::choose_template(self.db, self.id, template, tree, name).await?;
            }
            Effect::AddVersion { number, tree, kept } => {
                versions::add(self.db, self.id, *number, tree, kept.as_ref(), self.now).await?;
                self.added_version = true;
            }
            Effect::AddBuild(build) => builds::add(self.db, self.id, build, self.now).await?,
            Effect::Sync(project, synced) => {
                remotes::record_sync(&mut *self.db, project, synced).await?
            }

            Effect::SetSiteAudience(by, project, audience) => {
                audiences::set_site_audience(self.db, by, project, *audience).await?;
            }
            Effect::SetSiteRules(by, project, access) => {
                rules::save(self.db, by, project, access).await?
            }
            Effect::SetRenames(set, renames) => rules::save_renames(self.db, set, renames).await?,
            Effect::Audit(entry) => entry.write(&mut *self.db).await?,
            Effect::SendMail(mail) => {
                mail.queue(&mut *self.db).await?;
            }
            Effect::WriteData(write) => self.write_data(write).await?,
        }

        Ok(())
    }
}
