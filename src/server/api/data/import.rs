//! The route that imports a CSV, xlsx or JSON file into a collection.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::documents::{CollectionPath, open_collection};
use crate::protocol::data::{DateOrder, DecimalMark, ImportOptions, ImportReport};
use crate::protocol::sites::AppKind;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query, read_body};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;
use crate::store::ImportPurpose;
use crate::{limits, sheets};

/// A misspelt parameter is refused, since the import would go ahead without it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ImportParams {
    /// Read and check the file, and store nothing.
    #[serde(default)]
    #[param(required = false)]
    preview: bool,
    /// The workbook's sheet. The default is the first that holds a table.
    sheet: Option<String>,
    /// The decimal mark, for columns that leave it open.
    #[param(inline)]
    decimal: Option<DecimalMark>,
    /// The order of day and month, for columns that leave it open.
    #[param(inline)]
    dates: Option<DateOrder>,
    /// A JSON object by header, such as `{"Qty":{"field":"count","type":"number"},"Notes":null}`.
    /// Null leaves a column out.
    columns: Option<String>,
}

/// Add a document for each row of a CSV, xlsx or JSON file: all of them, or none.
///
/// The format is read from the bytes. A refusal names the row, the column and the cause.
#[utoipa::path(
    post, path = "/projects/{id}/data/{app}/{collection}/import",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ImportParams,
    ),
    request_body(content = String, content_type = "application/octet-stream"),
    responses(
        (status = 201, body = ImportReport),
        (status = 200, body = ImportReport, description = "A preview, which stores nothing"),
    ),
)]
pub async fn import_collection(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    Query(params): Query<ImportParams>,
    body: Body,
) -> Result<(StatusCode, Json<ImportReport>), ApiError> {
    let collection = open_collection(&server, &caller, path).await?;
    let is_preview = params.preview;
    let options = params.into_options()?;
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let bytes = read_body(body, limits::SHEET_BYTES).await?;
    let table = sheets::read_in_background(bytes, options, collection.schema().clone()).await?;
    let mut report = table.report();

    if is_preview {
        sheets::in_background(move || Ok(collection.check_import(&table.rows).map(drop))).await??;
        return Ok((StatusCode::OK, Json(report)));
    }

    let change = collection.import(table.rows, ImportPurpose::Import).await?;
    report.change = change.map(|change| change.to_string());
    Ok((StatusCode::CREATED, Json(report)))
}

impl ImportParams {
    fn into_options(self) -> Result<ImportOptions, ApiError> {
        let columns = self.columns.filter(|columns| !columns.is_empty());
        let columns = serde_json::from_str(columns.as_deref().unwrap_or("{}")).map_err(|error| {
            let message = format!(
                "`columns` must be like {{\"Qty\":{{\"field\":\"count\"}},\"Notes\":null}}: {error}"
            );
            ApiError::invalid(message).field("columns")
        })?;

        Ok(ImportOptions {
            sheet: self.sheet.filter(|sheet| !sheet.is_empty()),
            decimal: self.decimal,
            dates: self.dates,
            columns,
        })
    }
}
