//! Tests of the real binary, with real sandboxes, builds and a browser. Only the model is scripted.

#![allow(clippy::unwrap_used, reason = "the lint spares test functions, but not their helpers")]

mod agent;
mod api;
mod browser;
mod builds;
mod checks;
mod choosing;
mod cli;
mod context;
mod corpus;
mod drafts;
mod edits;
mod eval;
mod images;
mod layers;
mod live;
mod outages;
mod previews;
mod projects;
mod providers;
mod runs;
mod sessions;
mod slips;
mod support;
mod web;
