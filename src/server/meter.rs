//! The meter's routes under /llm, for whoever has a run's `llm` token.

use axum::Router;
use axum::extract::Request;
use axum::routing::any;

use super::http::extract::Path;
use crate::llm::GatewayError;
use crate::meter::{Gateway, MeterGrant};
use crate::protocol::ids::ChannelId;
use crate::protocol::log::RunScope;
use crate::token::{Signer, TokenError};

/// Returns the routes under /llm. With no `signer`, they refuse every request.
pub fn router(gateway: Gateway, signer: Option<Signer>) -> Router {
    let relay = async move |Path((id, path)): Path<(String, String)>, request: Request| {
        let authorize = |tokens: &[String]| verify_tokens(signer.as_ref(), &id, tokens);
        gateway.handle(&path, request, authorize).await
    };

    Router::new().route("/llm/{id}/{*path}", any(relay))
}

/// Checks that one of a request's `tokens` opens the meter for the channel `id`. A request can have
/// several, because providers' clients put their keys in different places.
fn verify_tokens(
    signer: Option<&Signer>,
    id: &str,
    tokens: &[String],
) -> Result<MeterGrant, GatewayError> {
    let Some(signer) = signer else {
        let message = "the meter is off until `realtime_secret` is set";
        return Err(GatewayError::Unavailable(message.into()));
    };
    let channel: ChannelId = id.parse().map_err(GatewayError::NotFound)?;

    // The error to report is that of the first token that is really ours, if there is one.
    let mut best_error = TokenError::Signature;
    for token in tokens {
        match signer.verify(token, &channel, &[RunScope::Llm]) {
            Ok(grant) => return Ok(MeterGrant::from_token(channel, grant.holder)),
            Err(error) if best_error == TokenError::Signature => best_error = error,
            Err(_) => {}
        }
    }

    Err(GatewayError::Unauthorized(best_error.to_string()))
}
