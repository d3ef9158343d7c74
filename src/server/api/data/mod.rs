//! Routes by which an owner reads and changes an app's data.

mod documents;
mod export;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(documents::get_data))
        .routes(routes!(
            documents::list_documents,
            documents::clear_collection
        ))
        .routes(routes!(
            documents::get_document,
            documents::replace_document,
            documents::change_document,
            documents::delete_document
        ))
        .routes(routes!(export::export_collection))
}
