//! Takes a batch of events from a producer.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::HeaderMap;

use super::RealtimeState;
use crate::config::seconds;
use crate::limits;
use crate::protocol::ids::ChannelId;
use crate::protocol::log::{Accepted, Batch, RunScope};
use crate::server::auth::access;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, bearer_token, read_body};
use crate::server::state::Realtime;
use crate::store::{
    BatchId, Channel, ChannelExpiry, Commit, CommitError, Fence, Publication, Refusal,
};
use crate::token::Holder;

/// Appends a batch to a channel, for the holder of a `publish` token.
pub async fn publish_batch(
    State(realtime): RealtimeState,
    Path(id): Path<String>,
    request: Request,
) -> Result<Json<Accepted>, ApiError> {
    let token = bearer_token(request.headers());
    let (channel, grant) = realtime.verify_token(&id, token, &[RunScope::Publish])?;
    access::require_live_credential(&realtime.store, grant.holder.as_ref()).await?;

    let accepted = realtime
        .append_batch(channel, grant.holder, request)
        .await?;
    Ok(Json(accepted))
}

impl Realtime {
    /// Stores the batch in a request's body. The caller has checked that it may publish here.
    pub async fn append_batch(
        &self,
        channel: ChannelId,
        holder: Option<Holder>,
        request: Request,
    ) -> Result<Accepted, ApiError> {
        let batch_id = parse_batch_id(request.headers())?;
        let body = read_body(request.into_body(), limits::JSON_BODY_BYTES).await?;
        let mut batch = Batch::parse(&body)?;

        let settings = &self.config.channels;
        let mut foreign = None;
        if self.check_channel(&channel, holder.as_ref()).await? == ChannelKind::Run {
            batch = batch.for_run()?;
        } else {
            foreign = Some(ChannelExpiry {
                finishes: batch.has_terminal_status(),
                life: seconds(settings.quiet_seconds),
                finished_life: seconds(settings.finished_seconds),
            });
        }
        let max_bytes = settings
            .size_mb
            .get()
            .map_or(i64::MAX, |megabytes| i64::from(megabytes) << 20);

        // Counted before the commit, because a viewer may leave as soon as it has the batch.
        let subscribers = self.events.reader_count(&channel);
        let events = batch.into_events();
        let count = events.len();
        let commit = Commit {
            channel,
            fence: Fence::Published(Publication {
                batch: batch_id,
                max_bytes,
                foreign,
            }),
            events,
            effects: Vec::new(),
        };

        let duplicate = match self.events.commit(commit).await {
            Ok(_) => false,
            Err(CommitError::Refused(Refusal::Duplicate)) => true,
            Err(CommitError::Refused(Refusal::Fenced)) => return Err(ApiError::run_ended()),
            Err(error) => return Err(error.into()),
        };
        Ok(Accepted {
            ok: true,
            accepted: if duplicate { 0 } else { count },
            subscribers,
            duplicate,
        })
    }

    /// Returns what kind of channel an id names, or refuses a batch for it.
    async fn check_channel(
        &self,
        channel: &ChannelId,
        holder: Option<&Holder>,
    ) -> Result<ChannelKind, ApiError> {
        // The id alone spares most foreign batches a read.
        if !channel.may_be_a_run() {
            return Ok(ChannelKind::Foreign);
        }

        if let Some(state) = self.store.channel(channel).await? {
            self.check_storage_quota(&state).await?;
            if !state.foreign {
                return Ok(ChannelKind::Run);
            }
        }

        // A token that we signed for a run since deleted must not open a foreign channel.
        self.check_holder(channel, holder).await?;
        Ok(ChannelKind::Foreign)
    }

    /// Refuses a batch for an open channel whose user has used up their storage.
    async fn check_storage_quota(&self, channel: &Channel) -> Result<(), ApiError> {
        if !channel.closed
            && let Some(user) = &channel.user
            && let Some(quota) = self.config.storage.quota_mb.bytes()
            && self.store.stored_bytes(user).await? >= quota
        {
            return Err(Refusal::StorageFull(quota >> 20).into());
        }

        Ok(())
    }
}

#[derive(PartialEq)]
enum ChannelKind {
    /// The log of one of this server's runs.
    Run,
    /// A channel that belongs to no run, and expires.
    Foreign,
}

/// Reads `Producer-Id` and `Producer-Seq`, which together make a repeated batch be stored once.
fn parse_batch_id(headers: &HeaderMap) -> Result<Option<BatchId>, ApiError> {
    let header_text = |name| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let producer = header_text("producer-id");
    let number = header_text("producer-seq");
    if producer.is_none() && number.is_none() {
        return Ok(None);
    }

    if let Some(producer) = producer
        && (1..=limits::CHANNEL_ID_CHARS).contains(&producer.len())
        && let Some(Ok(number @ 0..)) = number.map(str::parse)
    {
        let producer = producer.to_owned();
        return Ok(Some(BatchId { producer, number }));
    }

    Err(ApiError::invalid(format!(
        "Producer-Id, of 1 to {} ASCII characters, and Producer-Seq, a whole number from 0, go \
         together",
        limits::CHANNEL_ID_CHARS
    )))
}
