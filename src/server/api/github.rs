//! Signing in with GitHub. A browser follows these routes, so a failure leads back to the sign-in screen, with `?github=CAUSE`.

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::accounts::github::Flow;
use crate::protocol::{Digest, ErrorAnswer};
use crate::server::error::ApiError;
use crate::server::extract::Query;
use crate::server::rate::Scope;
use crate::server::transport::Address;
use crate::server::{Server, Shared, cookies};
use crate::token;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Answer {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

/// Send a browser to GitHub to sign in.
#[utoipa::path(get, path = "/auth/github", security(()), responses((status = 303), (status = "default", body = ErrorAnswer)))]
pub async fn start_github(State(server): Shared, Extension(address): Extension<Address>) -> Result<Response, ApiError> {
    let (state, verifier) = (token::new_secret(), token::new_secret());
    let url = flow(&server, address)?.start_url(&state, &verifier);
    let cookie = cookies::GITHUB.set(&server.config, Some(format!("{state}.{verifier}")));
    Ok(([cookie], Redirect::to(url.as_str())).into_response())
}

/// Where GitHub sends the browser back to.
#[utoipa::path(get, path = "/auth/github/callback", security(()), params(Answer),
    responses((status = 303), (status = "default", body = ErrorAnswer)))]
pub async fn finish_github(
    State(server): Shared,
    Extension(address): Extension<Address>,
    Query(answer): Query<Answer>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let (flow, spent) = (flow(&server, address)?, cookies::GITHUB.set(&server.config, None));
    let refuse = |cause: &str, detail: &str| {
        tracing::warn!(security = "github_refused", cause, detail, %address);
        Ok(([spent.clone()], Redirect::to(&format!("/?github={cause}"))).into_response())
    };
    let asked = cookies::GITHUB.read(&server.config, &headers).unwrap_or_default();
    let is_ours = |(state, _): &(&str, &str)| answer.state.as_ref().map(Digest::of) == Some(Digest::of(state));
    let Some((_, verifier)) = asked.split_once('.').filter(is_ours) else { return refuse("expired", "") };
    let identity = match (answer.code, answer.error.as_deref().unwrap_or_default()) {
        (Some(code), _) => flow.identify(&server.models.http, &code, verifier).await,
        (None, "access_denied") => return refuse("denied", ""),
        (None, error) => Err(error.to_owned()),
    };
    let identity = match identity {
        Ok(identity) => identity,
        Err(cause) => return refuse("failed", &cause),
    };
    let Some(user) = server.store.user_of_github(&identity.id, &identity.verified_emails).await? else {
        return refuse("uninvited", &identity.id);
    };
    let session = cookies::SESSION.set(&server.config, Some(server.accounts.start_session(&user.id).await?));
    Ok((AppendHeaders([spent, session]), Redirect::to("/")).into_response())
}

fn flow(server: &Server, address: Address) -> Result<Flow<'_>, ApiError> {
    let unset = || ApiError::not_found("way to sign in").hint("Set `github.client_id` and `github.client_secret`.");
    let flow = Flow::new(&server.config).ok_or_else(unset)?;
    server.rates.take(Scope::Github, &address).map(|()| flow)
}
