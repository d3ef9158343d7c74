//! Routes for custom domains: add one, verify it with a TXT record, and tell a proxy which hosts
//! may have a certificate.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::protocol::ids::ProjectId;
use crate::protocol::sites::{BuildPurpose, Domain, NewDomain};
use crate::protocol::team::Access;
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::Caller;
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{AppAddress, DomainRow};
use crate::{fetch, limits, token};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DomainParams {
    domain: String,
}

/// Add a domain. It leads to the site once it is verified.
#[utoipa::path(
    post, path = "/projects/{id}/domains",
    params(("id" = String, Path)),
    request_body = NewDomain,
    responses((status = 201, body = Domain)),
)]
pub async fn add_domain(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    body: DeferredJson<NewDomain>,
) -> Result<(StatusCode, Json<Domain>), ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(body) = body?;
    let name = names::normalize_domain(&body.name);
    names::check_domain(&server.config, &name)
        .map_err(|reason| ApiError::invalid(reason).field("name"))?;

    let existing = server.store.domains(&id).await?;
    if existing.iter().filter(|other| other.name != name).count() >= limits::DOMAINS {
        let message = format!("a site may have {} domains at most", limits::DOMAINS);
        return Err(ApiError::invalid(message));
    }

    let record_value = token::new_secret();
    server.store.add_domain(&id, &name, &record_value).await?;

    let domain = find_domain(&server, &id, &name).await?;
    Ok((StatusCode::CREATED, Json(domain)))
}

/// Look for a domain's TXT record. If it is there, the domain becomes this site's.
#[utoipa::path(
    post, path = "/projects/{id}/domains/{name}/verify",
    params(("id" = String, Path), ("name" = String, Path)),
    responses((status = 200, body = Domain)),
)]
pub async fn verify_domain(
    State(server): ServerState,
    caller: Caller,
    Path((id, name)): Path<(ProjectId, String)>,
) -> Result<Json<Domain>, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let mut domain = find_domain(&server, &id, &names::normalize_domain(&name)).await?;
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    if !has_txt_record(&server, &domain).await? {
        let message = format!(
            "{} has no TXT record with the value {}",
            domain.record_name, domain.record_value
        );
        return Err(ApiError::conflict("not_verified", message)
            .hint("Add it at your DNS provider. A new record can take some minutes to be seen."));
    }

    server
        .store
        .verify_domain(&caller.actor(), &id, &domain.name)
        .await?;
    domain.verified = true;

    Ok(Json(domain))
}

/// Remove a domain.
#[utoipa::path(
    delete, path = "/projects/{id}/domains/{name}",
    params(("id" = String, Path), ("name" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_domain(
    State(server): ServerState,
    caller: Caller,
    Path((id, name)): Path<(ProjectId, String)>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let name = names::normalize_domain(&name);

    let found = server
        .store
        .delete_domain(&caller.actor(), &id, &name)
        .await?;
    deletion_status(found, "domain")
}

/// Tell Caddy's on-demand TLS whether a host may have a certificate.
///
/// The response is 200 for a verified domain or a published site's host. It is never 200 for a
/// preview's host, since certificates are public.
#[utoipa::path(
    get, path = "/domains/ask",
    security(()),
    params(DomainParams),
    responses((status = 200)),
)]
pub async fn ask_domain(
    State(server): ServerState,
    Query(params): Query<DomainParams>,
) -> Result<(), ApiError> {
    let config = &server.config;
    let host = names::normalize_domain(&params.domain);

    let serves_site = match config.app_name(&host) {
        Some(name) => {
            let app = server.store.app(AppAddress::Name(name)).await?;
            !config.is_path_mode() && app.is_some_and(|app| app.purpose == BuildPurpose::Site)
        }
        None => server.store.is_verified_domain(&host).await?,
    };
    if !serves_site {
        return Err(ApiError::not_found("domain"));
    }

    Ok(())
}

/// Describes a domain, with the DNS records that its owner must add.
pub fn describe_domain(server: &Server, row: DomainRow) -> Domain {
    Domain {
        url: server.config.origin_of(&row.name),
        record_name: format!("_appkiln.{}", row.name),
        record_value: row.token,
        target: server.config.public_host().to_owned(),
        name: row.name,
        verified: row.verified,
    }
}

async fn find_domain(server: &Server, project: &ProjectId, name: &str) -> Result<Domain, ApiError> {
    let rows = server.store.domains(project).await?;

    match rows.into_iter().find(|row| row.name == name) {
        Some(row) => Ok(describe_domain(server, row)),
        None => Err(ApiError::not_found("domain")),
    }
}

async fn has_txt_record(server: &Server, domain: &Domain) -> Result<bool, ApiError> {
    match fetch::txt_records(&domain.record_name, server.config.preview.resolver).await {
        Ok(records) => Ok(records
            .iter()
            .any(|record| record.trim() == domain.record_value)),
        Err(error) => {
            tracing::warn!(%error, "could not look up a domain");
            let message = "the DNS server did not answer";
            Err(
                ApiError::new(StatusCode::BAD_GATEWAY, "dns_failed", message)
                    .hint("Try again in a moment."),
            )
        }
    }
}
