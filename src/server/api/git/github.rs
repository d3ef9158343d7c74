//! GitHub's OAuth, to sign in or to reach repositories. A browser follows these routes, so a failure leads back to a screen, with `?github=CAUSE`.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;

use super::credentials;
use crate::accounts::github::Flow;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::Digest;
use crate::protocol::projects::{Authorization, NewAuthorization};
use crate::protocol::team::Access;
use crate::server::auth::caller::Caller;
use crate::server::http::client::ClientAddress;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Query};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};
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
pub async fn start_github(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
) -> Result<Response, ApiError> {
    let state = token::new_secret();
    let verifier = token::new_secret();
    let url = flow(&server, address)
        .await?
        .start_url("user:email", &state, &verifier);
    let cookie = cookies::GITHUB.set(&server.config, Some(format!("{state}.{verifier}")));
    Ok(([cookie], Redirect::to(url.as_str())).into_response())
}

/// Begin to connect the caller's GitHub account, for its repositories. Only the browser that asks can finish.
#[utoipa::path(post, path = "/git/oauth", request_body = NewAuthorization,
    responses((status = 200, body = Authorization), (status = "default", body = ErrorAnswer)))]
pub async fn authorize_github(
    State(server): ServerState,
    caller: Caller,
    Extension(address): Extension<ClientAddress>,
    JsonBody(NewAuthorization { project_id }): JsonBody<NewAuthorization>,
) -> Result<Response, ApiError> {
    let state = token::new_secret();
    let verifier = token::new_secret();
    let user = &caller.user.id;
    let url = flow(&server, address)
        .await?
        .start_url("repo", &state, &verifier)
        .into();
    let project = match project_id {
        Some(id) => caller
            .project(&server, &id.into(), Access::View)
            .await?
            .id
            .to_string(),
        None => String::new(),
    };

    let cookie = cookies::GITHUB.set(
        &server.config,
        Some(format!("{state}.{verifier}.{user}.{project}")),
    );
    Ok(([cookie], Json(Authorization { url })).into_response())
}

/// Where GitHub sends the browser back to.
#[utoipa::path(get, path = "/auth/github/callback", security(()), params(Answer),
    responses((status = 303), (status = "default", body = ErrorAnswer)))]
pub async fn finish_github(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    Query(answer): Query<Answer>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let flow = flow(&server, address).await?;
    let spent = cookies::GITHUB.set(&server.config, None);
    let asked = cookies::GITHUB
        .read(&server.config, &headers)
        .unwrap_or_default();
    let mut parts = asked.split('.');
    let [state, verifier, member, project] = [(); 4].map(|()| parts.next().unwrap_or_default());
    let screen = match (member, project) {
        ("", _) => "/".to_owned(),
        (_, "") => "/account".to_owned(),
        (_, project) => format!(
            "/projects/{}",
            project.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "")
        ),
    };

    let back = |cause: &str| {
        Ok((
            [spent.clone()],
            Redirect::to(&format!("{screen}?github={cause}")),
        )
            .into_response())
    };

    let refuse = |cause: &str, detail: &str| {
        tracing::warn!(security = "github_refused", cause, detail, %address);
        back(cause)
    };

    if verifier.is_empty() || answer.state.as_ref().map(Digest::of) != Some(Digest::of(state)) {
        return refuse("expired", "");
    }

    let granted = match (answer.code, answer.error.as_deref().unwrap_or_default()) {
        (Some(code), _) => flow
            .exchange(&server.models.http, &code, verifier)
            .await
            .map_err(|error| error.to_string()),
        (None, "access_denied") => return refuse("denied", ""),
        (None, error) => Err(error.to_owned()),
    };
    let token = match granted {
        Ok(token) => token,
        Err(cause) => return refuse("failed", &cause),
    };

    if !member.is_empty() {
        let session = cookies::SESSION
            .read(&server.config, &headers)
            .unwrap_or_default();
        let Some(user) = server
            .accounts
            .resume(&session)
            .await?
            .filter(|user| user.id.as_str() == member)
        else {
            return refuse("expired", "");
        };

        return match credentials::save(
            &server,
            &user.id,
            credentials::github_origin(&server),
            "",
            &token,
        )
        .await
        {
            Ok(_) => back("connected"),
            Err(error) => refuse("failed", error.code()),
        };
    }

    let identity = match credentials::api(&server, token.into()).identify().await {
        Ok(identity) => identity,
        Err(cause) => return refuse("failed", &cause.to_string()),
    };

    let Some(user) = server
        .store
        .user_of_github(&identity.id, &identity.verified_emails)
        .await?
    else {
        return refuse("uninvited", &identity.id);
    };

    let session = cookies::SESSION.set(
        &server.config,
        Some(server.accounts.start_session(&user.id).await?),
    );
    Ok((AppendHeaders([spent, session]), Redirect::to("/")).into_response())
}

async fn flow(server: &Server, address: ClientAddress) -> Result<Flow<'_>, ApiError> {
    let unset = || {
        ApiError::not_found("way to sign in")
            .hint("Set `github.client_id` and `github.client_secret`.")
    };
    let flow = Flow::new(&server.config).ok_or_else(unset)?;
    server
        .rates
        .take(Scope::Github, &address)
        .await
        .map(|()| flow)
}
