//! Routes for sites and previews: publishing, names, domains, audiences and sign-in to an app.

mod audience;
mod domains;
mod handoff;
mod names;
mod publish;
mod view_as;

use utoipa_axum::routes;

use super::common::ApiRouter;
use crate::protocol::ids::ProjectId;
use crate::protocol::runs::RunSource;
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::Refusal;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(audience::get_audience, audience::change_audience))
        .routes(routes!(domains::add_domain))
        .routes(routes!(domains::verify_domain))
        .routes(routes!(domains::delete_domain))
        .routes(routes!(domains::ask_domain))
        .routes(routes!(handoff::hand_off))
        .routes(routes!(handoff::make_preview_link))
        .routes(routes!(names::check_site_name))
        .routes(routes!(names::list_reserved_names))
        .routes(routes!(names::release_name))
        .routes(routes!(publish::get_publish_plan, publish::publish_project))
        .routes(routes!(
            publish::get_site,
            publish::change_site,
            publish::unpublish_site
        ))
        .routes(routes!(publish::roll_back_site))
        .routes(routes!(view_as::list_view_as_choices))
}

/// Refuses a change to a site while a publication is under way, since that would undo the change.
async fn require_no_publication(server: &Server, project: &ProjectId) -> Result<(), ApiError> {
    let active = server.store.active_input(project).await?;
    if active.is_some_and(|input| matches!(input.source, RunSource::Publish { .. })) {
        return Err(Refusal::ProjectBusy.into());
    }

    Ok(())
}
