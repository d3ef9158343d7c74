//! "View as": the addresses at which a project's editors see its preview as somebody else.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::apps;
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::{ViewAs, ViewAsChoice, ViewAsChoices};
use crate::protocol::team::Access;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::Path;
use crate::server::state::{Server, ServerState};
use crate::store::ProjectRow;

/// List the made-up people as whom an editor can view the preview, each with their address.
///
/// The roles are those that the preview's data.json or the app's people name.
#[utoipa::path(
    get, path = "/projects/{id}/view-as",
    params(("id" = String, Path)),
    responses((status = 200, body = ViewAsChoices)),
)]
pub async fn list_view_as_choices(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<Json<ViewAsChoices>, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;

    let mut choices = Vec::new();
    if project.preview_version.is_some() && !server.config.is_path_mode() {
        for view_as in apps::view_as_choices(&server.store, &server.files, &id).await? {
            let url = server
                .config
                .app_url(&view_as.app_name(&project.preview_name));
            choices.push(ViewAsChoice { view_as, url });
        }
    }

    Ok(Json(ViewAsChoices { choices }))
}

/// Returns the address that shows a project's preview as somebody else, if it can be shown as them.
pub(super) async fn view_as_url(
    server: &Server,
    project: &ProjectRow,
    view_as: &ViewAs,
) -> Result<String, ApiError> {
    if server.config.is_path_mode() {
        return Err(ApiError::path_mode(StatusCode::CONFLICT));
    }

    let choices = apps::view_as_choices(&server.store, &server.files, &project.id).await?;
    if !choices.contains(view_as) {
        let words: Vec<_> = choices.iter().map(ViewAs::to_string).collect();
        let message = format!("neither data.json nor the app's people name `{view_as}`");
        return Err(ApiError::invalid(message)
            .field("as")
            .hint(format!("Choose one of: {}.", words.join(", "))));
    }

    Ok(server
        .config
        .app_url(&view_as.app_name(&project.preview_name)))
}
