//! Routes by which an owner shares a project with named members and groups.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::groups::{find_group, find_or_expect_group};
use crate::protocol::api::Page;
use crate::protocol::ids::ProjectId;
use crate::protocol::people::{Collaborator, CollaboratorChange, Grantee};
use crate::protocol::team::Access;
use crate::server::api::common::paging::single_page;
use crate::server::api::common::responses::deletion_status;
use crate::server::api::team::find_member;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path};
use crate::server::state::ServerState;

/// List the members and groups that a project is shared with.
#[utoipa::path(
    get, path = "/projects/{id}/collaborators",
    params(("id" = String, Path)),
    responses((status = 200, body = Page<Collaborator>)),
)]
pub async fn list_collaborators(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<Json<Page<Collaborator>>, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;

    Ok(Json(single_page(server.store.collaborators(&id).await?)))
}

/// Share a project with a member or a group, or change what they may do with it.
#[utoipa::path(
    put, path = "/projects/{id}/collaborators/{who}",
    params(
        ("id" = String, Path),
        ("who" = String, Path, description = "A member's email address, or `group:NAME`"),
    ),
    request_body = CollaboratorChange,
    responses((status = 200, body = Collaborator)),
)]
pub async fn set_collaborator(
    State(server): ServerState,
    caller: Caller,
    Path((id, who)): Path<(ProjectId, String)>,
    change: DeferredJson<CollaboratorChange>,
) -> Result<Json<Collaborator>, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(CollaboratorChange { access }) = change?;
    let who = parse_grantee(&who)?;

    let (grantee, members) = match &who {
        Grantee::Group(name) => {
            let group = find_or_expect_group(&server, &caller, name).await?;
            (group.id.to_string(), Some(group.members))
        }
        Grantee::Address(email) => {
            let Some(member) = server.store.member(email.as_str()).await? else {
                return Err(ApiError::not_found("member").field("who").hint(
                    "Only members can work on a project. They must have joined or signed in once.",
                ));
            };
            if member.id == project.owner {
                return Err(ApiError::conflict("own_project", "you own this project").field("who"));
            }
            (member.id.to_string(), None)
        }
    };

    let collaborator = Collaborator {
        who: who.to_string(),
        access,
        members,
    };
    server
        .store
        .set_collaborator(&caller.actor(), &id, &grantee, &collaborator)
        .await?;
    server.enforce_revocation().await?;

    Ok(Json(collaborator))
}

/// Stop sharing a project with a member or a group.
///
/// Whoever loses the right to edit it has their active run in it cancelled.
#[utoipa::path(
    delete, path = "/projects/{id}/collaborators/{who}",
    params(
        ("id" = String, Path),
        ("who" = String, Path, description = "A member's email address, or `group:NAME`"),
    ),
    responses((status = 204)),
)]
pub async fn remove_collaborator(
    State(server): ServerState,
    caller: Caller,
    Path((id, who)): Path<(ProjectId, String)>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let who = parse_grantee(&who)?;
    let grantee = match &who {
        Grantee::Group(name) => find_group(&server, name.as_str()).await?.id.to_string(),
        Grantee::Address(email) => find_member(&server, email.as_str()).await?.id.to_string(),
    };

    let found = server
        .store
        .remove_collaborator(&caller.actor(), &id, &grantee, &who.to_string())
        .await?;
    server.enforce_revocation().await?;

    deletion_status(found, "collaborator")
}

/// Parses a route's `who`.
pub fn parse_grantee(who: &str) -> Result<Grantee, ApiError> {
    who.parse()
        .map_err(|error| ApiError::invalid(error).field("who"))
}
