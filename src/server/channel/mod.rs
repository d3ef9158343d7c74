//! The live channel under /rt: any producer and any viewer, with nothing but a signed token.

mod publish;
mod view;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::auth::access;
use super::http::error::ApiError;
use super::http::extract::{Path, bearer};
use super::http::transport;
use crate::bus::Bus;
use crate::config::Config;
use crate::events::Events;
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Live, RunScope, RunToken};
use crate::protocol::text::sentence;
use crate::store::Store;
use crate::token::{Grant, Holder, Signer};

pub use self::publish::published_to;

/// All that these routes need, so that the edge can serve them with no accounts, files or workers.
pub struct Realtime {
    pub config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub bus: Bus,
    pub signer: Option<Signer>,
    pub stop: CancellationToken,
}

type Shared = State<Arc<Realtime>>;

pub fn router(realtime: Arc<Realtime>) -> Router {
    let preflight = async || (StatusCode::NO_CONTENT, transport::PREFLIGHT);
    Router::new()
        .route("/rt/health", get(health))
        .route("/rt/runs/{id}", get(view::view).options(preflight))
        .route(
            "/rt/runs/{id}/events",
            post(publish::publish).options(preflight),
        )
        .route("/rt/runs/{id}/token", post(renew).options(preflight))
        .method_not_allowed_fallback(async || ApiError::wrong_method())
        .route_layer(axum::middleware::map_response(async |response| {
            open_to_any_page(response)
        }))
        .with_state(realtime)
}

/// No cookie counts here, so a page can do only what its token allows.
fn open_to_any_page(mut response: Response) -> Response {
    response.headers_mut().insert(
        header::ACCESS_CONTROL_ALLOW_ORIGIN,
        HeaderValue::from_static("*"),
    );
    response
}

async fn health(State(realtime): Shared) -> Json<Value> {
    Json(json!({"ok": true, "realtime": realtime.signer().is_ok()}))
}

/// Only while a run of ours is active: the life of a foreign channel's tokens is for their minter to decide.
async fn renew(
    State(realtime): Shared,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<RunToken>, ApiError> {
    let any = [RunScope::Publish, RunScope::Subscribe, RunScope::Llm];
    let (channel, Grant { scope, holder }) = realtime.admit(&id, bearer(&headers), &any)?;

    match realtime
        .store
        .channel(&channel)
        .await?
        .filter(|state| !state.foreign)
    {
        None => {
            return Err(ApiError::forbidden(
                "only the tokens of this server's own runs can be renewed",
            ));
        }
        Some(state) if state.closed => return Err(ApiError::run_ended()),
        Some(_) => realtime.check_holder(&channel, holder.as_ref()).await?,
    }

    Ok(Json(realtime.signer()?.mint(
        &channel,
        scope,
        scope.life(),
        holder.as_ref(),
    )))
}

impl Realtime {
    /// For `holder`, as [`super::auth::caller::Viewer::holder`] names them.
    pub fn live(&self, run: &RunId, holder: &Holder) -> Option<Live> {
        let scope = RunScope::Subscribe;
        let RunToken { token, expires_at } =
            self.signer()
                .ok()?
                .mint(&run.into(), scope, scope.life(), Some(holder));
        let origin = self.config.public_origin().replacen("http", "ws", 1);

        Some(Live {
            url: format!("{origin}/rt/runs/{run}?token={token}"),
            expires_at,
        })
    }

    fn signer(&self) -> Result<&Signer, ApiError> {
        self.signer
            .as_ref()
            .filter(|_| self.config.realtime)
            .ok_or_else(|| {
                let advice = if self.config.realtime {
                    "Set `realtime_secret`."
                } else {
                    "Set `realtime = true`."
                };
                ApiError::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "realtime_off",
                    "the live channel is off",
                )
                .hint(advice)
            })
    }

    fn admit(
        &self,
        id: &str,
        token: Option<&str>,
        scopes: &[RunScope],
    ) -> Result<(ChannelId, Grant), ApiError> {
        let signer = self.signer()?;
        let channel: ChannelId = id
            .parse()
            .map_err(|fault: String| ApiError::not_found("run").hint(sentence(&fault)))?;
        let grant = signer.verify(token.unwrap_or_default(), &channel, scopes)?;
        Ok((channel, grant))
    }

    /// Refuses a signed token whose session or API token has ended.
    pub(super) async fn check_credential(&self, holder: Option<&Holder>) -> Result<(), ApiError> {
        match holder.and_then(|holder| holder.credential.as_ref()) {
            Some(credential) if !self.store.is_live_credential(credential).await? => {
                let message = "the sign-in or API token that this token came from was revoked";
                Err(ApiError::new(
                    StatusCode::UNAUTHORIZED,
                    "unauthorized",
                    message,
                ))
            }
            _ => Ok(()),
        }
    }

    async fn check_holder(&self, run: &ChannelId, holder: Option<&Holder>) -> Result<(), ApiError> {
        match holder {
            Some(holder)
                if access::is_shut_out(&self.store, holder, &run.as_str().to_owned().into())
                    .await? =>
            {
                Err(ApiError::forbidden(
                    "this token was made for someone who can no longer see the run",
                ))
            }
            _ => Ok(()),
        }
    }
}
