//! What the apps' router needs to know of the app that a request is for.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::request::Parts;
use axum::response::Response;
use tokio_util::sync::CancellationToken;

use super::path::SignInRoute;
use crate::apps::DataPermissions;
use crate::bus::Bus;
use crate::protocol::sites::Visitor;
use crate::server::http::error::ApiError;

/// Finds the app that a request is for.
#[async_trait]
pub trait AppFinder: Sync {
    /// Looks the app up. `path` is the whole of the request's path, decoded.
    async fn find(&self, path: &str, request: &Parts) -> Result<Lookup, ApiError>;
}

/// The result of looking for an app.
pub enum Lookup {
    /// The app, whose base path the request is under.
    Found(Arc<dyn HostedApp>),
    /// A redirect or a refusal, which is sent in the app's place.
    Answered(Response),
}

/// An app, together with the visitor whose request found it. A stream keeps it while it is open.
#[async_trait]
pub trait HostedApp: Send + Sync {
    /// Returns the origin that the request came to.
    fn origin(&self) -> String;

    /// Returns the path that the app is served under, with no slash at its end. It is empty
    /// outside path mode.
    fn base(&self) -> &str;

    /// Answers with the file at `path` within the app, if the visitor may have it.
    async fn serve_file(&self, path: &str, request: &Parts) -> Result<Response, ApiError>;

    /// Answers one of the steps by which a visitor signs in or out.
    async fn sign_in(&self, route: SignInRoute, request: &Parts) -> Result<Response, ApiError>;

    /// Returns the member or guest who is visiting, or `None` for a stranger whom the app lets in.
    async fn visitor(&self) -> Result<Option<Visitor>, ApiError>;

    /// Returns what the visitor may do with the app's data.
    async fn data_permissions(&self) -> Result<DataPermissions, ApiError>;

    /// Returns the same for a stream that has been open for a while, or `None` if the app is gone
    /// or no longer open to the visitor.
    async fn recheck_data_permissions(&self) -> Option<DataPermissions>;

    /// Counts a write against the rate limits.
    async fn count_write(&self, visitor: Option<&Visitor>) -> Result<(), ApiError>;

    /// Returns the bus that hints when a right may have been taken away.
    fn bus(&self) -> &Bus;

    /// Returns the token that closes the app's streams.
    fn stop(&self) -> &CancellationToken;
}
