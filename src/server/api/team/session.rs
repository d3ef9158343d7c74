//! Signing in and out, and the three ways to set a password: the first administrator's link, an invitation, and a change.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use crate::accounts::Password;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::Digest;
use crate::protocol::team::{
    Account, Email, Invitation, InvitationToken, Join, PasswordChange, Session, Setup, SignIn,
    Subject, TokenScope,
};
use crate::server::auth::caller::{self, Caller, Credential, Identity};
use crate::server::http::client::ClientAddress;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::JsonBody;
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};
use crate::store::User;

/// Who the caller is, if anyone. With a project's share link, it sets the cookie by which that link opens the preview.
#[utoipa::path(get, path = "/session", security(()), responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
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

    Ok((cookie, describe(&server, identity).await?).into_response())
}

/// Sign in, and get the session's cookie. `Origin` must be the product's.
#[utoipa::path(post, path = "/session", security(()), request_body = SignIn,
    responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn sign_in(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(given): JsonBody<SignIn>,
) -> Result<Response, ApiError> {
    attempt(&server, address, &headers).await?;
    let (user, secret) = verify(&server, &email(&given.email)?, given.password).await?.ok_or_else(|| {
        ApiError::new(StatusCode::UNAUTHORIZED, "wrong_password", "the email address or the password is wrong")
            .hint("An administrator can reset it under Members, or on the server with `appkiln user password EMAIL`.")
    })?;
    welcome(&server, user, secret).await
}

/// End the session of the request's cookie.
#[utoipa::path(delete, path = "/session", responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn sign_out(State(server): ServerState, caller: Caller) -> Result<Response, ApiError> {
    if let Credential::Session(secret) = &caller.credential {
        server.accounts.sign_out(secret).await?;
        server.bus.announce_revocation();
    }
    Ok((
        StatusCode::NO_CONTENT,
        [cookies::SESSION.set(&server.config, None)],
    )
        .into_response())
}

/// Make the first administrator with the token from the link that `serve` prints, and sign in. It works once.
#[utoipa::path(post, path = "/setup", security(()), request_body = Setup,
    responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn set_up(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(given): JsonBody<Setup>,
) -> Result<Response, ApiError> {
    attempt(&server, address, &headers).await?;
    // Digests are compared, so the time taken tells nothing of the token.
    if Digest::of(&given.token) != Digest::of(server.models.vault.setup_token()) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "wrong_setup_token",
            "this link is not this server's",
        )
        .hint("Open the link that the server printed when it started."));
    }

    let user = server
        .accounts
        .set_up(&email(&given.email)?, password(given.password)?)
        .await?
        .ok_or_else(|| {
            ApiError::new(
                StatusCode::CONFLICT,
                "already_set_up",
                "this link has been used, or an administrator has signed in",
            )
            .hint("Sign in instead.")
        })?;

    tracing::info!(security = "set_up", user = %user.id);
    start_session(&server, user).await
}

/// What an invitation or a reset link is for. It is not used up.
#[utoipa::path(post, path = "/join/check", security(()), request_body = InvitationToken,
    responses((status = 200, body = Invitation), (status = "default", body = ErrorAnswer)))]
pub async fn check_invitation(
    State(server): ServerState,
    JsonBody(given): JsonBody<InvitationToken>,
) -> Result<Json<Invitation>, ApiError> {
    server
        .store
        .invitation(&Digest::of(given.token))
        .await?
        .map(Json)
        .ok_or_else(dead_link)
}

/// Use up an invitation or a reset link: set the password, and sign in.
#[utoipa::path(post, path = "/join", security(()), request_body = Join,
    responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn join(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(given): JsonBody<Join>,
) -> Result<Response, ApiError> {
    attempt(&server, address, &headers).await?;
    let user = server
        .accounts
        .join(&given.token, password(given.password)?)
        .await?
        .ok_or_else(dead_link)?;
    tracing::info!(security = "joined", user = %user.id);
    server.bus.announce_revocation();

    start_session(&server, user).await
}

/// Change the caller's password. It ends their sessions and starts a new one; API tokens stay.
#[utoipa::path(post, path = "/account/password", request_body = PasswordChange,
    responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn change_password(
    State(server): ServerState,
    Caller { user, credential }: Caller,
    JsonBody(given): JsonBody<PasswordChange>,
) -> Result<Response, ApiError> {
    let email = email(&user.email)?;
    let new = password(given.password)?;

    if !user.has_password && !matches!(credential, Credential::Session(_)) {
        return Err(
            ApiError::forbidden("an API token cannot set a first password")
                .hint("Ask an administrator for a reset link."),
        );
    }

    if user.has_password
        && verify(&server, &email, given.current.unwrap_or_default())
            .await?
            .is_none()
    {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "wrong_password",
            "the current password is wrong",
        )
        .field("current"));
    }

    server.accounts.set_password(&email, new).await?;
    server.bus.announce_revocation();
    tracing::info!(security = "password_changed", user = %user.id);

    start_session(
        &server,
        User {
            has_password: true,
            ..user
        },
    )
    .await
}

async fn attempt(
    server: &Server,
    address: ClientAddress,
    headers: &HeaderMap,
) -> Result<(), ApiError> {
    caller::own_origin(&server.config, headers)?;
    server.rates.take(Scope::SignIns, &address).await
}

/// Counted before it is known to fail, so that guesses made at once cannot pass the limit.
async fn verify(
    server: &Server,
    email: &Email,
    password: String,
) -> Result<Option<(User, String)>, ApiError> {
    server.rates.take(Scope::FailedSignIns, email).await?;
    let verdict = server.accounts.sign_in(email, password).await;
    match verdict {
        Ok(None) => tracing::warn!(security = "wrong_password", email = email.to_string()),
        _ => server.rates.forgive(Scope::FailedSignIns, email).await,
    }
    Ok(verdict?)
}

pub fn email(text: &str) -> Result<Email, ApiError> {
    text.parse()
        .map_err(|error| ApiError::invalid(error).field("email"))
}

fn password(text: String) -> Result<Password, ApiError> {
    Password::new(text).map_err(|error| ApiError::invalid(error).field("password"))
}

fn dead_link() -> ApiError {
    ApiError::new(
        StatusCode::GONE,
        "dead_link",
        "this link has been used, revoked or replaced, or is too old",
    )
    .hint("Sign in, or ask an administrator for a new one.")
}

async fn start_session(server: &Server, user: User) -> Result<Response, ApiError> {
    let secret = server.accounts.start_session(&user.id).await?;
    welcome(server, user, secret).await
}

async fn welcome(server: &Server, user: User, secret: String) -> Result<Response, ApiError> {
    let cookie = cookies::SESSION.set(&server.config, Some(secret));
    Ok((
        [cookie],
        describe(server, Some(Identity::Member(user, TokenScope::All))).await?,
    )
        .into_response())
}

async fn describe(server: &Server, identity: Option<Identity>) -> Result<Json<Session>, ApiError> {
    let (user, shared) = match identity {
        Some(Identity::Member(
            User {
                email,
                admin,
                has_password,
                ..
            },
            _,
        )) => (
            Some(Account {
                email,
                admin,
                has_password,
            }),
            None,
        ),
        Some(Identity::Guest(subject)) => (None, Some(subject)),
        None => (None, None),
    };

    let github = server.config.github.client_id.is_some();
    Ok(Json(Session {
        user,
        shared,
        github,
        needs_setup: server.store.needs_setup().await?,
    }))
}
