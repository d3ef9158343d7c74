//! Signs, verifies and renews the live channel's tokens.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};

use super::RealtimeState;
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Live, RunScope, RunToken};
use crate::protocol::text::to_sentence;
use crate::server::auth::access;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, bearer_token};
use crate::server::state::Realtime;
use crate::token::{Holder, Signer, TokenClaims};

/// Exchanges a token for a fresh one, while a run of ours is active. How long a foreign channel's
/// tokens last is for their signer to decide.
pub async fn renew_token(
    State(realtime): RealtimeState,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<RunToken>, ApiError> {
    let any_scope = [RunScope::Publish, RunScope::Subscribe, RunScope::Llm];
    let (channel, TokenClaims { scope, holder }) =
        realtime.verify_token(&id, bearer_token(&headers), &any_scope)?;

    let state = realtime.store.channel(&channel).await?;
    let Some(state) = state.filter(|state| !state.foreign) else {
        return Err(ApiError::forbidden(
            "only the tokens of this server's own runs can be renewed",
        ));
    };
    if state.closed {
        return Err(ApiError::run_ended());
    }
    realtime.check_holder(&channel, holder.as_ref()).await?;

    let signer = realtime.require_signer()?;
    Ok(Json(signer.mint(
        &channel,
        scope,
        scope.lifetime(),
        holder.as_ref(),
    )))
}

impl Realtime {
    /// Returns a WebSocket URL at which `holder` can follow a run, unless the live channel is off.
    pub fn subscription_url(&self, run: &RunId, holder: &Holder) -> Option<Live> {
        let signer = self.require_signer().ok()?;
        let scope = RunScope::Subscribe;
        let RunToken { token, expires_at } =
            signer.mint(&run.into(), scope, scope.lifetime(), Some(holder));

        let origin = self.config.public_origin().replacen("http", "ws", 1);
        Some(Live {
            url: format!("{origin}/rt/runs/{run}?token={token}"),
            expires_at,
        })
    }

    /// Returns the signer, or a 503 that says how to turn the live channel on.
    pub(super) fn require_signer(&self) -> Result<&Signer, ApiError> {
        let hint = match &self.signer {
            _ if !self.config.realtime => "Set `realtime = true`.",
            None => "Set `realtime_secret`.",
            Some(signer) => return Ok(signer),
        };

        let message = "the live channel is off";
        Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "realtime_off", message).hint(hint))
    }

    /// Parses a channel's id, and checks that `token` opens that channel with one of `scopes`.
    pub(super) fn verify_token(
        &self,
        id: &str,
        token: Option<&str>,
        scopes: &[RunScope],
    ) -> Result<(ChannelId, TokenClaims), ApiError> {
        let signer = self.require_signer()?;
        let channel: ChannelId = id
            .parse()
            .map_err(|reason: String| ApiError::not_found("run").hint(to_sentence(&reason)))?;

        let grant = signer.verify(token.unwrap_or_default(), &channel, scopes)?;
        Ok((channel, grant))
    }

    /// Refuses a token that was signed for someone who can no longer see the channel's run.
    pub(super) async fn check_holder(
        &self,
        channel: &ChannelId,
        holder: Option<&Holder>,
    ) -> Result<(), ApiError> {
        let Some(holder) = holder else {
            return Ok(());
        };

        let run = RunId::from(channel.as_str().to_owned());
        if access::has_lost_access(&self.store, holder, &run).await? {
            return Err(ApiError::forbidden(
                "this token was made for someone who can no longer see the run",
            ));
        }
        Ok(())
    }
}
