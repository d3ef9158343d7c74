//! Models, their keys, and the money that calls cost.

mod approvals;
mod credits;
mod default_budgets;
mod holds;
mod keys;
mod meter;
mod meter_filters;
mod model_commands;
pub mod models;
mod prices;
