//! Routes by which administrators watch the server.

mod audit;
mod mail;
mod status;
mod webhooks;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(audit::list_audit))
        .routes(routes!(audit::export_audit))
        .routes(routes!(mail::list_mail))
        .routes(routes!(mail::test_mail))
        .routes(routes!(status::get_operations))
        .routes(routes!(webhooks::list_webhooks, webhooks::add_webhook))
        .routes(routes!(webhooks::delete_webhook))
        .routes(routes!(webhooks::test_webhook))
        .routes(routes!(webhooks::list_deliveries))
}
