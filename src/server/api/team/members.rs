//! Routes by which administrators manage people: invitations, roles, disabling, password resets,
//! and the projects of someone who has left.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::api::Page;
use crate::protocol::ids::InvitationId;
use crate::protocol::team::{
    Invitation, Member, MemberChange, NewInvitation, Transfer, Transferred,
};
use crate::server::api::common::links::JoinLink;
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::deletion_status;
use crate::server::api::common::sign_in::parse_email;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::state::{Server, ServerState};

/// What a link to the join screen is for.
#[derive(Clone, Copy, PartialEq)]
enum LinkPurpose {
    Invitation,
    PasswordReset,
}

/// List everyone who has an account, newest first. For administrators.
#[utoipa::path(
    get, path = "/users",
    params(Paging),
    responses((status = 200, body = Page<Member>)),
)]
pub async fn list_users(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Member>>, ApiError> {
    let members = server
        .store
        .members(paging.search(), paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(members, |member| member.id.to_string())))
}

/// Change another user's role, or disable or enable them. For administrators.
///
/// Disabling cancels their runs, and deletes their sessions, API tokens and share links.
#[utoipa::path(
    patch, path = "/users/{id}",
    params(("id" = String, Path, description = "The user's id or email address")),
    request_body = MemberChange,
    responses((status = 200, body = Member)),
)]
pub async fn change_user(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(change): JsonBody<MemberChange>,
) -> Result<Json<Member>, ApiError> {
    let member = find_other_member(&server, &admin, &id).await?;
    if change.admin == Some(false) && member.admin_by_provider {
        let message = "a group at the identity provider makes this user an administrator";
        return Err(ApiError::conflict("managed_by_provider", message)
            .hint("Take them out of that group first, or disable them."));
    }

    let is_still_admin = server
        .store
        .change_member(&admin.actor(), &member.id, &change)
        .await?;
    if !is_still_admin {
        return Err(ApiError::forbidden("only an administrator can do this"));
    }

    if change.disabled == Some(true) {
        server.enforce_revocation().await?;
    }

    Ok(Json(find_member(&server, &id).await?))
}

/// Reset another user's password, and get a link at which they set a new one. For administrators.
///
/// This deletes their password, sessions, API tokens, share links, and links to GitHub and the
/// identity provider, and cancels their runs. The link is also mailed, where that is set up.
#[utoipa::path(
    post, path = "/users/{id}/reset",
    params(("id" = String, Path, description = "The user's id or email address")),
    responses((status = 201, body = Invitation)),
)]
pub async fn reset_password(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<(StatusCode, Json<Invitation>), ApiError> {
    let member = find_other_member(&server, &admin, &id).await?;
    require_enabled(&member)?;

    let purpose = LinkPurpose::PasswordReset;
    let invitation = create_join_link(&server, &admin, member.email, member.admin, purpose).await?;

    server.bus.announce_revocation();
    // Whoever has stolen the account may have started these from a session.
    for run in server.store.active_runs(&member.id).await? {
        server.queue.cancel_unauthorized(&run).await?;
    }

    Ok((StatusCode::CREATED, Json(invitation)))
}

/// Transfer all projects and mirrored runs of a disabled user to someone else. For administrators.
#[utoipa::path(
    post, path = "/users/{id}/transfer",
    params(("id" = String, Path, description = "The user's id or email address")),
    request_body = Transfer,
    responses((status = 200, body = Transferred)),
)]
pub async fn transfer_projects(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<Transfer>,
) -> Result<Json<Transferred>, ApiError> {
    let from = find_member(&server, &id).await?;
    if !from.disabled {
        let message = "only a disabled user's projects can be handed on";
        return Err(ApiError::conflict("not_disabled", message).hint("Disable the user first."));
    }

    let to = find_member(&server, &body.to)
        .await
        .map_err(|error| error.field("to"))?;
    require_enabled(&to)?;

    Ok(Json(
        server
            .store
            .transfer_work(&admin.actor(), &from.id, &to)
            .await?,
    ))
}

/// List the invitations and reset links that can still be used, newest first. For administrators.
#[utoipa::path(
    get, path = "/invitations",
    params(Paging),
    responses((status = 200, body = Page<Invitation>)),
)]
pub async fn list_invitations(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Invitation>>, ApiError> {
    let rows = server
        .store
        .invitations(paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(rows, |row| row.id.to_string())))
}

/// Create a link at which someone joins. For administrators.
///
/// It replaces an earlier link for the same address. It is also mailed, where that is set up.
#[utoipa::path(
    post, path = "/invitations",
    operation_id = "invite",
    request_body = NewInvitation,
    responses((status = 201, body = Invitation)),
)]
pub async fn create_invitation(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(body): JsonBody<NewInvitation>,
) -> Result<(StatusCode, Json<Invitation>), ApiError> {
    let email = parse_email(&body.email)?.to_string();
    if server.store.member(&email).await?.is_some() {
        let message = format!("the address {email} has an account already");
        return Err(ApiError::conflict("already_member", message)
            .hint("If they cannot sign in, reset their password."));
    }

    let invitation =
        create_join_link(&server, &admin, email, body.admin, LinkPurpose::Invitation).await?;

    Ok((StatusCode::CREATED, Json(invitation)))
}

/// Revoke an invitation or a reset link. For administrators.
#[utoipa::path(
    delete, path = "/invitations/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn revoke_invitation(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<InvitationId>,
) -> Result<StatusCode, ApiError> {
    let found = server.store.revoke_invitation(&admin.actor(), &id).await?;
    deletion_status(found, "invitation")
}

/// Stores an invitation and queues its mail. Returns it with the link that holds its secret.
async fn create_join_link(
    server: &Server,
    by: &Caller,
    email: String,
    admin: bool,
    purpose: LinkPurpose,
) -> Result<Invitation, ApiError> {
    let is_reset = purpose == LinkPurpose::PasswordReset;
    let link = JoinLink::new(&server.config, is_reset);

    let mail = match server.letters() {
        Some(letters) if !is_reset => {
            Some(letters.member_invitation(&email, &by.user.email, &link.url))
        }
        Some(letters) if server.config.allows_passwords() => {
            Some(letters.reset_by_administrator(&email, &by.user.email, &link.url))
        }
        _ => None,
    };
    let invitation = Invitation {
        id: InvitationId::generate(),
        email,
        admin,
        reset: is_reset,
        expires_at: link.expires_at,
        url: Some(link.url),
        mailed: mail.is_some(),
        app: None,
    };

    server
        .store
        .add_invitation(&by.actor(), &invitation, &link.hash, mail.as_ref())
        .await?;
    Ok(invitation)
}

/// Returns the member with this id or email address, or a 404.
pub async fn find_member(server: &Server, id_or_email: &str) -> Result<Member, ApiError> {
    // PostgreSQL cannot compare text that holds a NUL.
    if id_or_email.contains('\0') {
        return Err(ApiError::not_found("user"));
    }

    let key = id_or_email.trim().to_lowercase();
    let member = server.store.member(&key).await?;
    member.ok_or_else(|| ApiError::not_found("user"))
}

/// As [`find_member`], but refuses the administrator's own account. So nobody can lock themselves
/// out, and a server always keeps an administrator.
async fn find_other_member(
    server: &Server,
    admin: &Caller,
    id_or_email: &str,
) -> Result<Member, ApiError> {
    let member = find_member(server, id_or_email).await?;
    if member.id == admin.user.id {
        let message = "you cannot do this to your own account";
        return Err(ApiError::conflict("own_account", message).hint("Ask another administrator."));
    }

    Ok(member)
}

fn require_enabled(member: &Member) -> Result<(), ApiError> {
    if member.disabled {
        let message = format!("the user {} is disabled", member.email);
        return Err(ApiError::conflict("disabled", message).hint("Enable them first."));
    }

    Ok(())
}
