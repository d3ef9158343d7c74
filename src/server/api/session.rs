//! Signing in and out, and making the first administrator.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::accounts::{Email, Password};
use crate::protocol::{Account, Digest, ErrorAnswer, Session, Setup, SignIn};
use crate::server::caller::{self, Caller};
use crate::server::error::ApiError;
use crate::server::extract::JsonBody;
use crate::server::{Server, Shared};
use crate::store::User;

/// Who the caller is, if anyone.
#[utoipa::path(get, path = "/session", security(()), responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn get_session(State(server): Shared, headers: HeaderMap) -> Result<Json<Session>, ApiError> {
    describe(&server, caller::identify(&server, &Method::GET, &headers).await?).await
}

/// Sign in, and get the session's cookie. `Origin` must be the product's.
#[utoipa::path(post, path = "/session", security(()), request_body = SignIn,
    responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn sign_in(
    State(server): Shared,
    headers: HeaderMap,
    JsonBody(given): JsonBody<SignIn>,
) -> Result<Response, ApiError> {
    caller::own_origin(&server.config, &headers)?;
    start_session(&server, &given.email.parse().map_err(ApiError::invalid)?, given.password).await
}

/// End the session of the request's cookie.
#[utoipa::path(delete, path = "/session", responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn sign_out(State(server): Shared, _: Caller, headers: HeaderMap) -> Result<Response, ApiError> {
    if let Some(secret) = caller::session(&server.config, &headers) {
        server.accounts.sign_out(&secret).await?;
    }
    Ok((StatusCode::NO_CONTENT, caller::set_cookie(&server.config, None)).into_response())
}

/// Make the first administrator with the token from the link that `serve` prints, and sign in. It works once.
#[utoipa::path(post, path = "/setup", security(()), request_body = Setup,
    responses((status = 200, body = Session), (status = "default", body = ErrorAnswer)))]
pub async fn set_up(
    State(server): Shared,
    headers: HeaderMap,
    JsonBody(given): JsonBody<Setup>,
) -> Result<Response, ApiError> {
    caller::own_origin(&server.config, &headers)?;
    // Digests are compared, so the time taken tells nothing of the token.
    if Digest::of(&given.token) != Digest::of(server.models.vault.setup_token()) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "wrong_setup_token", "this link is not this server's")
            .hint("Open the link that the server printed when it started."));
    }
    let email: Email = given.email.parse().map_err(ApiError::invalid)?;
    if !server.accounts.set_up(&email, Password::new(given.password.clone()).map_err(ApiError::invalid)?).await? {
        return Err(
            ApiError::new(StatusCode::CONFLICT, "already_set_up", "this link has been used").hint("Sign in instead.")
        );
    }
    start_session(&server, &email, given.password).await
}

async fn start_session(server: &Server, email: &Email, password: String) -> Result<Response, ApiError> {
    let (user, secret) = server.accounts.sign_in(email, password).await?.ok_or_else(|| {
        ApiError::new(StatusCode::UNAUTHORIZED, "wrong_password", "the email address or the password is wrong")
            .hint("On the server, `appkiln user password EMAIL` sets a new one.")
    })?;
    Ok((caller::set_cookie(&server.config, Some(secret)), describe(server, Some(user)).await?).into_response())
}

async fn describe(server: &Server, user: Option<User>) -> Result<Json<Session>, ApiError> {
    let user = user.map(|user| Account { email: user.email, admin: user.admin });
    Ok(Json(Session { user, needs_setup: server.store.needs_setup().await? }))
}
