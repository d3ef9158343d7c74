//! Routes for signing in with a password, and for signing out.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use crate::apps::{self, Entry};
use crate::config::Config;
use crate::protocol::team::{Account, Email, Session, SignIn, SignInMethod, Subject};
use crate::server::api::common::guests::{describe_guest_app, find_guest_app, start_guest_session};
use crate::server::api::common::sign_in::{
    client_of, parse_email, record_refusal, wrong_password_error,
};
use crate::server::auth::caller::{Caller, Credential, Identity, require_own_origin};
use crate::server::http::client::ClientAddress;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::JsonBody;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{AppRow, Client, Guest, PassHolder, User};

/// Get who the caller is, if anyone.
///
/// With a project's share link, the response sets the cookie by which that link opens the preview.
#[utoipa::path(get, path = "/session", security(()), responses((status = 200, body = Session)))]
pub async fn get_session(
    State(server): ServerState,
    credential: Credential,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let mut session = anonymous_session(&server).await?;
    let mut cookie = None;

    match credential.identify(&server).await? {
        Some(Identity::Member(user, _)) => {
            session.user = Some(describe_account(&server, user).await?);
        }
        Some(Identity::ShareLink(subject)) => {
            if let (Subject::Project(_), Credential::Share(link)) = (&subject, credential) {
                cookie = Some(cookies::SHARE.add_to_series(&server.config, &headers, link));
            }
            session.shared = Some(subject);
        }
        None => {}
    }

    Ok((cookie, Json(session)).into_response())
}

/// Sign in, and get the session's cookie. `Origin` must be the product's.
///
/// A guest names their `app`, and gets a cookie that is good only for the handoff to it.
#[utoipa::path(
    post, path = "/session",
    security(()),
    request_body = SignIn,
    responses((status = 200, body = Session)),
)]
pub async fn sign_in(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<SignIn>,
) -> Result<Response, ApiError> {
    let client = check_sign_in_attempt(&server, address, &headers).await?;
    let email = parse_email(&body.email)?;

    if let Some(app) = find_guest_app(&server, body.app.as_deref()).await?
        && let Some((guest, hash)) = server
            .store
            .guest_password(&app.set.project, email.as_str())
            .await?
    {
        if !is_password(&server, &client, &email, Some(&hash), body.password).await? {
            return Err(wrong_password_error());
        }
        require_entry(&server, &app, &guest).await?;
        return respond_to_guest(&server, &guest, &client, Some(&hash)).await;
    }

    // On an app's page every refusal is alike, or it would tell who is one of its guests.
    let is_for_app = body.app.is_some();
    let mut member = None;
    match require_passwords(&server.config) {
        Ok(()) => member = server.store.password_of(email.as_str()).await?,
        Err(error) if !is_for_app => return Err(error),
        Err(_) => {}
    }

    let hash = member.as_ref().map(|(_, hash)| hash.as_str());
    let is_right = is_password(&server, &client, &email, hash, body.password).await?;
    match member {
        Some((user, hash)) if is_right => {
            respond_to_member(&server, user, SignInMethod::Password, &client, Some(&hash)).await
        }
        _ if is_for_app => Err(wrong_password_error()),
        _ => Err(wrong_password_error().hint(
            "An administrator can reset it under Members, or on the server with \
             `appkiln user password EMAIL`.",
        )),
    }
}

/// End the session that the request's cookie names.
#[utoipa::path(delete, path = "/session", responses((status = 204)))]
pub async fn sign_out(State(server): ServerState, caller: Caller) -> Result<Response, ApiError> {
    if let Credential::Session(secret) = &caller.credential {
        server.accounts.sign_out(secret).await?;
        server.bus.announce_revocation();
    }

    let cookie = cookies::SESSION.set(&server.config, None);
    Ok((StatusCode::NO_CONTENT, [cookie]).into_response())
}

/// Refuses a sign-in that comes from another origin's page, or from a client over its rate limit.
/// Otherwise it returns that client.
pub async fn check_sign_in_attempt(
    server: &Server,
    address: ClientAddress,
    headers: &HeaderMap,
) -> Result<Client, ApiError> {
    require_own_origin(&server.config, headers)?;
    server.rates.take(RateScope::SignIns, &address).await?;

    Ok(client_of(address, headers))
}

/// Refuses a member's password, on a server where they sign in at the identity provider only.
pub fn require_passwords(config: &Config) -> Result<(), ApiError> {
    if config.allows_passwords() {
        return Ok(());
    }

    let message = "members have no passwords on this server (oidc.passwords)";
    Err(ApiError::new(StatusCode::FORBIDDEN, "passwords_off", message).hint("Use single sign-on."))
}

/// Returns whether a password is the one whose hash is `stored`, and records a wrong one.
///
/// The attempt counts as a failure until it is known to be none, so that guesses made at the same
/// time cannot pass the limit.
pub async fn is_password(
    server: &Server,
    client: &Client,
    email: &Email,
    stored: Option<&str>,
    password: String,
) -> Result<bool, ApiError> {
    server.rates.take(RateScope::FailedSignIns, email).await?;

    if server.accounts.is_password(stored, password).await {
        server.rates.refund(RateScope::FailedSignIns, email).await;
        return Ok(true);
    }

    tracing::warn!(security = "wrong_password", email = email.to_string());
    let method = SignInMethod::Password;
    record_refusal(server, email.as_str(), method, "wrong_password", client).await?;
    Ok(false)
}

/// Refuses a guest whom the app would not let in, since they would only be asked to sign in again.
async fn require_entry(server: &Server, app: &AppRow, guest: &Guest) -> Result<(), ApiError> {
    let holder = PassHolder::Guest(guest.clone());
    match apps::admit(&server.store, &server.config, app, &holder).await? {
        Entry::Refused => Err(ApiError::forbidden("this app is not open to you")
            .hint("Ask its owner for an invitation.")),
        _ => Ok(()),
    }
}

/// Starts a member's session, and responds with its description and its cookie.
pub async fn respond_to_member(
    server: &Server,
    user: User,
    method: SignInMethod,
    client: &Client,
    checked_password: Option<&str>,
) -> Result<Response, ApiError> {
    let secret = server
        .accounts
        .start_session(&user.id, method, client, checked_password)
        .await?;
    let cookie = cookies::SESSION.set(
        &server.config,
        Some(secret.ok_or_else(wrong_password_error)?),
    );

    let mut session = anonymous_session(server).await?;
    session.user = Some(describe_account(server, user).await?);
    Ok(([cookie], Json(session)).into_response())
}

/// Starts a guest's session, and responds with their app and their cookie.
pub async fn respond_to_guest(
    server: &Server,
    guest: &Guest,
    client: &Client,
    checked_password: Option<&str>,
) -> Result<Response, ApiError> {
    let cookie = start_guest_session(server, guest, client, checked_password).await?;

    let mut session = anonymous_session(server).await?;
    session.guest_of = Some(describe_guest_app(server, &guest.project).await?);
    Ok(([cookie], Json(session)).into_response())
}

pub async fn describe_account(server: &Server, user: User) -> Result<Account, ApiError> {
    Ok(Account {
        sso: server.config.oidc.is_some() && server.store.has_identity(&user.id).await?,
        groups: server.store.group_names_of(&user.id).await?,
        email: user.email,
        name: user.name,
        admin: user.admin,
        has_password: user.has_password,
    })
}

/// Describes the ways to sign in to this server, with nobody signed in.
async fn anonymous_session(server: &Server) -> Result<Session, ApiError> {
    let config = &server.config;

    Ok(Session {
        user: None,
        shared: None,
        guest_of: None,
        needs_setup: server.store.needs_setup().await?,
        github: config.github.client_id.is_some() && config.allows_passwords(),
        sso: config.oidc.as_ref().map(|oidc| oidc.name.clone()),
        passwords: config.allows_passwords(),
        mail: config.mail.is_some(),
    })
}
