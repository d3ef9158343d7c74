//! Making a project from an archive or a git repository.

use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use quick_cache::sync::Cache;
use serde::Deserialize;
use tokio::sync::{Mutex, Semaphore};
use utoipa::IntoParams;

use super::manage;
use crate::intake::{self, Imported};
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{Digest, UserId};
use crate::protocol::projects::{NewImport, Started, Synced};
use crate::protocol::runs::{Import, RunInput, Source};
use crate::protocol::text::title;
use crate::server::api::git::credentials;
use crate::server::api::runs::start;
use crate::server::auth::caller::Caller;
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{self, Query, RawBody, idempotency};
use crate::server::http::rate_limit::Scope;
use crate::server::state::ServerState;
use crate::store::{NewProjectRow, Open};
use crate::{git, limits, toolchain};

/// One at a time for each member, so that a slow upload holds up nobody else's.
static UPLOADING: LazyLock<Cache<UserId, Arc<Mutex<()>>>> = LazyLock::new(|| Cache::new(1000));
static IMPORTING: Semaphore = Semaphore::const_new(limits::IMPORTS);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Naming {
    /// After the archive's folder or the repository, if left out.
    name: Option<String>,
}

/// Make a project from the .zip or .tar.gz in the body, or from the git repository that a JSON body names.
#[utoipa::path(post, path = "/projects/import", params(Naming),
    request_body(content((String = "application/octet-stream"), (NewImport = "application/json"))),
    responses((status = 202, body = Started), (status = "default", body = ErrorAnswer)))]
pub async fn import_project(
    State(server): ServerState,
    caller: Caller,
    Query(Naming { mut name }): Query<Naming>,
    request: Request,
) -> Result<(StatusCode, Json<Started>), ApiError> {
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let own =
        UPLOADING.get_or_insert_with(&caller.user.id, || Ok::<_, ApiError>(Arc::default()))?;
    let headers = request.headers().clone();
    let _uploading = own.lock().await;
    let RawBody::<{ limits::IMPORT_BYTES }>(body) = RawBody::from_request(request, &()).await?;
    let _turn = IMPORTING.acquire().await;
    let key = idempotency(&headers, &("import", &name, Digest::of(&body)))?;
    let mut remote = None;
    let mut source = "an archive".to_owned();
    let Imported {
        files,
        folder,
        mut notes,
    } = if body.len() <= limits::JSON_BODY_BYTES && body.trim_ascii_start().starts_with(b"{") {
        let new: NewImport = extract::json(&body)?;
        let url = git::parse_url(&server.config, &new.url)?;
        let fetched = git::clone(
            &credentials::address(&server, &caller, &url).await?,
            new.branch.as_deref(),
            None,
        )
        .await?;

        let folder = url
            .path()
            .trim_end_matches(".git")
            .rsplit('/')
            .next()
            .map(str::to_owned);

        (name, source) = (new.name.or(name), url.to_string());
        remote = Some((fetched.branch, fetched.commit));
        Imported {
            folder,
            ..fetched.imported
        }
    } else {
        let unpacked = tokio::task::spawn_blocking(move || intake::unpack(&body)).await;
        unpacked.map_err(|_| ApiError::invalid("the archive cannot be read"))??
    };

    let name = name.unwrap_or_else(|| {
        title(
            folder.as_deref().unwrap_or("Imported app"),
            limits::NAME_CHARS,
        )
    });
    let name = manage::checked_name(&name)?;
    let tree = server.files.store_all(files).await?;
    let template = toolchain::recognise(&server.files, &tree, None)
        .await?
        .name
        .to_owned();
    notes.extend(toolchain::unheeded(&server.files, &tree).await?);
    let row = NewProjectRow {
        owner: caller.user.id.clone(),
        name,
        template,
        preview_name: names::preview_name(),
        tree: server.files.save(&tree).await?,
        open: Open::default(),
        builder: None,
        idempotency: key,
    };

    let project = server.store.add_project(&row).await?;
    // A repeated request finds a project that may have moved on.
    if let (Some((branch, commit)), None) = (remote, project.version) {
        server
            .store
            .set_remote(&project.id, &source, &branch)
            .await?;
        server
            .store
            .note_sync(
                &project.id,
                &Synced {
                    url: source.clone(),
                    branch,
                    commit,
                    tree: row.tree.clone(),
                },
            )
            .await?;
    }

    let import = Import {
        tree: row.tree,
        template: row.template,
        notes,
        synced: None,
    };

    start::first_run(
        &server,
        &caller,
        project,
        RunInput::new(format!("Imported from {source}"), Source::Import(import)),
    )
    .await
}
