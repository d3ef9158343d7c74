//! What several features' handlers share. Nothing here imports from a feature.

pub mod admission;
pub mod guests;
pub mod links;
pub mod paging;
pub mod projects;
pub mod responses;
pub mod runs;
pub mod sign_in;
pub mod stream;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;

use crate::server::state::Server;

/// A router that also collects its routes' part of the OpenAPI document.
pub type ApiRouter = OpenApiRouter<Arc<Server>>;
