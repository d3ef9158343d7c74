//! Apps' data: documents, their rules, live changes, and the owner's routes.

mod browser_check;
mod building;
mod commands;
mod documents;
mod limits;
mod live;
mod numbers;
mod owner;
mod rules;
mod runs;
mod spreadsheets;
