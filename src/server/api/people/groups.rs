//! Routes for groups and their members. Every member can list the groups, to share with them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::api::Page;
use crate::protocol::people::{Group, GroupMember, GroupName, GroupSource, NewGroup};
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::deletion_status;
use crate::server::api::team::find_member;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::GroupRow;

/// List the groups, in alphabetical order.
#[utoipa::path(
    get, path = "/groups",
    params(Paging),
    responses((status = 200, body = Page<Group>)),
)]
pub async fn list_groups(
    State(server): ServerState,
    _: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Group>>, ApiError> {
    let after = paging.cursor().unwrap_or_default();
    let rows = server
        .store
        .groups(paging.search(), after, paging.rows_to_read())
        .await?;

    let groups = rows.into_iter().map(Group::from).collect();
    Ok(Json(paging.page(groups, |group| group.name.clone())))
}

/// Create an empty group. For administrators.
#[utoipa::path(
    post, path = "/groups",
    request_body = NewGroup,
    responses((status = 201, body = Group)),
)]
pub async fn create_group(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(body): JsonBody<NewGroup>,
) -> Result<(StatusCode, Json<Group>), ApiError> {
    let name = parse_name(&body.name)?;
    if !server
        .store
        .add_group(&admin.actor(), &name, GroupSource::Local)
        .await?
    {
        return Err(name_taken_error(&name));
    }

    let group = find_group(&server, name.as_str()).await?;
    Ok((StatusCode::CREATED, Json(group.into())))
}

/// Rename a local group, which keeps its members and its rights. For administrators.
#[utoipa::path(
    patch, path = "/groups/{name}",
    params(("name" = String, Path)),
    request_body = NewGroup,
    responses((status = 200, body = Group)),
)]
pub async fn rename_group(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(name): Path<String>,
    JsonBody(body): JsonBody<NewGroup>,
) -> Result<Json<Group>, ApiError> {
    let group = find_local_group(&server, &name).await?;
    let new_name = parse_name(&body.name)?;

    if new_name.as_str() != group.name
        && !server
            .store
            .rename_group(&admin.actor(), &group, &new_name)
            .await?
    {
        return Err(name_taken_error(&new_name));
    }

    Ok(Json(find_group(&server, new_name.as_str()).await?.into()))
}

/// Delete a group, with every right and role that it was given. For administrators.
///
/// One of the identity provider's comes back, without those, when one of its members signs in.
#[utoipa::path(
    delete, path = "/groups/{name}",
    params(("name" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_group(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(name): Path<String>,
) -> Result<StatusCode, ApiError> {
    let group = find_group(&server, &name).await?;
    server.store.delete_group(&admin.actor(), &group).await?;
    server.enforce_revocation().await?;

    Ok(StatusCode::NO_CONTENT)
}

/// List a group's members, in alphabetical order. For administrators.
#[utoipa::path(
    get, path = "/groups/{name}/members",
    params(("name" = String, Path), Paging),
    responses((status = 200, body = Page<GroupMember>)),
)]
pub async fn list_group_members(
    State(server): ServerState,
    _: Admin,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<GroupMember>>, ApiError> {
    let group = find_group(&server, &name).await?;
    let after = paging.cursor().unwrap_or_default();
    let members = server
        .store
        .group_members(&group.id, paging.search(), after, paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(members, |member| member.email.clone())))
}

/// Add a member to a local group. For administrators.
#[utoipa::path(
    put, path = "/groups/{name}/members/{email}",
    params(("name" = String, Path), ("email" = String, Path)),
    responses((status = 200, body = GroupMember)),
)]
pub async fn add_group_member(
    State(server): ServerState,
    Admin(admin): Admin,
    Path((name, email)): Path<(String, String)>,
) -> Result<Json<GroupMember>, ApiError> {
    let group = find_local_group(&server, &name).await?;
    let member = find_member(&server, &email).await?;
    server
        .store
        .add_group_member(&admin.actor(), &group, &member.id)
        .await?;

    Ok(Json(GroupMember {
        id: member.id,
        email: member.email,
        expires_at: None,
    }))
}

/// Take a member out of a local group. For administrators.
#[utoipa::path(
    delete, path = "/groups/{name}/members/{email}",
    params(("name" = String, Path), ("email" = String, Path)),
    responses((status = 204)),
)]
pub async fn remove_group_member(
    State(server): ServerState,
    Admin(admin): Admin,
    Path((name, email)): Path<(String, String)>,
) -> Result<StatusCode, ApiError> {
    let group = find_local_group(&server, &name).await?;
    let member = find_member(&server, &email).await?;

    let found = server
        .store
        .remove_group_member(&admin.actor(), &group, &member.id)
        .await?;
    server.enforce_revocation().await?;

    deletion_status(found, "member of this group")
}

/// Returns a group by its name, or a 404.
pub async fn find_group(server: &Server, name: &str) -> Result<GroupRow, ApiError> {
    let group = match name.parse() {
        Ok(name) => server.store.group(&name).await?,
        Err(_) => None,
    };
    group.ok_or_else(|| ApiError::not_found("group"))
}

/// Returns the group that a right is to be given to.
///
/// A provider's group is known only once one of its members has signed in. So with single sign-on
/// an unknown name is taken to be the provider's, and an app can be ready for its first visitor.
pub async fn find_or_expect_group(
    server: &Server,
    caller: &Caller,
    name: &GroupName,
) -> Result<GroupRow, ApiError> {
    if server.config.oidc.is_some() && server.store.group(name).await?.is_none() {
        server
            .rates
            .take(RateScope::Invitations, &caller.user.id)
            .await?;
        server
            .store
            .add_group(&caller.actor(), name, GroupSource::Provider)
            .await?;
    }
    find_group(server, name.as_str()).await
}

async fn find_local_group(server: &Server, name: &str) -> Result<GroupRow, ApiError> {
    let group = find_group(server, name).await?;
    if group.source == GroupSource::Provider {
        let message = format!("the group {} is the identity provider's", group.name);
        return Err(ApiError::conflict("managed_by_provider", message).hint("Change it there."));
    }

    Ok(group)
}

fn parse_name(name: &str) -> Result<GroupName, ApiError> {
    name.parse()
        .map_err(|error| ApiError::invalid(error).field("name"))
}

fn name_taken_error(name: &GroupName) -> ApiError {
    ApiError::conflict("group_exists", format!("there is a group {name} already")).field("name")
}
