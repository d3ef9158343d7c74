//! Tests of the real binary, with real sandboxes, builds and a browser. Only the model is scripted.

#![allow(
    clippy::unwrap_used,
    reason = "the lint spares test functions, but not their helpers"
)]

mod agent;
mod api;
mod billing;
mod data;
mod git;
mod layers;
mod log;
mod mirror;
mod operations;
mod people;
mod pipeline;
mod projects;
mod providers;
mod runs;
mod sites;
mod support;
mod team;
