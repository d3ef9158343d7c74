//! The route that creates a project from an archive or a git repository.

use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use quick_cache::sync::Cache;
use serde::Deserialize;
use tokio::sync::{Mutex, Semaphore};
use utoipa::IntoParams;

use super::settings::parse_project_name;
use crate::intake::{self, Imported};
use crate::protocol::ids::{Digest, UserId};
use crate::protocol::projects::{NewImport, Started, SyncPoint};
use crate::protocol::runs::{Import, RunInput, RunSource};
use crate::protocol::text::single_line;
use crate::server::api::common::admission::start_first_run;
use crate::server::api::git::remote_address;
use crate::server::auth::caller::Caller;
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Query, idempotency_key, parse_json, read_body};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{NewProjectRow, ProjectOrigin, ProjectRow, Undecided};
use crate::{git, limits, toolchain};

/// Each member uploads one import at a time, so that a slow upload holds up nobody else's.
static UPLOAD_LOCKS: LazyLock<Cache<UserId, Arc<Mutex<()>>>> = LazyLock::new(|| Cache::new(1000));

/// Bounds how many imports are being unpacked or cloned at once.
static IMPORT_SLOTS: Semaphore = Semaphore::const_new(limits::CONCURRENT_IMPORTS);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportParams {
    /// The project's name. The default is the name of the archive's folder or of the repository.
    name: Option<String>,
}

/// The files of an import, and where they came from.
struct ImportSource {
    imported: Imported,
    /// The name that the request's body gave.
    name: Option<String>,
    /// `None` for an archive.
    repository: Option<ClonedBranch>,
}

struct ClonedBranch {
    url: String,
    branch: String,
    commit: String,
}

/// Create a project from a .zip or .tar.gz, or from the git repository that a JSON body names.
#[utoipa::path(
    post, path = "/projects/import",
    params(ImportParams),
    request_body(content((String = "application/octet-stream"), (NewImport = "application/json"))),
    responses((status = 202, body = Started)),
)]
pub async fn import_project(
    State(server): ServerState,
    caller: Caller,
    Query(params): Query<ImportParams>,
    request: Request,
) -> Result<(StatusCode, Json<Started>), ApiError> {
    let user = &caller.user.id;
    server.rates.take(RateScope::Transfers, user).await?;

    let upload_lock =
        UPLOAD_LOCKS.get_or_insert_with(user, || Ok::<_, ApiError>(Arc::default()))?;
    let _uploading = upload_lock.lock().await;
    let (parts, body) = request.into_parts();
    let body = read_body(body, limits::IMPORT_BYTES).await?;

    let _slot = IMPORT_SLOTS.acquire().await;
    let idempotency =
        idempotency_key(&parts.headers, &("import", &params.name, Digest::of(&body)))?;
    let source = if is_json_object(&body) {
        clone_repository(&server, &caller, parse_json(&body)?).await?
    } else {
        unpack_archive(body).await?
    };
    let Imported {
        files,
        folder,
        mut notes,
    } = source.imported;

    let default_name = single_line(
        folder.as_deref().unwrap_or("Imported app"),
        limits::NAME_CHARS,
    );
    let name = parse_project_name(&source.name.or(params.name).unwrap_or(default_name))?;
    let tree = server.files.store_all(files).await?;
    let template = toolchain::detect_template(&server.files, &tree, None).await?;
    notes.extend(toolchain::ignored_fields_note(&server.files, &tree).await?);

    let new_project = NewProjectRow {
        owner: caller.actor(),
        origin: ProjectOrigin::Import(source.repository.as_ref().map(|cloned| cloned.url.clone())),
        name,
        template: template.name.to_owned(),
        preview_name: names::new_preview_name(),
        tree: server.files.save_tree(&tree).await?,
        undecided: Undecided::default(),
        builder: None,
        idempotency,
    };
    let project = server.store.add_project(&new_project).await?;

    let mut run_name = "Imported from an archive".to_owned();
    if let Some(repository) = source.repository {
        run_name = format!("Imported from {}", repository.url);
        connect_repository(&server, &project, repository, &new_project.tree).await?;
    }

    let import = Import {
        tree: new_project.tree,
        template: new_project.template,
        notes,
        synced: None,
    };
    let input = RunInput::new(run_name, RunSource::Import(import));
    let started = start_first_run(&server, &caller, project, input).await?;

    Ok((StatusCode::ACCEPTED, Json(started)))
}

fn is_json_object(body: &[u8]) -> bool {
    body.len() <= limits::JSON_BODY_BYTES && body.trim_ascii_start().starts_with(b"{")
}

async fn unpack_archive(archive: Bytes) -> Result<ImportSource, ApiError> {
    let imported = tokio::task::spawn_blocking(move || intake::unpack(&archive))
        .await
        .map_err(|_| ApiError::invalid("the archive cannot be read"))??;

    Ok(ImportSource {
        imported,
        name: None,
        repository: None,
    })
}

async fn clone_repository(
    server: &Server,
    caller: &Caller,
    body: NewImport,
) -> Result<ImportSource, ApiError> {
    let url = git::parse_url(&server.config, &body.url)?;
    let address = remote_address(server, caller, &url).await?;
    let fetched = git::clone(&address, body.branch.as_deref(), None).await?;

    let repository_name = url.path().trim_end_matches(".git").rsplit('/').next();
    Ok(ImportSource {
        imported: Imported {
            folder: repository_name.map(str::to_owned),
            ..fetched.imported
        },
        name: body.name,
        repository: Some(ClonedBranch {
            url: url.to_string(),
            branch: fetched.branch,
            commit: fetched.commit,
        }),
    })
}

/// Makes the cloned branch a new project's remote, in sync at `tree`.
async fn connect_repository(
    server: &Server,
    project: &ProjectRow,
    ClonedBranch {
        url,
        branch,
        commit,
    }: ClonedBranch,
    tree: &Digest,
) -> Result<(), ApiError> {
    // A repeated request finds a project that may have moved on since.
    if project.version.is_some() {
        return Ok(());
    }

    server.store.set_remote(&project.id, &url, &branch).await?;

    let synced = SyncPoint {
        url,
        branch,
        commit,
        tree: tree.clone(),
    };
    server.store.record_sync(&project.id, &synced).await?;
    Ok(())
}
