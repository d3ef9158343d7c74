//! One metered call, from its hold to its settlement, whatever its client and its provider do.

use std::sync::Arc;
use std::{future, io};

use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::body_budget::BodyPermit;
use super::{GatewayState, MeterGrant, errors};
use crate::limits;
use crate::llm::{ExternalRequest, GatewayError, RequestSummary, UsageTracker};
use crate::meter::Model;
use crate::protocol::ids::{Epoch, UserId};

/// Gives the waiting handler its response, or an error.
pub type Responder = oneshot::Sender<Result<Response, GatewayError>>;
/// Writes the body of a streamed response. An error breaks the connection.
pub type BodySender = mpsc::Sender<io::Result<Bytes>>;

/// A request that has been authorised and prepared, and is ready to be sent to its provider.
pub struct Exchange {
    pub(super) gateway: Arc<GatewayState>,
    pub grant: MeterGrant,
    /// The run's user, who owns the key if the model is called with an own one.
    pub user: Option<UserId>,
    pub model: Model,
    pub request: ExternalRequest,
    pub summary: RequestSummary,
    /// The headers and the URI that the client sent.
    pub head: Parts,
    pub _body_permit: BodyPermit,
}

/// How far a call has come. It is kept outside the relay's future, which may be dropped at any
/// point.
pub struct Progress {
    /// Taken when a streamed response begins.
    pub responder: Option<Responder>,
    /// Set when a streamed response begins.
    pub body: Option<BodySender>,
    pub usage: UsageTracker,
    /// Whether the provider may have accepted the request, and so may bill it.
    pub may_be_billed: bool,
}

/// The last thing that the client is sent. It is held back until the call is settled, so that a run
/// which ends on it finds the call paid.
pub enum Ending {
    Error(GatewayError),
    /// A response that is not streamed.
    Response(Response),
    /// The last bytes of a stream that is complete.
    StreamEnd(Bytes),
    /// The last bytes of a stream that broke off, or nothing if the client has left.
    StreamCut(Bytes),
}

impl Exchange {
    /// Places the hold, relays the call, settles it, and only then lets the response end.
    pub async fn run(mut self, responder: Responder) {
        let hold = self.new_hold();
        let epoch = match self.place_hold(&hold, &responder).await {
            Ok(epoch) => epoch,
            Err(error) => {
                self.log_shortfall().await;
                // The client may have left.
                let _ = responder.send(Err(error));
                return;
            }
        };
        let is_held = epoch.is_some();

        let progress = Mutex::new(Progress {
            responder: Some(responder),
            body: None,
            usage: UsageTracker::new(self.request.route.api.into()),
            may_be_billed: false,
        });
        let ending = tokio::select! {
            ending = self.relay(&progress) => ending,
            never = self.keep_renewing(&hold, &progress), if is_held => match never {},
            () = self.until_run_ends(epoch) => Ending::Error(errors::run_ended()),
            () = self.gateway.closing.cancelled() => Ending::Error(errors::shutting_down()),
        };

        let progress = progress.into_inner();
        if is_held {
            self.settle(&hold, self.usage(&hold, &progress)).await;
        }
        progress.finish(ending).await;
    }

    /// Returns once the run has left the epoch of the call's hold. A free call has none.
    async fn until_run_ends(&self, epoch: Option<Epoch>) {
        let Some(epoch) = epoch else {
            return future::pending().await;
        };

        let events = &self.gateway.events;
        events.superseded(&self.grant.channel, epoch).await;
    }
}

impl Progress {
    /// Sends the client the ending of its response, if it is still there.
    async fn finish(self, ending: Ending) {
        if let Some(body) = self.body {
            let _ = timeout(limits::WRITE_TIMEOUT, end_stream(body, ending)).await;
            return;
        }

        let result = match ending {
            Ending::Response(response) => Ok(response),
            Ending::Error(error) => Err(error),
            Ending::StreamEnd(_) | Ending::StreamCut(_) => return,
        };
        if let Some(responder) = self.responder {
            let _ = responder.send(result);
        }
    }
}

/// Ends a streamed response. One that is not complete must reach its client as broken.
async fn end_stream(body: BodySender, ending: Ending) {
    let is_complete = matches!(ending, Ending::StreamEnd(_));

    if let Ending::StreamEnd(rest) | Ending::StreamCut(rest) = ending
        && !rest.is_empty()
    {
        let _ = body.send(Ok(rest)).await;
    }
    if !is_complete {
        let _ = body.send(Err(io::ErrorKind::UnexpectedEof.into())).await;
    }
}
