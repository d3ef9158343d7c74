//! Routes for GitHub's OAuth, by which a user signs in or gives access to their repositories.
//!
//! A browser follows these routes, so a failure leads back to a screen, with `?github=CAUSE`.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;

use super::credentials::{github_api, github_origin, save_credential};
use crate::accounts::github::{Grant, OauthFlow};
use crate::protocol::ids::Digest;
use crate::protocol::projects::{Authorization, NewAuthorization};
use crate::protocol::team::{Access, SignInMethod};
use crate::server::api::common::sign_in::{client_of, record_refusal};
use crate::server::auth::caller::Caller;
use crate::server::http::client::ClientAddress;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{Actor, Client};
use crate::token;

/// Without `workflow`, GitHub refuses a push that adds or changes a file in `.github/workflows`.
const REPOSITORY_SCOPES: &str = "repo workflow";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CallbackParams {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

/// What the browser's cookie remembers while the user is at GitHub. Its parts are joined by dots.
struct PendingAuthorization<'a> {
    state: &'a str,
    /// The PKCE verifier.
    verifier: &'a str,
    /// The member who is connecting their account. It is empty for a sign-in.
    member: &'a str,
    /// The project to return to, or empty.
    project: &'a str,
}

/// How a callback ended.
enum Outcome {
    /// The user has a new session, with this secret.
    SignedIn(String),
    Connected,
    /// The screen is told the `cause`, and the log the `detail` as well.
    Refused {
        cause: &'static str,
        detail: String,
    },
}

/// Send a browser to GitHub to sign in.
#[utoipa::path(get, path = "/auth/github", security(()), responses((status = 303)))]
pub async fn start_github(
    State(server): ServerState,
    Extension(client): Extension<ClientAddress>,
) -> Result<Response, ApiError> {
    let flow = rate_limited_flow(&server, client).await?;
    let state = token::new_secret();
    let verifier = token::new_secret();

    let url = flow.start_url("user:email", &state, &verifier);
    let cookie = cookies::GITHUB.set(&server.config, Some(format!("{state}.{verifier}")));

    Ok(([cookie], Redirect::to(url.as_str())).into_response())
}

/// Begin to connect the caller's GitHub account, for access to its repositories.
///
/// Only the browser that sends this request can finish connecting.
#[utoipa::path(
    post, path = "/git/oauth",
    request_body = NewAuthorization,
    responses((status = 200, body = Authorization)),
)]
pub async fn authorize_github(
    State(server): ServerState,
    caller: Caller,
    Extension(client): Extension<ClientAddress>,
    JsonBody(body): JsonBody<NewAuthorization>,
) -> Result<Response, ApiError> {
    let flow = rate_limited_flow(&server, client).await?;
    let project = match body.project_id {
        Some(id) => {
            let project = caller.project(&server, &id.into(), Access::View).await?;
            project.id.to_string()
        }
        None => String::new(),
    };
    let state = token::new_secret();
    let verifier = token::new_secret();

    let url = flow.start_url(REPOSITORY_SCOPES, &state, &verifier).into();
    let pending = format!("{state}.{verifier}.{}.{project}", caller.user.id);
    let cookie = cookies::GITHUB.set(&server.config, Some(pending));

    Ok(([cookie], Json(Authorization { url })).into_response())
}

/// Finish signing in or connecting. GitHub sends the browser back to this route.
#[utoipa::path(
    get, path = "/auth/github/callback",
    security(()),
    params(CallbackParams),
    responses((status = 303)),
)]
pub async fn finish_github(
    State(server): ServerState,
    Extension(client): Extension<ClientAddress>,
    Query(params): Query<CallbackParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let config = &server.config;
    let flow = rate_limited_flow(&server, client).await?;
    let cookie = cookies::GITHUB.read(config, &headers).unwrap_or_default();
    let pending = PendingAuthorization::parse(&cookie);

    let outcome = match redeem_code(&server, &flow, &pending, params).await {
        Ok(grant) if pending.member.is_empty() => {
            sign_in(&server, grant, &client_of(client, &headers)).await?
        }
        Ok(grant) => connect_account(&server, &headers, pending.member, &grant).await?,
        Err(refused) => refused,
    };

    let mut new_cookies = vec![cookies::GITHUB.set(config, None)];
    let target = match outcome {
        Outcome::SignedIn(session) => {
            new_cookies.push(cookies::SESSION.set(config, Some(session)));
            "/".to_owned()
        }
        Outcome::Connected => format!("{}?github=connected", pending.screen()),
        Outcome::Refused { cause, detail } => {
            tracing::warn!(security = "github_refused", cause, detail, address = %client);
            format!("{}?github={cause}", pending.screen())
        }
    };

    Ok((AppendHeaders(new_cookies), Redirect::to(&target)).into_response())
}

impl<'a> PendingAuthorization<'a> {
    fn parse(cookie: &'a str) -> Self {
        let mut parts = cookie.split('.');
        let mut next = || parts.next().unwrap_or_default();

        Self {
            state: next(),
            verifier: next(),
            member: next(),
            project: next(),
        }
    }

    /// Returns the path of the screen that the user came from.
    fn screen(&self) -> String {
        if self.member.is_empty() {
            return "/".to_owned();
        }
        if self.project.is_empty() {
            return "/account".to_owned();
        }

        let is_unsafe = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        format!("/projects/{}", self.project.replace(is_unsafe, ""))
    }
}

impl Outcome {
    fn refused(cause: &'static str, detail: impl ToString) -> Self {
        Self::Refused {
            cause,
            detail: detail.to_string(),
        }
    }
}

/// Exchanges the callback's code for a token, if this is the browser that began the flow.
async fn redeem_code(
    server: &Server,
    flow: &OauthFlow<'_>,
    pending: &PendingAuthorization<'_>,
    params: CallbackParams,
) -> Result<Grant, Outcome> {
    // Digests are compared, so that the time taken tells nothing of the state.
    let state_matches = params.state.as_ref().map(Digest::of) == Some(Digest::of(pending.state));
    if pending.verifier.is_empty() || !state_matches {
        return Err(Outcome::refused("expired", ""));
    }

    let Some(code) = params.code else {
        return Err(match params.error.as_deref().unwrap_or_default() {
            "access_denied" => Outcome::refused("denied", ""),
            error => Outcome::refused("failed", error),
        });
    };

    flow.exchange(&server.models.http, &code, pending.verifier)
        .await
        .map_err(|error| Outcome::refused("failed", error))
}

/// Starts a session for the member whose GitHub account the token belongs to.
async fn sign_in(server: &Server, grant: Grant, client: &Client) -> Result<Outcome, ApiError> {
    if !server.config.allows_passwords() {
        return Ok(Outcome::refused("failed", "oidc.passwords is off"));
    }

    let identity = match github_api(server, grant.access_token).identify().await {
        Ok(identity) => identity,
        Err(error) => return Ok(Outcome::refused("failed", error)),
    };

    let user = server
        .store
        .user_of_github(&identity.id, &identity.verified_emails)
        .await?;

    let method = SignInMethod::Github;
    if let Some(user) = user
        && let Some(session) = server
            .accounts
            .start_session(&user.id, method, client, None)
            .await?
    {
        return Ok(Outcome::SignedIn(session));
    }

    let who = format!("github:{}", identity.id);
    record_refusal(server, &who, method, "uninvited", client).await?;
    Ok(Outcome::refused("uninvited", identity.id))
}

/// Saves the token for the member who began the flow, if the browser is still signed in as them.
async fn connect_account(
    server: &Server,
    headers: &HeaderMap,
    member: &str,
    grant: &Grant,
) -> Result<Outcome, ApiError> {
    let session = cookies::SESSION.read(&server.config, headers);
    let user = match server
        .accounts
        .session_user(&session.unwrap_or_default())
        .await?
    {
        Some(user) if user.id.as_str() == member => user,
        _ => return Ok(Outcome::refused("expired", "")),
    };

    match save_credential(
        server,
        &Actor::without_token(&user.id),
        github_origin(server),
        "",
        grant,
    )
    .await
    {
        Ok(_) => Ok(Outcome::Connected),
        Err(error) => Ok(Outcome::refused("failed", error.code())),
    }
}

/// Returns the OAuth flow if it is set up, and counts the request against the client's limit.
async fn rate_limited_flow(
    server: &Server,
    client: ClientAddress,
) -> Result<OauthFlow<'_>, ApiError> {
    let Some(flow) = OauthFlow::new(&server.config) else {
        return Err(ApiError::not_found("way to sign in")
            .hint("Set `github.client_id` and `github.client_secret`."));
    };
    server.rates.take(RateScope::Github, &client).await?;

    Ok(flow)
}
