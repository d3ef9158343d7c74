//! Tests of the real binary, with real sandboxes, builds and a browser. Only the model is scripted.

#![allow(clippy::unwrap_used, reason = "the lint spares test functions, but not their helpers")]

mod agent;
mod api;
mod builds;
mod cli;
mod corpus;
mod edits;
mod layers;
mod live;
mod previews;
mod projects;
mod providers;
mod runs;
mod sessions;
mod support;
