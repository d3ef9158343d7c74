//! Routes for git remotes and their credentials.

mod credentials;
mod github;
mod remotes;
mod sync;
mod tokens;

use utoipa::OpenApi;
use utoipa_axum::routes;

use super::common::ApiRouter;
use crate::protocol::projects::{Conflicts, Undone};

pub use self::credentials::remote_address;

/// The schemas of errors' `details`, which no handler names.
#[derive(OpenApi)]
#[openapi(components(schemas(Conflicts, Undone)))]
struct ErrorDetailSchemas;

pub fn router() -> ApiRouter {
    ApiRouter::with_openapi(ErrorDetailSchemas::openapi())
        .routes(routes!(
            credentials::list_git_credentials,
            credentials::add_git_credential
        ))
        .routes(routes!(credentials::delete_git_credential))
        .routes(routes!(credentials::list_repositories))
        .routes(routes!(credentials::list_branches))
        .routes(routes!(github::start_github))
        .routes(routes!(github::authorize_github))
        .routes(routes!(github::finish_github))
        .routes(routes!(
            remotes::get_remote,
            remotes::connect_remote,
            remotes::disconnect_remote
        ))
        .routes(routes!(remotes::create_repository))
        .routes(routes!(sync::push_version))
        .routes(routes!(sync::pull_commits))
}
