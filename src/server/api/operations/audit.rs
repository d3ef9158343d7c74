//! Routes that list and export the audit trail. No route changes or deletes an entry.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::Stream;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::operations::{AuditAction, AuditEntry, AuditFilter};
use crate::protocol::text::{to_json, wire_name};
use crate::server::api::common::paging::Paging;
use crate::server::auth::caller::Admin;
use crate::server::http::error::ApiError;
use crate::server::http::extract::Query;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;
use crate::sheets::csv;
use crate::store::{Store, StoreError};

const COLUMNS: [&str; 8] = [
    "id",
    "at",
    "actor",
    "tokenId",
    "action",
    "subject",
    "subjectName",
    "details",
];

/// List the audit trail, newest first. For administrators.
///
/// `q` is another name for `subject`.
#[utoipa::path(
    get, path = "/audit",
    params(AuditFilter, Paging),
    responses((status = 200, body = Page<AuditEntry>)),
)]
pub async fn list_audit(
    State(server): ServerState,
    _: Admin,
    Query(mut filter): Query<AuditFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<AuditEntry>>, ApiError> {
    filter
        .subject
        .get_or_insert_with(|| paging.search().to_owned());
    let entries = server
        .store
        .audit_entries(&filter, paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(entries, |entry| entry.id.to_string())))
}

/// Export the audit trail as CSV in which no text can be a formula, newest first. For
/// administrators.
#[utoipa::path(
    get, path = "/audit/export",
    params(AuditFilter),
    responses((status = 200, content((String = "text/csv")))),
)]
pub async fn export_audit(
    State(server): ServerState,
    Admin(admin): Admin,
    Query(filter): Query<AuditFilter>,
) -> Result<Response, ApiError> {
    server
        .rates
        .take(RateScope::Transfers, &admin.user.id)
        .await?;
    let entry = admin.actor().did(AuditAction::AuditExported, "audit");
    server.store.record(entry.with(json!(filter))).await?;

    let headers = [
        (header::CONTENT_TYPE, csv::CONTENT_TYPE),
        (
            header::CONTENT_DISPOSITION,
            "attachment; filename=\"audit.csv\"",
        ),
    ];
    let body = Body::from_stream(csv_chunks(server.store.clone(), filter));
    Ok((headers, body).into_response())
}

/// Streams the header, and then the entries a page at a time.
fn csv_chunks(store: Store, filter: AuditFilter) -> impl Stream<Item = Result<String, StoreError>> {
    async_stream::try_stream! {
        yield format!("{}{}", csv::BYTE_ORDER_MARK, csv::row(COLUMNS.map(csv::cell)));

        let mut before = None;
        loop {
            let entries = read_page(store.clone(), filter.clone(), before).await?;
            let Some(last) = entries.last() else {
                break;
            };
            before = Some(last.id.to_string());
            yield entries.iter().map(csv_row).collect();
        }
    }
}

/// Reads a page in a task of its own. Otherwise a download that stalls in the middle of the query
/// would keep one of the store's connections.
async fn read_page(
    store: Store,
    filter: AuditFilter,
    before: Option<String>,
) -> Result<Vec<AuditEntry>, StoreError> {
    let task = tokio::spawn(async move {
        store
            .audit_entries(&filter, before.as_deref(), limits::AUDIT_EXPORT_PAGE)
            .await
    });
    AbortOnDropHandle::new(task)
        .await
        .map_err(StoreError::interrupted)?
}

fn csv_row(entry: &AuditEntry) -> String {
    csv::row([
        entry.id.to_string(),
        csv::time(entry.at),
        csv::cell(entry.actor.as_deref().unwrap_or_default()),
        entry
            .token_id
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default(),
        wire_name(entry.action),
        csv::cell(&entry.subject),
        csv::cell(entry.subject_name.as_deref().unwrap_or_default()),
        csv::cell(&to_json(&entry.details)),
    ])
}
