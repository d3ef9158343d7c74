//! The two CORS policies. Neither allows credentials, so a page on another origin must send a
//! token, and gains nothing from the session cookie.

use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use tower_http::cors::{AllowOrigin, Any, CorsLayer};

use crate::config::Config;

const PREFLIGHT_MAX_AGE: Duration = Duration::from_secs(600);

/// Opens a router to the origins in the `cors_origins` setting.
pub fn allow_listed_origins(router: Router, config: &Config) -> Router {
    if config.cors_origins.is_empty() {
        return router;
    }

    let origins = config
        .cors_origins
        .iter()
        .filter_map(|url| HeaderValue::try_from(url.origin().ascii_serialization()).ok());
    let policy = base_policy()
        .allow_origin(AllowOrigin::list(origins))
        .vary([header::ORIGIN]);

    router
        .layer(policy)
        .layer(middleware::from_fn(set_preflight_status))
}

/// Opens a router's routes to every origin. It suits only routes on which no cookie counts.
pub fn allow_any_origin(router: Router) -> Router {
    router
        .route_layer(base_policy().allow_origin(Any).vary([]))
        .route_layer(middleware::from_fn(set_preflight_status))
}

fn base_policy() -> CorsLayer {
    CorsLayer::new()
        .allow_methods([
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
        ])
        // Browsers do not count `Authorization` under the wildcard.
        .allow_headers([header::AUTHORIZATION, HeaderName::from_static("*")])
        .expose_headers(Any)
        .max_age(PREFLIGHT_MAX_AGE)
}

/// Gives a preflight response the status 204, where tower-http would send 200.
async fn set_preflight_status(request: Request, next: Next) -> Response {
    let is_preflight = request.method() == Method::OPTIONS;

    let mut response = next.run(request).await;
    if is_preflight {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }

    response
}
