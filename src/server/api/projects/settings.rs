//! The route that changes a project's settings, and the rules for their values.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;

use crate::limits;
use crate::protocol::ids::ProjectId;
use crate::protocol::projects::{Project, ProjectChange, ProjectPath, Variables};
use crate::protocol::team::{Access, Subject};
use crate::protocol::text::single_line;
use crate::server::api::common::projects::describe_project;
use crate::server::api::models::parse_builder;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path};
use crate::server::state::ServerState;

/// Only variables that Vite and Next.js put into a page can be set, so none can steer a tool.
const VARIABLE_PREFIXES: [&str; 2] = ["VITE_", "NEXT_PUBLIC_"];

/// Change a project's name, builder, variables or locked files, or open it to the other members.
#[utoipa::path(
    patch, path = "/projects/{id}",
    operation_id = "rename_project",
    params(("id" = String, Path)),
    request_body = ProjectChange,
    responses((status = 200, body = Project)),
)]
pub async fn change_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    change: DeferredJson<ProjectChange>,
) -> Result<Json<Project>, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    let JsonBody(change) = change?;

    // Every value is checked before any is stored.
    let name = change.name.as_deref().map(parse_project_name).transpose()?;
    let locked = change.locked.map(parse_locked_paths).transpose()?;
    let builder = change
        .builder
        .map(|id| parse_builder(&server, Some(id)))
        .transpose()?;
    if let Some(variables) = &change.variables {
        check_variables(variables)
            .map_err(|reason| ApiError::invalid(reason).field("variables"))?;
    }

    if let Some(visibility) = change.visibility {
        caller.project(&server, &id, Access::Owner).await?;
        let subject = Subject::Project(id.clone());
        server
            .store
            .set_visibility(&caller.actor(), &subject, visibility)
            .await?;
        server.enforce_revocation().await?;
    }
    if let Some(name) = name {
        server.store.rename_project(&id, &name).await?;
    }
    if let Some(builder) = builder {
        server.store.set_builder(&id, builder).await?;
    }
    if let Some(variables) = &change.variables {
        server.store.set_variables(&id, variables).await?;
    }
    if let Some(locked) = locked {
        server.store.lock_paths(&id, &locked).await?;
    }

    let viewer = caller.viewer();
    let row = viewer.project(&server, &id).await?;
    Ok(Json(describe_project(&server, &viewer, row).await?))
}

/// Tidies a project's name and checks its length. An empty name becomes a placeholder.
pub fn parse_project_name(name: &str) -> Result<String, ApiError> {
    let name = single_line(name, usize::MAX);
    if name.is_empty() {
        return Ok("Untitled app".to_owned());
    }
    if name.chars().count() > limits::NAME_CHARS {
        let message = format!("`name` is longer than {} characters", limits::NAME_CHARS);
        return Err(ApiError::invalid(message).field("name"));
    }

    Ok(name)
}

fn check_variables(variables: &Variables) -> Result<(), String> {
    if variables.len() > limits::VARIABLES {
        return Err(format!(
            "a project may have {} variables at most",
            limits::VARIABLES
        ));
    }

    for (name, value) in variables.iter() {
        let shown_name = single_line(name, limits::NAME_CHARS);
        if !is_variable_name(name) {
            return Err(format!(
                "`{shown_name}` must be VITE_ or NEXT_PUBLIC_, and then letters, digits and \
                 underscores"
            ));
        }
        if value.len() > limits::VARIABLE_BYTES || value.contains('\0') {
            return Err(format!(
                "the value of `{shown_name}` must have {} bytes at most, and no NUL",
                limits::VARIABLE_BYTES
            ));
        }
    }

    Ok(())
}

fn is_variable_name(name: &str) -> bool {
    let Some(rest) = VARIABLE_PREFIXES
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
    else {
        return false;
    };

    (1..=limits::NAME_CHARS).contains(&rest.len())
        && rest
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Checks the paths to lock, and returns them sorted and without repeats.
fn parse_locked_paths(paths: Vec<String>) -> Result<Vec<ProjectPath>, ApiError> {
    let invalid = |message: String| ApiError::invalid(message).field("locked");

    let mut locked = BTreeSet::new();
    for path in paths {
        let path = ProjectPath::new(path.trim_end_matches('/'))
            .map_err(|error| invalid(format!("in `locked`, {error}")))?;
        locked.insert(path);
    }

    if locked.len() > limits::LOCKED_PATHS {
        return Err(invalid(format!(
            "{} paths can be locked at most; lock their folder",
            limits::LOCKED_PATHS
        )));
    }
    Ok(locked.into_iter().collect())
}
