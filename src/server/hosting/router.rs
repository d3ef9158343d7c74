//! The router that every request for an app goes through, the browser check's too.

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::app::{AppFinder, Lookup};
use super::path::{self, Route, SignInRoute};
use super::{data, headers};
use crate::config::Config;
use crate::server::http::error::ApiError;

/// Answers a request for the app that `finder` finds. `framing` is its content security policy.
pub async fn respond(
    config: &Config,
    framing: &HeaderValue,
    finder: &dyn AppFinder,
    request: Request,
) -> Response {
    let (request, body) = request.into_parts();
    let path = path::decode(request.uri.path());
    let route = match &path {
        Some(path) if config.is_path_mode() => Route::of_shared_origin(path),
        Some(path) => Route::of(path),
        None => Route::File,
    };
    let is_api = route != Route::File;
    let is_read = matches!(request.method, Method::GET | Method::HEAD);
    let is_sign_out = route == Route::SignIn(SignInRoute::SignOut);
    let is_post = request.method == Method::POST;
    let is_allowed = match route {
        Route::Data(_) => true,
        Route::Upload => is_post,
        _ => is_read || (is_sign_out && is_post),
    };

    let mut response = if is_api && config.is_path_mode() {
        ApiError::path_mode(StatusCode::FORBIDDEN).into_response()
    } else if !is_allowed {
        let methods = if route == Route::Upload {
            "POST"
        } else if is_sign_out {
            "GET, HEAD, POST"
        } else {
            "GET, HEAD"
        };
        (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, methods)]).into_response()
    } else if let Some(path) = &path {
        let response = dispatch(finder, route, path, &request, body).await;
        response.into_response()
    } else {
        (StatusCode::BAD_REQUEST, "This address is not valid.\n").into_response()
    };

    if is_api {
        headers::mark_private(response.headers_mut(), "no-store");
    }
    headers::add_policies(response.headers_mut(), framing);
    response
}

/// Finds the app, and passes the request to the handler of its route.
async fn dispatch(
    finder: &dyn AppFinder,
    route: Route<'_>,
    path: &str,
    request: &Parts,
    body: Body,
) -> Result<Response, ApiError> {
    let app = match finder.find(path, request).await? {
        Lookup::Found(app) => app,
        Lookup::Answered(response) => return Ok(response),
    };

    match route {
        Route::Data(data_path) => data::respond(app, data_path, request, body).await,
        Route::Upload => data::upload(app, request, body).await,
        Route::Visitor => Ok(Json(json!({"visitor": app.visitor().await?})).into_response()),
        Route::SignIn(step) => app.sign_in(step, request).await,
        Route::File if app.base().is_empty() => app.serve_file(path, request).await,
        Route::File => app.serve_file(path::split_first(path).1, request).await,
    }
}
