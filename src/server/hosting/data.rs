//! The routes under `/_data/` on an app's origin: its collections, under the rules of data.json.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};

use super::app::HostedApp;
use super::changes;
use super::headers::require_same_origin;
use crate::limits;
use crate::protocol::data::Collection;
use crate::protocol::ids::DocumentId;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{accepts, parse_query, read_body};

/// Answers a request to the data API. `path` is empty, `<collection>` or `<collection>/<id>`.
pub async fn respond(
    app: Arc<dyn HostedApp>,
    path: &str,
    request: &Parts,
    body: Body,
) -> Result<Response, ApiError> {
    let headers = &request.headers;
    let is_read = matches!(request.method, Method::GET | Method::HEAD);
    if !is_read {
        require_same_origin(headers, &app.origin())?;
    }

    // The body comes first, so that the rights are those of the moment of writing.
    let body = read_body(body, 2 * limits::DOCUMENT_BYTES).await?;
    let permissions = app.data_permissions().await?;

    let (name, id) = match path.split_once('/') {
        Some((name, id)) => (name, Some(DocumentId::from(id.to_owned()))),
        None => (path, None),
    };
    let wants_stream = is_read && id.is_none() && accepts(headers, "text/event-stream");
    if wants_stream && name.is_empty() {
        if !permissions.may_read_anything() {
            let message = "only members can read this app's data";
            return Err(match permissions.visitor {
                Some(_) => ApiError::forbidden(message),
                None => ApiError::app_sign_in_required(message),
            });
        }
        return changes::respond(app, &permissions, None, request).await;
    }

    let name = Collection::try_from(name.to_owned()).map_err(ApiError::invalid)?;
    let collection = permissions.open(name.clone());
    if !is_read {
        collection.require_write()?;
        app.count_write(permissions.visitor.as_ref()).await?;
    }

    match (id, &request.method) {
        (None, _) if wants_stream => {
            collection.require_read()?;
            changes::respond(app, &permissions, Some(name), request).await
        }
        (None, _) if is_read => {
            let page = collection.handle_list(parse_query(&request.uri)?).await?;
            Ok(Json(page).into_response())
        }
        (None, &Method::POST) => {
            collection
                .handle_create(&body, permissions.visitor.clone())
                .await
        }
        (None, _) => Err(ApiError::wrong_method().header("allow", "GET, HEAD, POST")),
        (Some(id), _) if is_read => collection.handle_get(&id).await,
        (Some(id), &Method::PUT) => collection.handle_update(id, false, headers, &body).await,
        (Some(id), &Method::PATCH) => collection.handle_update(id, true, headers, &body).await,
        (Some(id), &Method::DELETE) => collection.handle_delete(id, headers).await,
        (Some(_), _) => {
            Err(ApiError::wrong_method().header("allow", "GET, HEAD, PUT, PATCH, DELETE"))
        }
    }
}
