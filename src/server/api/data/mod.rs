//! Routes by which an owner reads and changes an app's data.

mod changes;
mod documents;
mod export;
mod files;
mod import;
mod overview;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(overview::get_data))
        .routes(routes!(
            documents::list_documents,
            documents::create_document,
            changes::clear_collection
        ))
        .routes(routes!(
            documents::get_document,
            documents::replace_document,
            documents::change_document,
            documents::delete_document
        ))
        .routes(routes!(documents::summarize_documents))
        .routes(routes!(files::upload_data_file))
        .routes(routes!(files::get_data_file))
        .routes(routes!(changes::undo_change))
        .routes(routes!(changes::forget_change))
        .routes(routes!(import::import_collection))
        .routes(routes!(export::export_collection))
}
