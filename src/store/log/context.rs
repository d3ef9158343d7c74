//! The state of one commit while it is being applied.

use sqlx::AnyConnection;

use super::channels::ChannelState;
use super::summaries;
use crate::protocol::data::Document;
use crate::protocol::ids::{ChannelId, Seq};
use crate::protocol::log::{RawEvent, StoredEvent, Summary};
use crate::store::db::Dialect;
use crate::store::db::columns::Flag;
use crate::store::{Commit, CommitError, Committed, Effect};

/// One commit in progress, under its channel's lock. Effects are methods of this type.
pub struct CommitContext<'a> {
    pub db: &'a mut AnyConnection,
    pub dialect: Dialect,
    /// The channel's id. For a run's channel, it is the run's id too.
    pub id: &'a ChannelId,
    pub now: i64,
    /// The channel as the commit has left it so far.
    pub channel: ChannelState,
    pub output_limit: i64,
    pub documents: Vec<Option<Document>>,
    /// Whether the run's draft became a version in this commit, so that there is none to keep.
    pub added_version: bool,
    events: Vec<StoredEvent>,
    /// How many of `events` the run's stored summary already includes.
    summarized: usize,
}

impl<'a> CommitContext<'a> {
    /// Starts a commit whose own events the channel's head already counts.
    pub fn new(
        db: &'a mut AnyConnection,
        dialect: Dialect,
        commit: &'a Commit,
        channel: ChannelState,
        now: i64,
    ) -> Self {
        let first_seq = channel.head.0 - commit.events.len() as i64 + 1;
        let events = (first_seq..)
            .zip(&commit.events)
            .map(|(seq, event)| StoredEvent {
                seq: Seq(seq),
                at: now,
                raw: event.clone(),
            })
            .collect();

        Self {
            db,
            dialect,
            id: &commit.channel,
            now,
            channel,
            output_limit: 0,
            documents: Vec::new(),
            added_version: false,
            events,
            summarized: 0,
        }
    }

    /// Appends an event. It is inserted later, together with the rest of the group's events.
    pub fn append(&mut self, event: impl Into<RawEvent>) {
        self.channel.head.0 += 1;
        self.events.push(StoredEvent {
            seq: self.channel.head,
            at: self.now,
            raw: event.into(),
        });
    }

    /// Applies the effects, and then stores the channel's state and the run's summary.
    pub async fn finish(mut self, effects: &[Effect]) -> Result<Committed, CommitError> {
        let stored = self.channel;
        for effect in effects {
            self.apply_effect(effect).await?;
        }

        if self.channel != stored {
            sqlx::query("UPDATE channels SET head = $2, epoch = $3, closed = $4 WHERE id = $1")
                .bind(self.id)
                .bind(self.channel.head)
                .bind(self.channel.epoch)
                .bind(Flag(self.channel.closed))
                .execute(&mut *self.db)
                .await?;
        }

        let changes_summary = self.events[self.summarized..]
            .iter()
            .any(|event| Summary::reads(&event.raw.kind));
        if changes_summary && self.id.may_be_a_run() {
            self.update_summary().await?;
        }

        Ok(Committed {
            epoch: self.channel.epoch,
            closed: self.channel.closed,
            events: self.events.into(),
            output_limit: self.output_limit,
            documents: self.documents,
        })
    }

    /// Adds the events so far to the run's stored summary, and returns it. Returns `None` if the
    /// channel is not a run's.
    pub async fn update_summary(&mut self) -> Result<Option<Summary>, CommitError> {
        let start = std::mem::replace(&mut self.summarized, self.events.len());
        Ok(summaries::advance(self.db, self.id, &self.events[start..]).await?)
    }

    /// Leaves the events appended since the last update out of the run's stored summary.
    pub fn skip_summary(&mut self) {
        self.summarized = self.events.len();
    }
}
