//! Tests of the real binary, with real sandboxes, builds and a browser. Only the model is scripted.

#![allow(clippy::unwrap_used, reason = "the lint spares test functions, but not their helpers")]

mod agent;
mod api;
mod builds;
mod cli;
mod corpus;
mod layers;
mod previews;
mod providers;
mod runs;
mod support;
