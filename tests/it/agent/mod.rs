//! The agent: its prompts, tools and replies.

mod actions;
mod builders;
mod choosing;
mod commands;
mod context;
mod corpus;
mod eval;
mod files;
mod images;
mod model_mistakes;
mod outages;
mod web;
