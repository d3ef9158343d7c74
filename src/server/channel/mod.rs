//! The live channel under /rt, where any producer or viewer needs nothing but a signed token.

mod publish;
mod tokens;
mod view;

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::http::cors;
use super::http::error::ApiError;
use super::state::Realtime;

type RealtimeState = State<Arc<Realtime>>;

/// Returns the routes under /rt.
pub fn router(realtime: Arc<Realtime>) -> Router {
    let routes = Router::new()
        .route("/rt/health", get(get_health))
        .route("/rt/runs/{id}", get(view::view_channel))
        .route("/rt/runs/{id}/events", post(publish::publish_batch))
        .route("/rt/runs/{id}/token", post(tokens::renew_token))
        .method_not_allowed_fallback(async || ApiError::wrong_method())
        .with_state(realtime);

    // No cookie counts here, so a page can do only what its token allows.
    cors::allow_any_origin(routes)
}

async fn get_health(State(realtime): RealtimeState) -> Json<Value> {
    Json(json!({"ok": true, "realtime": realtime.require_signer().is_ok()}))
}
