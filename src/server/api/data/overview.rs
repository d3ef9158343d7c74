//! The route that lists a data set's collections.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;

use crate::apps::ParsedPolicy;
use crate::protocol::data::{
    CollectionOverview, CollectionPolicy, DataOverview, DataSet, FieldOverview, RULES_FILE,
};
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::AppKind;
use crate::protocol::team::Access;
use crate::protocol::text::to_sentence;
use crate::server::auth::caller::Caller;
use crate::server::http::error::{ApiError, PATH_MODE_MESSAGE};
use crate::server::http::extract::Path;
use crate::server::state::ServerState;

/// List the collections of the preview or of the site, with their sizes, rules and fields.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}",
    params(("id" = String, Path), ("app" = AppKind, Path)),
    responses((status = 200, body = DataOverview)),
)]
pub async fn get_data(
    State(server): ServerState,
    caller: Caller,
    Path((project, app)): Path<(ProjectId, AppKind)>,
) -> Result<Json<DataOverview>, ApiError> {
    caller.project(&server, &project, Access::Owner).await?;
    let config = &server.config;
    let set = DataSet { project, app };

    let ParsedPolicy { policy, mistake } = server.data_policy(&set).await?;
    let fault = if config.is_path_mode() {
        Some(to_sentence(PATH_MODE_MESSAGE))
    } else {
        mistake.map(|mistake| {
            format!("The app can use no data until {RULES_FILE} holds valid rules: {mistake}.")
        })
    };

    // A collection is listed if it has a rule or a document.
    let mut sizes: BTreeMap<_, _> = policy
        .access
        .0
        .keys()
        .map(|name| (name.clone(), (0, 0)))
        .collect();
    for row in server.store.collections(&set).await? {
        sizes.insert(row.name, (row.documents, row.bytes));
    }
    let collections = sizes
        .into_iter()
        .map(|(name, (documents, bytes))| describe(policy.collection(&name), documents, bytes));

    Ok(Json(DataOverview {
        collections: collections.collect(),
        max_documents: config.data.documents.get().map(i64::from),
        max_bytes: config.data.size_mb.bytes(),
        file_bytes: server.store.file_bytes(&set).await?,
        max_file_bytes: config.data.files_mb.bytes(),
        fault,
        undoable: server.store.undoable_changes(&set).await?,
    }))
}

fn describe(policy: CollectionPolicy, documents: i64, bytes: i64) -> CollectionOverview {
    let CollectionPolicy {
        name, rule, schema, ..
    } = policy;
    let fields = schema
        .declared()
        .map(|(name, spec)| FieldOverview::new(name, spec));

    CollectionOverview {
        access: rule.describe(&name),
        fields: schema.fields.is_some().then(|| fields.collect()),
        unique: schema.unique,
        name,
        documents,
        bytes,
        write: rule.writers(),
        read: rule.read,
        create: rule.create,
        update: rule.update,
        delete: rule.delete,
    }
}
