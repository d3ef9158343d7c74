//! Tests of the real binary, with real sandboxes, builds and a browser. Only the model is scripted.

#![allow(clippy::unwrap_used, reason = "the lint spares test functions, but not their helpers")]

mod accounts;
mod admission;
mod agent;
mod api;
mod browser;
mod builds;
mod channel;
mod channel_of_a_run;
mod checks;
mod choosing;
mod cli;
mod context;
mod corpus;
mod drafts;
mod edits;
mod escape;
mod eval;
mod github;
mod images;
mod keys;
mod layers;
mod live;
mod mirror_api;
mod mirror_command;
mod mirror_formats;
mod mirror_journal;
mod outages;
mod previews;
mod projects;
mod providers;
mod proxy;
mod routes;
mod runs;
mod sessions;
mod sharing;
mod slips;
mod streams;
mod support;
mod survival;
mod transport;
mod web;
