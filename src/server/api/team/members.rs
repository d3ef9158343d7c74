//! What administrators do about people: invitations, roles, disabling, resets, and a leaver's projects.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::session;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::InvitationId;
use crate::protocol::team::{
    Invitation, Member, MemberChange, NewInvitation, Transfer, Transferred,
};
use crate::server::api::{Paging, page};
use crate::server::auth::caller::{Admin, Credential};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::state::{Server, ServerState};
use crate::store::{Actor, User};

/// Everyone who has an account, newest first. For administrators.
#[utoipa::path(get, path = "/users", params(Paging), responses((status = 200, body = Page<Member>), (status = "default", body = ErrorAnswer)))]
pub async fn list_users(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Member>>, ApiError> {
    let members = server
        .store
        .members(paging.name(), paging.cursor.as_deref(), paging.size() + 1)
        .await?;
    Ok(Json(page(members, &paging, |member| member.id.to_string())))
}

/// Change another user's role, or disable or enable them. Disabling cancels their runs and deletes their sessions,
/// API tokens and share links. For administrators.
#[utoipa::path(patch, path = "/users/{id}", params(("id" = String, Path, description = "Or the email address")), request_body = MemberChange,
    responses((status = 200, body = Member), (status = "default", body = ErrorAnswer)))]
pub async fn change_user(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(change): JsonBody<MemberChange>,
) -> Result<Json<Member>, ApiError> {
    let user = another(&server, &admin, &id).await?.id;
    if !server
        .store
        .change_member(&admin.id, &user, &change)
        .await?
    {
        return Err(ApiError::forbidden("only an administrator can do this"));
    }

    tracing::info!(security = "user_changed", %user, by = %admin.id, admin = change.admin, disabled = change.disabled);
    if change.disabled == Some(true) {
        server.after_revocation().await?;
    }

    Ok(Json(member(&server, &id).await?))
}

/// Drop another user's password, sessions, API tokens, share links and tie to GitHub, cancel their runs, and make a link at which
/// they set a new password. For administrators.
#[utoipa::path(post, path = "/users/{id}/reset", params(("id" = String, Path, description = "Or the email address")),
    responses((status = 201, body = Invitation), (status = "default", body = ErrorAnswer)))]
pub async fn reset_password(
    State(server): ServerState,
    Admin(admin): Admin,
    credential: Credential,
    Path(id): Path<String>,
) -> Result<(StatusCode, Json<Invitation>), ApiError> {
    let Member {
        id: user,
        email,
        admin: is_admin,
        ..
    } = enabled(another(&server, &admin, &id).await?)?;
    let made = link(&server, &credential.actor(&admin), email, is_admin, true).await?;

    server.bus.announce_revocation();
    // Whoever has stolen the account may have started these from a session.
    for run in server.store.active_runs(&user).await? {
        server.queue.revoke(&run).await?;
    }

    Ok(made)
}

/// Hand all projects of a disabled user to someone else. For administrators.
#[utoipa::path(post, path = "/users/{id}/transfer", params(("id" = String, Path, description = "Or the email address")), request_body = Transfer,
    responses((status = 200, body = Transferred), (status = "default", body = ErrorAnswer)))]
pub async fn transfer_projects(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(Transfer { to }): JsonBody<Transfer>,
) -> Result<Json<Transferred>, ApiError> {
    let leaver = member(&server, &id).await?;
    if !leaver.disabled {
        let why = "only a disabled user's projects can be handed on";
        return Err(ApiError::new(StatusCode::CONFLICT, "not_disabled", why)
            .hint("Disable the user first."));
    }

    let heir = enabled(
        member(&server, &to)
            .await
            .map_err(|error| error.field("to"))?,
    )?;
    let projects = server.store.transfer_projects(&leaver.id, &heir.id).await?;
    tracing::info!(security = "projects_transferred", from = %leaver.id, to = %heir.id, by = %admin.id, projects);

    Ok(Json(Transferred { projects }))
}

/// Invitations and reset links that can still be used, newest first. For administrators.
#[utoipa::path(get, path = "/invitations", params(Paging), responses((status = 200, body = Page<Invitation>), (status = "default", body = ErrorAnswer)))]
pub async fn list_invitations(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Invitation>>, ApiError> {
    let invitations = server
        .store
        .invitations(paging.cursor.as_deref(), paging.size() + 1)
        .await?;
    Ok(Json(page(invitations, &paging, |invitation| {
        invitation.id.to_string()
    })))
}

/// Make a link at which someone joins. It replaces an earlier one for the address. No mail is sent. For administrators.
#[utoipa::path(post, path = "/invitations", request_body = NewInvitation,
    responses((status = 201, body = Invitation), (status = "default", body = ErrorAnswer)))]
pub async fn invite(
    State(server): ServerState,
    Admin(admin): Admin,
    credential: Credential,
    JsonBody(new): JsonBody<NewInvitation>,
) -> Result<(StatusCode, Json<Invitation>), ApiError> {
    let email = session::email(&new.email)?.to_string();
    if server.store.member(&email).await?.is_some() {
        return Err(ApiError::new(
            StatusCode::CONFLICT,
            "already_member",
            format!("the address {email} has an account already"),
        )
        .hint("If they cannot sign in, reset their password."));
    }

    link(&server, &credential.actor(&admin), email, new.admin, false).await
}

/// Revoke an invitation or a reset link. For administrators.
#[utoipa::path(delete, path = "/invitations/{id}", params(("id" = String, Path)), responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn revoke_invitation(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<InvitationId>,
) -> Result<StatusCode, ApiError> {
    crate::server::api::deleted(server.store.revoke_invitation(&id).await?, "invitation")
}

async fn link(
    server: &Server,
    by: &Actor,
    email: String,
    admin: bool,
    reset: bool,
) -> Result<(StatusCode, Json<Invitation>), ApiError> {
    let (invitation, token) = server.accounts.invite(by, email, admin, reset).await?;
    tracing::info!(security = if reset { "password_reset" } else { "invited" }, email = invitation.email, admin, by = %by.user);
    let url = Some(format!("{}/join#{token}", server.config.public_origin()));
    Ok((StatusCode::CREATED, Json(Invitation { url, ..invitation })))
}

pub async fn member(server: &Server, name: &str) -> Result<Member, ApiError> {
    let found = if name.contains('\0') {
        None
    } else {
        server.store.member(&name.trim().to_lowercase()).await?
    };
    found.ok_or_else(|| ApiError::not_found("user"))
}

/// Nobody can lock themselves out, and so a server keeps an administrator.
async fn another(server: &Server, admin: &User, name: &str) -> Result<Member, ApiError> {
    Some(member(server, name).await?)
        .filter(|member| member.id != admin.id)
        .ok_or_else(|| {
            ApiError::new(
                StatusCode::CONFLICT,
                "own_account",
                "you cannot do this to your own account",
            )
            .hint("Ask another administrator.")
        })
}

fn enabled(member: Member) -> Result<Member, ApiError> {
    let why = format!("the user {} is disabled", member.email);
    if member.disabled {
        Err(ApiError::new(StatusCode::CONFLICT, "disabled", why).hint("Enable them first."))
    } else {
        Ok(member)
    }
}
