//! The meter under /llm, for whoever has a run's `llm` token.

use axum::Router;
use axum::extract::Request;
use axum::routing::any;

use super::http::extract::Path;
use crate::llm::Refusal;
use crate::meter::{Gateway, Pass};
use crate::protocol::ids::ChannelId;
use crate::protocol::log::RunScope;
use crate::token::{Signer, TokenError};

pub fn router(gateway: Gateway, signer: Option<Signer>) -> Router {
    let answer = async move |Path((id, path)): Path<(String, String)>, request: Request| {
        let admit = |tokens: &[String]| {
            let signer = signer.as_ref().ok_or_else(|| {
                Refusal::Unavailable("the meter is off until `realtime_secret` is set".into())
            })?;
            let channel: ChannelId = id.parse().map_err(Refusal::NotFound)?;
            let verdicts = tokens
                .iter()
                .map(|token| signer.verify(token, &channel, &[RunScope::Llm]));
            let best = verdicts.min_by_key(|verdict| {
                (
                    verdict.is_err(),
                    verdict.as_ref().err() == Some(&TokenError::Signature),
                )
            });
            let grant = best
                .unwrap_or(Err(TokenError::Signature))
                .map_err(|error| Refusal::Unauthorized(error.to_string()))?;

            Ok(Pass::of(channel, grant.holder))
        };
        gateway.answer(&path, request, admit).await
    };
    Router::new().route("/llm/{id}/{*path}", any(answer))
}
