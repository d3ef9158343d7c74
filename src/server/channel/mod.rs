//! The live channel under /rt: any producer and any viewer, with nothing but a signed token.

mod publish;
mod view;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::auth::access;
use super::http::cors;
use super::http::error::ApiError;
use super::http::extract::{Path, bearer};
use super::state::Realtime;
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Live, RunScope, RunToken};
use crate::protocol::text::sentence;
use crate::token::{Grant, Holder, Signer};

type RealtimeState = State<Arc<Realtime>>;

/// Returns the routes under /rt.
pub fn router(realtime: Arc<Realtime>) -> Router {
    let routes = Router::new()
        .route("/rt/health", get(health))
        .route("/rt/runs/{id}", get(view::view))
        .route("/rt/runs/{id}/events", post(publish::publish))
        .route("/rt/runs/{id}/token", post(renew))
        .method_not_allowed_fallback(async || ApiError::wrong_method())
        .with_state(realtime);

    // No cookie counts here, so a page can do only what its token allows.
    cors::allow_any_origin(routes)
}

async fn health(State(realtime): RealtimeState) -> Json<Value> {
    Json(json!({"ok": true, "realtime": realtime.signer().is_ok()}))
}

/// Only while a run of ours is active: the life of a foreign channel's tokens is for their minter to decide.
async fn renew(
    State(realtime): RealtimeState,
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
