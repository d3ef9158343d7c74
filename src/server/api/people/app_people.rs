//! Routes by which an owner chooses an app's people, gives them roles, and invites guests.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::collaborators::parse_grantee;
use super::groups::{find_group, find_or_expect_group};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::ProjectId;
use crate::protocol::people::{Grantee, Person, PersonChange, PersonKind, PersonStatus, Role};
use crate::protocol::team::{Access, Email};
use crate::server::api::common::guests::require_guests_allowed;
use crate::server::api::common::links::JoinLink;
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{NewGuestLink, NewPerson, ProjectRow};

/// List an app's people: groups, then members and invited guests, then guests who registered.
#[utoipa::path(
    get, path = "/projects/{id}/people",
    params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<Person>)),
)]
pub async fn list_people(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Person>>, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;

    let after = paging.cursor().unwrap_or_default();
    let rows = server
        .store
        .app_people(&id, paging.search(), after, paging.rows_to_read())
        .await?;

    let Page { items, next } = paging.page(rows, |(_, cursor)| cursor.clone());
    let items = items
        .into_iter()
        .map(|(person, _)| describe_person(&server, person))
        .collect();
    Ok(Json(Page { items, next }))
}

/// Add a member, a group or a guest to an app's people, or replace their roles.
///
/// An outside address becomes a guest. Unless it has been verified or has an open invitation, the
/// answer has the `url` of a new one, which is also mailed where that is set up. An address in a
/// domain of single sign-on waits for that member's first sign-in.
#[utoipa::path(
    put, path = "/projects/{id}/people/{who}",
    params(
        ("id" = String, Path),
        ("who" = String, Path, description = "An email address, or `group:NAME`"),
    ),
    request_body = PersonChange,
    responses((status = 200, body = Person)),
)]
pub async fn set_person(
    State(server): ServerState,
    caller: Caller,
    Path((id, who)): Path<(ProjectId, String)>,
    change: DeferredJson<PersonChange>,
) -> Result<Json<Person>, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(change) = change?;
    let roles = parse_roles(&change.roles)?;
    let who = parse_grantee(&who)?;

    let mut invitation = None;
    let grantee = match &who {
        Grantee::Group(name) => find_or_expect_group(&server, &caller, name)
            .await?
            .id
            .to_string(),
        Grantee::Address(email) => {
            if needs_invitation(&server, &id, email).await? {
                invitation = Some(new_link(&server, &caller, &project, email, false).await?);
            }
            email.to_string()
        }
    };

    let person = NewPerson {
        project: &id,
        grantee: &grantee,
        who: &who.to_string(),
        roles: &roles,
    };
    let link = invitation.as_ref().map(|(link, _)| link);
    server
        .store
        .set_app_person(&caller.actor(), &person, link)
        .await?;
    server.bus.announce_revocation();

    let person = find_person(&server, &id, &grantee).await?;
    Ok(Json(with_link(person, invitation)))
}

/// Take someone off an app's people. A guest's account is deleted, and their documents stay.
#[utoipa::path(
    delete, path = "/projects/{id}/people/{who}",
    params(
        ("id" = String, Path),
        ("who" = String, Path, description = "An email address, or `group:NAME`"),
    ),
    responses((status = 204)),
)]
pub async fn remove_person(
    State(server): ServerState,
    caller: Caller,
    Path((id, who)): Path<(ProjectId, String)>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let who = parse_grantee(&who)?;
    let grantee = match &who {
        Grantee::Group(name) => find_group(&server, name.as_str()).await?.id.to_string(),
        Grantee::Address(email) => email.to_string(),
    };

    let found = server
        .store
        .remove_app_person(&caller.actor(), &id, &grantee, &who.to_string())
        .await?;
    server.bus.announce_revocation();

    deletion_status(found, "person")
}

/// Create a new link at which a guest sets their password: an invitation, or a reset.
///
/// It replaces the caller's last one. Whoever uses it is taken to hold the guest's address.
#[utoipa::path(
    post, path = "/projects/{id}/people/{who}/link",
    params(("id" = String, Path), ("who" = String, Path, description = "The guest's address")),
    responses((status = 201, body = Person)),
)]
pub async fn make_guest_link(
    State(server): ServerState,
    caller: Caller,
    Path((id, who)): Path<(ProjectId, String)>,
) -> Result<(StatusCode, Json<Person>), ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    let Grantee::Address(email) = parse_grantee(&who)? else {
        return Err(ApiError::not_found("guest"));
    };
    let person = find_person(&server, &id, email.as_str()).await?;
    if person.kind != PersonKind::Guest {
        return Err(
            ApiError::not_found("guest").hint("An administrator resets a member's password.")
        );
    }

    let is_reset = person.status != PersonStatus::Invited;
    let invitation = new_link(&server, &caller, &project, &email, is_reset).await?;
    server.store.add_guest_link(&invitation.0).await?;

    Ok((
        StatusCode::CREATED,
        Json(with_link(person, Some(invitation))),
    ))
}

/// Returns whether an address has no account that is proved to be its holder's, and no way to one.
async fn needs_invitation(
    server: &Server,
    project: &ProjectId,
    email: &Email,
) -> Result<bool, ApiError> {
    let store = &server.store;
    if server.config.is_colleague(email.as_str()) || store.member(email.as_str()).await?.is_some() {
        return Ok(false);
    }

    let guest = store.guest_password(project, email.as_str()).await?;
    let is_verified = guest.is_some_and(|(guest, _)| guest.verified);
    Ok(!is_verified && !store.has_guest_invitation(project, email.as_str()).await?)
}

/// Makes a guest's link with its mail, and returns it with its URL. It is not stored yet.
async fn new_link(
    server: &Server,
    caller: &Caller,
    project: &ProjectRow,
    email: &Email,
    is_reset: bool,
) -> Result<(NewGuestLink, String), ApiError> {
    require_guests_allowed(&server.config)?;
    server
        .rates
        .take(RateScope::Invitations, &caller.user.id)
        .await?;

    let link = JoinLink::new(&server.config, is_reset);
    let mail = server.letters().map(|letters| {
        if is_reset {
            letters.requested_reset(email.as_str(), &project.name, &link.url)
        } else {
            letters.guest_invitation(email.as_str(), &caller.user.email, &project.name, &link.url)
        }
    });

    let stored = NewGuestLink {
        hash: link.hash,
        project: project.id.clone(),
        email: email.to_string(),
        name: None,
        by: Some(caller.actor()),
        expires_at: link.expires_at,
        mail,
    };
    Ok((stored, link.url))
}

fn with_link(mut person: Person, link: Option<(NewGuestLink, String)>) -> Person {
    if let Some((stored, url)) = link {
        person.url = Some(url);
        person.mailed = stored.mail.is_some();
    }
    person
}

async fn find_person(
    server: &Server,
    project: &ProjectId,
    grantee: &str,
) -> Result<Person, ApiError> {
    let person = server.store.app_person(project, grantee).await?;
    Ok(describe_person(
        server,
        person.ok_or_else(|| ApiError::not_found("person"))?,
    ))
}

/// Shows a colleague who has not signed in yet as the member that they will be.
fn describe_person(server: &Server, mut person: Person) -> Person {
    if person.kind == PersonKind::Guest
        && person.status != PersonStatus::Registered
        && server.config.is_colleague(&person.who)
    {
        person.kind = PersonKind::Member;
        person.status = PersonStatus::Invited;
    }
    person
}

fn parse_roles(names: &[String]) -> Result<BTreeSet<Role>, ApiError> {
    let invalid = |message: String| ApiError::invalid(message).field("roles");
    if names.len() > limits::ROLES {
        return Err(invalid(format!(
            "someone can have {} roles at most",
            limits::ROLES
        )));
    }

    names
        .iter()
        .map(|name| name.parse().map_err(invalid))
        .collect()
}
