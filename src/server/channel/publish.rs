//! Taking a batch from a producer.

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
use crate::server::http::extract::{Path, bearer, read_body};
use crate::server::state::Realtime;
use crate::store::{BatchId, Commit, CommitError, Fence, Foreign, Publication, Refusal};
use crate::token::Holder;

pub async fn publish(
    State(realtime): RealtimeState,
    Path(id): Path<String>,
    request: Request,
) -> Result<Json<Accepted>, ApiError> {
    let (channel, grant) = realtime.admit(&id, bearer(request.headers()), &[RunScope::Publish])?;
    access::require_live_credential(&realtime.store, grant.holder.as_ref()).await?;

    realtime.take(channel, grant.holder, request).await
}

impl Realtime {
    /// Stores the batch in a request that may publish to the channel.
    pub async fn take(
        &self,
        channel: ChannelId,
        holder: Option<Holder>,
        request: Request,
    ) -> Result<Json<Accepted>, ApiError> {
        let id = batch_id(request.headers())?;
        let body = read_body(request.into_body(), limits::JSON_BODY_BYTES).await?;
        let batch = Batch::parse(&body)?;
        let settings = &self.config.channels;

        // The id alone spares most foreign batches a read.
        let state = if channel.may_be_a_run() {
            Box::pin(self.store.channel(&channel)).await?
        } else {
            None
        };
        let ours = state.as_ref().is_some_and(|state| !state.foreign);

        if let Some(user) = state
            .filter(|state| !state.closed)
            .and_then(|state| state.user)
            && let Some(quota) = self.config.storage.quota_mb.bytes()
            && Box::pin(self.store.stored_bytes(&user)).await? >= quota
        {
            return Err(Refusal::StorageFull(quota >> 20).into());
        }

        if !ours && channel.may_be_a_run() {
            // A token that we made for a run since deleted opens no foreign channel.
            Box::pin(self.check_holder(&channel, holder.as_ref())).await?;
        }

        let foreign = (!ours).then(|| Foreign {
            finishes: batch.has_terminal_status(),
            life: seconds(settings.quiet_seconds),
            afterlife: seconds(settings.finished_seconds),
        });

        let events = if ours { batch.for_run()? } else { batch }.into_events();
        let max_bytes = settings
            .size_mb
            .get()
            .map_or(i64::MAX, |size| i64::from(size) << 20);
        let count = events.len();
        let fence = Fence::Published(Publication {
            batch: id,
            max_bytes,
            foreign,
        });

        // A viewer may leave as soon as it has the batch.
        let subscribers = self.events.readers(&channel);
        match self
            .events
            .commit(Commit {
                channel,
                fence,
                events,
                effects: Vec::new(),
            })
            .await
        {
            Ok(_) => Ok(Json(Accepted {
                ok: true,
                accepted: count,
                subscribers,
                duplicate: false,
            })),
            Err(CommitError::Refused(Refusal::Duplicate)) => Ok(Json(Accepted {
                ok: true,
                accepted: 0,
                subscribers,
                duplicate: true,
            })),
            Err(CommitError::Refused(Refusal::Fenced)) => Err(ApiError::run_ended()),
            Err(error) => Err(error.into()),
        }
    }
}

fn batch_id(headers: &HeaderMap) -> Result<Option<BatchId>, ApiError> {
    let [producer, number] = ["producer-id", "producer-seq"].map(|name| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    });
    if producer.is_none() && number.is_none() {
        return Ok(None);
    }

    let producer =
        producer.filter(|producer| (1..=limits::CHANNEL_ID_CHARS).contains(&producer.len()));
    let number = number
        .and_then(|number| number.parse().ok())
        .filter(|number| *number >= 0);
    let id = producer.zip(number).map(|(producer, number)| BatchId {
        producer: producer.to_owned(),
        number,
    });

    id.map(Some).ok_or_else(|| {
        ApiError::invalid(format!(
            "Producer-Id, of 1 to {} ASCII characters, and Producer-Seq, a whole number from 0, go together",
            limits::CHANNEL_ID_CHARS
        ))
    })
}
