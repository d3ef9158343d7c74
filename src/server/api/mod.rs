//! The routes under /api/v1, and the OpenAPI document that is made from them.

pub mod billing;
pub mod data;
pub mod git;
mod models;
pub mod openapi;
pub mod operations;
pub mod projects;
pub mod runs;
pub mod sites;
pub mod team;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::http::error::ApiError;
use super::state::Server;
use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::sites::AppKind;

#[derive(OpenApi)]
#[openapi(info(title = "appkiln", version = "1"), components(schemas(ErrorAnswer, AppKind, runs::live::LiveRequest, runs::live::LiveMessage)), security(("token" = [])))]
struct Document;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// From 1 to 50, the default.
    limit: Option<usize>,
    /// Only those whose name holds this text.
    q: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Whose {
    /// Those that others have opened to the caller, in place of the caller's own.
    #[serde(default)]
    #[param(required = false)]
    shared: bool,
}

impl Paging {
    fn size(&self) -> usize {
        self.limit
            .unwrap_or(limits::LIST_PAGE)
            .clamp(1, limits::LIST_PAGE)
    }

    fn name(&self) -> &str {
        self.q.as_deref().unwrap_or_default().trim()
    }
}

pub fn router() -> Router<Arc<Server>> {
    // Most servers are never asked for it.
    static DOCUMENT: LazyLock<String> =
        LazyLock::new(|| openapi::document(documented().into_openapi()));
    Router::from(documented())
        .route(
            "/api/v1/openapi.json",
            get(async || {
                (
                    [(header::CONTENT_TYPE, "application/json")],
                    DOCUMENT.as_str(),
                )
            }),
        )
        .method_not_allowed_fallback(async || ApiError::wrong_method())
}

fn documented() -> OpenApiRouter<Arc<Server>> {
    let routes = OpenApiRouter::new()
        .routes(routes!(
            projects::manage::create_project,
            projects::manage::list_projects
        ))
        .routes(routes!(
            projects::manage::get_project,
            projects::manage::change_project,
            projects::manage::delete_project
        ))
        .routes(routes!(projects::manage::get_thumbnail))
        .routes(routes!(projects::versions::list_versions))
        .routes(routes!(projects::versions::get_version))
        .routes(routes!(projects::versions::get_version_thumbnail))
        .routes(routes!(projects::versions::restore_version))
        .routes(routes!(projects::versions::fork_version))
        .routes(routes!(projects::exports::export_project))
        .routes(routes!(projects::exports::package_version))
        .routes(routes!(projects::imports::import_project))
        .routes(routes!(sites::publish::publish_project))
        .routes(routes!(
            sites::publish::get_site,
            sites::publish::change_site,
            sites::publish::unpublish_site
        ))
        .routes(routes!(sites::publish::roll_back_site))
        .routes(routes!(sites::publish::check_site_name))
        .routes(routes!(
            sites::audience::get_audience,
            sites::audience::change_audience
        ))
        .routes(routes!(sites::handoff::hand_off))
        .routes(routes!(sites::handoff::make_preview_link))
        .routes(routes!(sites::names::list_reserved_names))
        .routes(routes!(sites::names::release_name))
        .routes(routes!(data::documents::get_data))
        .routes(routes!(
            data::documents::list_documents,
            data::documents::clear_collection
        ))
        .routes(routes!(
            data::documents::get_document,
            data::documents::replace_document,
            data::documents::change_document,
            data::documents::delete_document
        ))
        .routes(routes!(data::export::export_collection))
        .routes(routes!(sites::domains::add_domain))
        .routes(routes!(sites::domains::verify_domain))
        .routes(routes!(sites::domains::delete_domain))
        .routes(routes!(sites::domains::ask_domain))
        .merge(git::remotes::routes())
        .routes(routes!(
            git::credentials::list_git_credentials,
            git::credentials::add_git_credential
        ))
        .routes(routes!(git::credentials::delete_git_credential))
        .routes(routes!(git::credentials::list_repositories))
        .routes(routes!(git::credentials::list_branches))
        .routes(routes!(git::github::authorize_github))
        .routes(routes!(runs::messages::send_message))
        .routes(routes!(runs::chats::send_chat))
        .routes(routes!(runs::chats::resume_chat))
        .routes(routes!(runs::chats::get_chat))
        .routes(routes!(runs::messages::start_replay))
        .routes(routes!(runs::enhance::enhance_prompt))
        .routes(routes!(projects::drafts::drop_draft))
        .routes(routes!(projects::drafts::show_draft))
        .routes(routes!(projects::drafts::rebuild))
        .routes(routes!(runs::manage::get_image))
        .routes(routes!(projects::files::list_files))
        .routes(routes!(
            projects::files::get_file,
            projects::edits::put_file
        ))
        .routes(routes!(projects::files::search_files))
        .routes(routes!(projects::files::get_build_manifest))
        .routes(routes!(projects::files::get_build_file))
        .routes(routes!(runs::manage::list_runs, runs::mirrors::create_run))
        .routes(routes!(
            runs::manage::get_run,
            runs::manage::change_run,
            runs::manage::delete_run
        ))
        .routes(routes!(runs::manage::get_events, runs::mirrors::add_events))
        .routes(routes!(runs::mirrors::send_heartbeat))
        .routes(routes!(runs::mirrors::end_run))
        .routes(routes!(runs::transcripts::get_transcript))
        .routes(routes!(runs::manage::cancel_run))
        .routes(routes!(runs::mirrors::renew_tokens))
        .routes(routes!(runs::approvals::approve_run))
        .routes(routes!(runs::approvals::decline_run))
        .routes(routes!(billing::usage::get_receipt))
        .routes(routes!(billing::usage::get_usage))
        .routes(routes!(billing::usage::export_usage))
        .routes(routes!(billing::credits::get_credits))
        .routes(routes!(billing::credits::list_ledger))
        .routes(routes!(
            billing::credits::get_user_credits,
            billing::credits::grant_credits,
            billing::credits::set_monthly_budget
        ))
        .routes(routes!(runs::manage::get_recording))
        .routes(routes!(runs::changes::list_changes))
        .routes(routes!(runs::changes::get_run_file))
        .routes(routes!(runs::live::follow_runs))
        .routes(routes!(runs::messages::get_example))
        .routes(routes!(
            team::session::get_session,
            team::session::sign_in,
            team::session::sign_out
        ))
        .routes(routes!(team::session::set_up))
        .routes(routes!(team::session::check_invitation))
        .routes(routes!(team::session::join))
        .routes(routes!(team::session::change_password))
        .routes(routes!(git::github::start_github))
        .routes(routes!(git::github::finish_github))
        .routes(routes!(operations::status::get_operations))
        .routes(routes!(
            operations::webhooks::list_webhooks,
            operations::webhooks::add_webhook
        ))
        .routes(routes!(operations::webhooks::delete_webhook))
        .routes(routes!(operations::webhooks::test_webhook))
        .routes(routes!(operations::webhooks::list_deliveries))
        .routes(routes!(team::members::list_users))
        .routes(routes!(team::members::change_user))
        .routes(routes!(team::members::reset_password))
        .routes(routes!(team::members::transfer_projects))
        .routes(routes!(
            team::members::list_invitations,
            team::members::invite
        ))
        .routes(routes!(team::members::revoke_invitation))
        .routes(routes!(
            team::account::list_tokens,
            team::account::create_token
        ))
        .routes(routes!(team::account::revoke_token))
        .routes(routes!(team::account::list_keys, team::account::add_key))
        .routes(routes!(team::account::delete_key))
        .routes(routes!(team::account::get_quota))
        .routes(routes!(
            projects::shares::list_project_shares,
            projects::shares::share_project
        ))
        .routes(routes!(
            projects::shares::list_run_shares,
            projects::shares::share_run
        ))
        .routes(routes!(projects::shares::revoke_share))
        .merge(models::routes());
    OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes)
}

/// `rows` were read with a limit of one more than a page, to tell whether another follows.
fn page<T>(mut rows: Vec<T>, paging: &Paging, cursor: impl Fn(&T) -> String) -> Page<T> {
    let more = rows.len() > paging.size();
    rows.truncate(paging.size());
    Page {
        next: rows.last().filter(|_| more).map(cursor),
        items: rows,
    }
}

fn deleted(found: bool, what: &str) -> Result<StatusCode, ApiError> {
    if found {
        Ok(StatusCode::NO_CONTENT)
    } else {
        Err(ApiError::not_found(what))
    }
}
