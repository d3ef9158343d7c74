//! Routes for signing in and out, and for the three ways to set a password: the first
//! administrator's link, an invitation, and a change.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use crate::accounts::Password;
use crate::protocol::ids::Digest;
use crate::protocol::team::{
    Account, Email, Invitation, InvitationToken, Join, PasswordChange, Session, Setup, SignIn,
    Subject, TokenScope,
};
use crate::server::auth::caller::{Caller, Credential, Identity, require_own_origin};
use crate::server::http::client::ClientAddress;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::JsonBody;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::User;

/// Get who the caller is, if anyone.
///
/// With a project's share link, the response sets the cookie by which that link opens the preview.
#[utoipa::path(get, path = "/session", security(()), responses((status = 200, body = Session)))]
pub async fn get_session(
    State(server): ServerState,
    credential: Credential,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let identity = credential.identify(&server).await?;
    let cookie = match (&identity, credential) {
        (Some(Identity::Guest(Subject::Project(_))), Credential::Share(link)) => {
            Some(cookies::SHARE.add_to_series(&server.config, &headers, link))
        }
        _ => None,
    };

    let session = describe_session(&server, identity).await?;
    Ok((cookie, Json(session)).into_response())
}

/// Sign in, and get the session's cookie. `Origin` must be the product's.
#[utoipa::path(
    post, path = "/session",
    security(()),
    request_body = SignIn,
    responses((status = 200, body = Session)),
)]
pub async fn sign_in(
    State(server): ServerState,
    Extension(client): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<SignIn>,
) -> Result<Response, ApiError> {
    check_sign_in_attempt(&server, client, &headers).await?;
    let email = parse_email(&body.email)?;

    let Some((user, secret)) = verify_password(&server, &email, body.password).await? else {
        let message = "the email address or the password is wrong";
        let hint = "An administrator can reset it under Members, or on the server with \
                    `appkiln user password EMAIL`.";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "wrong_password", message).hint(hint));
    };

    respond_with_session(&server, user, secret).await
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

/// Create the first administrator, and sign in.
///
/// The token comes from the link that `serve` prints, and works once.
#[utoipa::path(
    post, path = "/setup",
    operation_id = "set_up",
    security(()),
    request_body = Setup,
    responses((status = 200, body = Session)),
)]
pub async fn create_first_admin(
    State(server): ServerState,
    Extension(client): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<Setup>,
) -> Result<Response, ApiError> {
    check_sign_in_attempt(&server, client, &headers).await?;

    // Digests are compared, so that the time taken tells nothing of the token.
    if Digest::of(&body.token) != Digest::of(server.models.vault.setup_token()) {
        let message = "this link is not this server's";
        return Err(
            ApiError::new(StatusCode::FORBIDDEN, "wrong_setup_token", message)
                .hint("Open the link that the server printed when it started."),
        );
    }

    let email = parse_email(&body.email)?;
    let password = parse_password(body.password)?;
    let Some(user) = server.accounts.set_up(&email, password).await? else {
        let message = "this link has been used, or an administrator has signed in";
        return Err(ApiError::conflict("already_set_up", message).hint("Sign in instead."));
    };
    tracing::info!(security = "set_up", user = %user.id);

    start_session(&server, user).await
}

/// Look up an invitation or a reset link, without using it up.
#[utoipa::path(
    post, path = "/join/check",
    security(()),
    request_body = InvitationToken,
    responses((status = 200, body = Invitation)),
)]
pub async fn check_invitation(
    State(server): ServerState,
    JsonBody(body): JsonBody<InvitationToken>,
) -> Result<Json<Invitation>, ApiError> {
    let invitation = server.store.invitation(&Digest::of(body.token)).await?;
    invitation.map(Json).ok_or_else(dead_link_error)
}

/// Use up an invitation or a reset link: set the password, and sign in.
#[utoipa::path(
    post, path = "/join",
    operation_id = "join",
    security(()),
    request_body = Join,
    responses((status = 200, body = Session)),
)]
pub async fn accept_invitation(
    State(server): ServerState,
    Extension(client): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<Join>,
) -> Result<Response, ApiError> {
    check_sign_in_attempt(&server, client, &headers).await?;
    let password = parse_password(body.password)?;

    let Some(user) = server
        .accounts
        .accept_invitation(&body.token, password)
        .await?
    else {
        return Err(dead_link_error());
    };
    tracing::info!(security = "joined", user = %user.id);
    server.bus.announce_revocation();

    start_session(&server, user).await
}

/// Change the caller's password. Their sessions end and a new one starts; API tokens stay.
#[utoipa::path(
    post, path = "/account/password",
    request_body = PasswordChange,
    responses((status = 200, body = Session)),
)]
pub async fn change_password(
    State(server): ServerState,
    Caller {
        mut user,
        credential,
    }: Caller,
    JsonBody(body): JsonBody<PasswordChange>,
) -> Result<Response, ApiError> {
    let email = parse_email(&user.email)?;
    let new_password = parse_password(body.password)?;

    if user.has_password {
        let current = body.current.unwrap_or_default();
        if verify_password(&server, &email, current).await?.is_none() {
            let message = "the current password is wrong";
            return Err(
                ApiError::new(StatusCode::FORBIDDEN, "wrong_password", message).field("current"),
            );
        }
    } else if !matches!(credential, Credential::Session(_)) {
        return Err(
            ApiError::forbidden("an API token cannot set a first password")
                .hint("Ask an administrator for a reset link."),
        );
    }

    server.accounts.set_password(&email, new_password).await?;
    server.bus.announce_revocation();
    tracing::info!(security = "password_changed", user = %user.id);

    user.has_password = true;
    start_session(&server, user).await
}

/// Refuses a sign-in that comes from another origin's page, or from a client over its rate limit.
async fn check_sign_in_attempt(
    server: &Server,
    client: ClientAddress,
    headers: &HeaderMap,
) -> Result<(), ApiError> {
    require_own_origin(&server.config, headers)?;
    server.rates.take(RateScope::SignIns, &client).await
}

/// Returns the user and a new session's secret, if the password is right.
///
/// The attempt counts as a failure until it is known to be none, so that guesses made at the same
/// time cannot pass the limit.
async fn verify_password(
    server: &Server,
    email: &Email,
    password: String,
) -> Result<Option<(User, String)>, ApiError> {
    server.rates.take(RateScope::FailedSignIns, email).await?;

    let result = server.accounts.sign_in(email, password).await;
    match result {
        Ok(None) => tracing::warn!(security = "wrong_password", email = email.to_string()),
        _ => server.rates.refund(RateScope::FailedSignIns, email).await,
    }

    Ok(result?)
}

/// Parses a request's `email` field.
pub fn parse_email(text: &str) -> Result<Email, ApiError> {
    text.parse()
        .map_err(|error| ApiError::invalid(error).field("email"))
}

fn parse_password(text: String) -> Result<Password, ApiError> {
    Password::new(text).map_err(|error| ApiError::invalid(error).field("password"))
}

fn dead_link_error() -> ApiError {
    let message = "this link has been used, revoked or replaced, or is too old";
    ApiError::new(StatusCode::GONE, "dead_link", message)
        .hint("Sign in, or ask an administrator for a new one.")
}

async fn start_session(server: &Server, user: User) -> Result<Response, ApiError> {
    let secret = server.accounts.start_session(&user.id).await?;
    respond_with_session(server, user, secret).await
}

/// Responds with a new session's description and its cookie.
async fn respond_with_session(
    server: &Server,
    user: User,
    secret: String,
) -> Result<Response, ApiError> {
    let cookie = cookies::SESSION.set(&server.config, Some(secret));
    let session = describe_session(server, Some(Identity::Member(user, TokenScope::All))).await?;

    Ok(([cookie], Json(session)).into_response())
}

async fn describe_session(
    server: &Server,
    identity: Option<Identity>,
) -> Result<Session, ApiError> {
    let mut session = Session {
        user: None,
        shared: None,
        github: server.config.github.client_id.is_some(),
        needs_setup: server.store.needs_setup().await?,
    };

    match identity {
        Some(Identity::Member(user, _)) => {
            session.user = Some(Account {
                email: user.email,
                admin: user.admin,
                has_password: user.has_password,
            });
        }
        Some(Identity::Guest(subject)) => session.shared = Some(subject),
        None => {}
    }

    Ok(session)
}
