//! The route that shows an administrator the workers, the queue and recent failures.

use axum::Json;
use axum::extract::State;

use crate::protocol::operations::Operations;
use crate::server::auth::caller::Admin;
use crate::server::http::error::ApiError;
use crate::server::state::ServerState;

/// Get the workers, the queue, and the last day's failures of runs and models. For administrators.
#[utoipa::path(get, path = "/operations", responses((status = 200, body = Operations)))]
pub async fn get_operations(
    State(server): ServerState,
    _: Admin,
) -> Result<Json<Operations>, ApiError> {
    let store = &server.store;
    let (failed, failures) = store.recent_failures().await?;

    Ok(Json(Operations {
        readiness: server.health.readiness().await,
        workers: store.workers().await?,
        queue: store.queue_depth().await?,
        active: store.active_traces().await?,
        failed,
        failures,
        model_failures: store.model_failures().await?,
    }))
}
