//! Routes for the ways to set a password: the first administrator's link, an invitation or a reset
//! link, and a change.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};

use super::session::{
    check_sign_in_attempt, is_password, require_passwords, respond_to_guest, respond_to_member,
};
use crate::protocol::ids::{Digest, InvitationId};
use crate::protocol::people::PersonKind;
use crate::protocol::team::{
    Invitation, InvitationToken, Join, PasswordChange, ResetRequest, Session, Setup, SignInMethod,
};
use crate::server::api::common::guests::{
    describe_guest_app, find_guest_app, require_guests_allowed,
};
use crate::server::api::common::links::JoinLink;
use crate::server::api::common::sign_in::{client_of, parse_email, parse_name, parse_password};
use crate::server::auth::caller::{Caller, Credential, require_own_origin};
use crate::server::http::client::ClientAddress;
use crate::server::http::error::ApiError;
use crate::server::http::extract::JsonBody;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;
use crate::store::{AuditActor, NewGuestLink};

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
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<Setup>,
) -> Result<Response, ApiError> {
    let client = check_sign_in_attempt(&server, address, &headers).await?;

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

    respond_to_member(&server, user, SignInMethod::Link, &client, None).await
}

/// Look up a member's or a guest's invitation or reset link, without using it up.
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
    let hash = Digest::of(body.token);
    if let Some(invitation) = server.store.invitation(&hash).await? {
        return Ok(Json(invitation));
    }

    let link = server
        .store
        .guest_link(&hash)
        .await?
        .ok_or_else(dead_link_error)?;
    Ok(Json(Invitation {
        app: Some(describe_guest_app(&server, &link.project).await?),
        id: link.id,
        email: link.email,
        admin: false,
        reset: link.has_account,
        expires_at: link.expires_at,
        url: None,
        mailed: false,
    }))
}

/// Use up an invitation or a reset link: set the password, and sign in.
///
/// A guest gets a cookie that is good only for the handoff to their app, which `guestOf` names.
#[utoipa::path(
    post, path = "/join",
    operation_id = "join",
    security(()),
    request_body = Join,
    responses((status = 200, body = Session)),
)]
pub async fn accept_invitation(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<Join>,
) -> Result<Response, ApiError> {
    let client = check_sign_in_attempt(&server, address, &headers).await?;
    let password = parse_password(body.password)?;
    let name = parse_name(body.name.as_deref())?;
    let accounts = &server.accounts;

    if server
        .store
        .guest_link(&Digest::of(&body.token))
        .await?
        .is_some()
    {
        require_guests_allowed(&server.config)?;
        let guest = accounts
            .accept_guest_link(&body.token, password, name.as_deref())
            .await?;
        server.bus.announce_revocation();

        return respond_to_guest(&server, &guest.ok_or_else(dead_link_error)?, &client, None).await;
    }

    if server
        .store
        .invitation(&Digest::of(&body.token))
        .await?
        .is_some()
    {
        require_passwords(&server.config)?;
    }
    let user = accounts
        .accept_invitation(&body.token, password, name.as_deref())
        .await?;
    let user = user.ok_or_else(dead_link_error)?;
    server.bus.announce_revocation();

    respond_to_member(&server, user, SignInMethod::Link, &client, None).await
}

/// Ask for a mail with a link that sets a new password. `Origin` must be the product's.
///
/// The answer is the same whether or not the address has an account.
#[utoipa::path(
    post, path = "/password-reset",
    security(()),
    request_body = ResetRequest,
    responses((status = 204)),
)]
pub async fn request_reset(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<ResetRequest>,
) -> Result<StatusCode, ApiError> {
    let config = &server.config;
    require_own_origin(config, &headers)?;
    let email = parse_email(&body.email)?;
    let Some(letters) = server.letters() else {
        return Err(ApiError::conflict("no_mail", "this server sends no mail")
            .hint("Ask whoever invited you for a new link."));
    };
    server
        .rates
        .take(RateScope::Registrations, &address)
        .await?;
    server.rates.take(RateScope::MailedLinks, &email).await?;

    let email = email.to_string();
    let link = JoinLink::new(config, true);

    if let Some(app) = find_guest_app(&server, body.app.as_deref()).await?
        && let Some(person) = server.store.app_person(&app.set.project, &email).await?
        && person.kind == PersonKind::Guest
        && !config.is_colleague(&email)
    {
        let link = NewGuestLink {
            mail: Some(letters.requested_reset(&email, &app.title, &link.url)),
            hash: link.hash,
            project: app.set.project,
            email,
            name: None,
            by: None,
            expires_at: link.expires_at,
        };
        server.store.add_guest_link(&link).await?;
    } else if config.allows_passwords() {
        let mail = letters.requested_reset(&email, config.public_host(), &link.url);
        let invitation = Invitation {
            id: InvitationId::generate(),
            email,
            admin: false,
            reset: true,
            expires_at: link.expires_at,
            url: None,
            mailed: true,
            app: None,
        };
        server
            .store
            .add_requested_reset(&invitation, &link.hash, &mail)
            .await?;
    }

    Ok(StatusCode::NO_CONTENT)
}

/// Change the caller's password. Their sessions end and a new one starts; API tokens stay.
#[utoipa::path(
    post, path = "/account/password",
    request_body = PasswordChange,
    responses((status = 200, body = Session)),
)]
pub async fn change_password(
    State(server): ServerState,
    caller: Caller,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<PasswordChange>,
) -> Result<Response, ApiError> {
    require_passwords(&server.config)?;
    let client = client_of(address, &headers);
    let email = parse_email(&caller.user.email)?;
    let new_password = parse_password(body.password)?;

    if let Some((_, hash)) = server.store.password_of(email.as_str()).await? {
        let current = body.current.unwrap_or_default();
        if !is_password(&server, &client, &email, Some(&hash), current).await? {
            let message = "the current password is wrong";
            return Err(
                ApiError::new(StatusCode::FORBIDDEN, "wrong_password", message).field("current"),
            );
        }
    } else if !matches!(caller.credential, Credential::Session(_)) {
        return Err(
            ApiError::forbidden("an API token cannot set a first password")
                .hint("Ask an administrator for a reset link."),
        );
    } else if server.store.has_identity(&caller.user.id).await? {
        // It would still let them in after the provider has stopped doing so.
        return Err(ApiError::forbidden(
            "an account that uses single sign-on cannot add a password",
        )
        .hint("Ask an administrator for a reset link."));
    }

    let by = AuditActor::Member(caller.actor());
    server
        .accounts
        .set_password(&by, &email, new_password)
        .await?;
    server.bus.announce_revocation();

    let mut user = caller.user;
    user.has_password = true;
    respond_to_member(&server, user, SignInMethod::Password, &client, None).await
}

fn dead_link_error() -> ApiError {
    let message = "this link has been used, revoked or replaced, or is too old";
    ApiError::new(StatusCode::GONE, "dead_link", message)
        .hint("Sign in, or ask whoever sent it for a new one.")
}
