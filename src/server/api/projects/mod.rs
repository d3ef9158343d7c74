//! Routes for projects, with their versions, files and share links.

mod drafts;
mod edits;
mod exports;
mod files;
mod imports;
mod lifecycle;
mod settings;
mod shares;
mod versions;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub use self::shares::create_share_link;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(lifecycle::create_project, lifecycle::list_projects))
        .routes(routes!(
            lifecycle::get_project,
            settings::change_project,
            lifecycle::delete_project
        ))
        .routes(routes!(lifecycle::get_thumbnail))
        .routes(routes!(drafts::drop_draft))
        .routes(routes!(drafts::show_draft))
        .routes(routes!(drafts::rebuild_head))
        .routes(routes!(exports::export_project))
        .routes(routes!(exports::package_version))
        .routes(routes!(files::list_files))
        .routes(routes!(files::get_file, edits::put_file))
        .routes(routes!(files::search_files))
        .routes(routes!(files::get_build_manifest))
        .routes(routes!(files::get_build_file))
        .routes(routes!(imports::import_project))
        .routes(routes!(shares::list_project_shares, shares::share_project))
        .routes(routes!(shares::list_run_shares, shares::share_run))
        .routes(routes!(shares::revoke_share))
        .routes(routes!(versions::list_versions))
        .routes(routes!(versions::get_version))
        .routes(routes!(versions::get_version_thumbnail))
        .routes(routes!(versions::restore_version))
        .routes(routes!(versions::fork_version))
}
