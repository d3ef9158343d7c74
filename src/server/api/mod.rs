//! The routes under /api/v1, and the OpenAPI document that is made from them.

mod account;
mod approvals;
mod audience;
mod changes;
mod chats;
mod credentials;
mod credits;
mod data_export;
mod documents;
mod domains;
mod drafts;
mod edits;
mod enhance;
mod exports;
mod files;
mod github;
mod handoff;
mod imports;
mod live;
mod members;
mod messages;
mod mirrors;
mod models;
mod operations;
mod projects;
mod remotes;
mod runs;
mod session;
mod shares;
mod site_names;
mod sites;
mod start;
mod transcripts;
mod usage;
mod versions;
mod webhooks;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Server;
use super::error::ApiError;
use crate::limits;
use crate::protocol::{AppKind, ErrorAnswer, Page};

#[derive(OpenApi)]
#[openapi(info(title = "appkiln", version = "1"), components(schemas(ErrorAnswer, AppKind, live::LiveRequest, live::LiveMessage)), security(("token" = [])))]
struct Document;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// From 1 to 50, the default.
    limit: Option<usize>,
    /// Only those whose name holds this text.
    q: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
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
        LazyLock::new(|| super::openapi::document(documented().into_openapi()));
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
        .routes(routes!(projects::create_project, projects::list_projects))
        .routes(routes!(
            projects::get_project,
            projects::change_project,
            projects::delete_project
        ))
        .routes(routes!(projects::get_thumbnail))
        .routes(routes!(versions::list_versions))
        .routes(routes!(versions::get_version))
        .routes(routes!(versions::get_version_thumbnail))
        .routes(routes!(versions::restore_version))
        .routes(routes!(versions::fork_version))
        .routes(routes!(exports::export_project))
        .routes(routes!(exports::package_version))
        .routes(routes!(imports::import_project))
        .routes(routes!(sites::publish_project))
        .routes(routes!(
            sites::get_site,
            sites::change_site,
            sites::unpublish_site
        ))
        .routes(routes!(sites::roll_back_site))
        .routes(routes!(sites::check_site_name))
        .routes(routes!(audience::get_audience, audience::change_audience))
        .routes(routes!(handoff::hand_off))
        .routes(routes!(handoff::make_preview_link))
        .routes(routes!(site_names::list_reserved_names))
        .routes(routes!(site_names::release_name))
        .routes(routes!(documents::get_data))
        .routes(routes!(
            documents::list_documents,
            documents::clear_collection
        ))
        .routes(routes!(
            documents::get_document,
            documents::replace_document,
            documents::change_document,
            documents::delete_document
        ))
        .routes(routes!(data_export::export_collection))
        .routes(routes!(domains::add_domain))
        .routes(routes!(domains::verify_domain))
        .routes(routes!(domains::delete_domain))
        .routes(routes!(domains::ask_domain))
        .merge(remotes::routes())
        .routes(routes!(
            credentials::list_git_credentials,
            credentials::add_git_credential
        ))
        .routes(routes!(credentials::delete_git_credential))
        .routes(routes!(credentials::list_repositories))
        .routes(routes!(credentials::list_branches))
        .routes(routes!(github::authorize_github))
        .routes(routes!(messages::send_message))
        .routes(routes!(chats::send_chat))
        .routes(routes!(chats::resume_chat))
        .routes(routes!(chats::get_chat))
        .routes(routes!(messages::start_replay))
        .routes(routes!(enhance::enhance_prompt))
        .routes(routes!(drafts::drop_draft))
        .routes(routes!(drafts::show_draft))
        .routes(routes!(drafts::rebuild))
        .routes(routes!(runs::get_image))
        .routes(routes!(files::list_files))
        .routes(routes!(files::get_file, edits::put_file))
        .routes(routes!(files::search_files))
        .routes(routes!(files::get_build_manifest))
        .routes(routes!(files::get_build_file))
        .routes(routes!(runs::list_runs, mirrors::create_run))
        .routes(routes!(runs::get_run, runs::change_run, runs::delete_run))
        .routes(routes!(runs::get_events, mirrors::add_events))
        .routes(routes!(mirrors::send_heartbeat))
        .routes(routes!(mirrors::end_run))
        .routes(routes!(transcripts::get_transcript))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(mirrors::renew_tokens))
        .routes(routes!(approvals::approve_run))
        .routes(routes!(approvals::decline_run))
        .routes(routes!(usage::get_receipt))
        .routes(routes!(usage::get_usage))
        .routes(routes!(usage::export_usage))
        .routes(routes!(credits::get_credits))
        .routes(routes!(credits::list_ledger))
        .routes(routes!(
            credits::get_user_credits,
            credits::grant_credits,
            credits::set_monthly_budget
        ))
        .routes(routes!(runs::get_recording))
        .routes(routes!(changes::list_changes))
        .routes(routes!(changes::get_run_file))
        .routes(routes!(live::follow_runs))
        .routes(routes!(messages::get_example))
        .routes(routes!(
            session::get_session,
            session::sign_in,
            session::sign_out
        ))
        .routes(routes!(session::set_up))
        .routes(routes!(session::check_invitation))
        .routes(routes!(session::join))
        .routes(routes!(session::change_password))
        .routes(routes!(github::start_github))
        .routes(routes!(github::finish_github))
        .routes(routes!(operations::get_operations))
        .routes(routes!(webhooks::list_webhooks, webhooks::add_webhook))
        .routes(routes!(webhooks::delete_webhook))
        .routes(routes!(webhooks::test_webhook))
        .routes(routes!(webhooks::list_deliveries))
        .routes(routes!(members::list_users))
        .routes(routes!(members::change_user))
        .routes(routes!(members::reset_password))
        .routes(routes!(members::transfer_projects))
        .routes(routes!(members::list_invitations, members::invite))
        .routes(routes!(members::revoke_invitation))
        .routes(routes!(account::list_tokens, account::create_token))
        .routes(routes!(account::revoke_token))
        .routes(routes!(account::list_keys, account::add_key))
        .routes(routes!(account::delete_key))
        .routes(routes!(account::get_quota))
        .routes(routes!(shares::list_project_shares, shares::share_project))
        .routes(routes!(shares::list_run_shares, shares::share_run))
        .routes(routes!(shares::revoke_share))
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
