//! Custom domains: asking for one, proving it with a TXT record, and telling a proxy which hosts deserve a certificate.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::{BuildPurpose, Domain, NewDomain};
use crate::protocol::team::Access;
use crate::server::api::deleted;
use crate::server::auth::caller::Caller;
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};
use crate::store::{AppAddress, DomainRow};
use crate::{fetch, limits, token};

type Named = Path<(ProjectId, String)>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Asked {
    domain: String,
}

/// Ask for a domain. It leads to the site once it is verified.
#[utoipa::path(post, path = "/projects/{id}/domains", params(("id" = String, Path)), request_body = NewDomain,
    responses((status = 201, body = Domain), (status = "default", body = ErrorAnswer)))]
pub async fn add_domain(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    new: Result<JsonBody<NewDomain>, ApiError>,
) -> Result<(StatusCode, Json<Domain>), ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let name = names::domain(&new?.0.name);
    names::check_domain(&server.config, &name)
        .map_err(|why| ApiError::invalid(why).field("name"))?;

    if server
        .store
        .domains(&id)
        .await?
        .iter()
        .filter(|other| other.name != name)
        .count()
        >= limits::DOMAINS
    {
        return Err(ApiError::invalid(format!(
            "a site may have {} domains at most",
            limits::DOMAINS
        )));
    }

    server
        .store
        .add_domain(&id, &name, &token::new_secret())
        .await?;
    Ok((StatusCode::CREATED, Json(find(&server, &id, &name).await?)))
}

/// Look for the domain's TXT record. If it is there, the domain is this site's.
#[utoipa::path(post, path = "/projects/{id}/domains/{name}/verify", params(("id" = String, Path), ("name" = String, Path)),
    responses((status = 200, body = Domain), (status = "default", body = ErrorAnswer)))]
pub async fn verify_domain(
    State(server): ServerState,
    caller: Caller,
    Path((id, name)): Named,
) -> Result<Json<Domain>, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let domain = find(&server, &id, &names::domain(&name)).await?;
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let records = fetch::txt_records(&domain.record_name, server.config.preview.resolver)
        .await
        .map_err(|error| {
            tracing::warn!(%error, "could not look up a domain");
            ApiError::new(
                StatusCode::BAD_GATEWAY,
                "dns_failed",
                "the DNS server did not answer",
            )
            .hint("Try again in a moment.")
        })?;

    if !records
        .iter()
        .any(|record| record.trim() == domain.record_value)
    {
        let message = format!(
            "{} has no TXT record with the value {}",
            domain.record_name, domain.record_value
        );
        let error = ApiError::new(StatusCode::CONFLICT, "not_verified", message);
        return Err(error
            .hint("Add it at your DNS provider. A new record can take some minutes to be seen."));
    }

    server.store.verify_domain(&id, &domain.name).await?;
    Ok(Json(Domain {
        verified: true,
        ..domain
    }))
}

/// Give up a domain.
#[utoipa::path(delete, path = "/projects/{id}/domains/{name}", params(("id" = String, Path), ("name" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_domain(
    State(server): ServerState,
    caller: Caller,
    Path((id, name)): Named,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    deleted(
        server
            .store
            .delete_domain(&id, &names::domain(&name))
            .await?,
        "domain",
    )
}

/// For Caddy's on-demand TLS: 200 for a verified domain or a published site's host. Never for a preview's, since certificates are public.
#[utoipa::path(get, path = "/domains/ask", security(()), params(Asked),
    responses((status = 200), (status = "default", body = ErrorAnswer)))]
pub async fn ask_domain(
    State(server): ServerState,
    Query(Asked { domain }): Query<Asked>,
) -> Result<(), ApiError> {
    let config = &server.config;
    let host = names::domain(&domain);
    let ours = match config.app_name(&host) {
        Some(name) => {
            let app = server.store.app(AppAddress::Name(name)).await?;
            app.is_some_and(|app| app.purpose == BuildPurpose::Site)
                && config.preview.origin.is_none()
        }
        None => server.store.is_verified_domain(&host).await?,
    };

    ours.then_some(())
        .ok_or_else(|| ApiError::not_found("domain"))
}

async fn find(server: &Server, project: &ProjectId, name: &str) -> Result<Domain, ApiError> {
    let row = server
        .store
        .domains(project)
        .await?
        .into_iter()
        .find(|row| row.name == name);
    row.map(|row| wire(server, row))
        .ok_or_else(|| ApiError::not_found("domain"))
}

pub fn wire(
    server: &Server,
    DomainRow {
        name,
        token,
        verified,
    }: DomainRow,
) -> Domain {
    Domain {
        url: server.config.origin_of(&name),
        record_name: format!("_appkiln.{name}"),
        record_value: token,
        target: server.config.public_host().to_owned(),
        name,
        verified,
    }
}
