//! Routes for credits, usage and prices.

mod credits;
mod prices;
mod usage;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub use self::credits::parse_run_budget;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(credits::get_credits))
        .routes(routes!(credits::list_ledger))
        .routes(routes!(
            credits::get_user_credits,
            credits::grant_credits,
            credits::set_monthly_budget
        ))
        .routes(routes!(usage::get_receipt))
        .routes(routes!(usage::get_usage))
        .routes(routes!(usage::export_usage))
        .routes(routes!(
            prices::get_prices,
            prices::upload_prices,
            prices::reset_prices
        ))
        .routes(routes!(prices::download_prices))
}
