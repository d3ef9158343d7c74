//! The types that the server, its clients and the database share, grouped by feature. Nothing here
//! does I/O.
//!
//! A type that derives `ToSchema` is part of the HTTP API, and its doc comments are published in
//! `docs/openapi.json`. Serde names are sent to clients or stored, so they must not change. Times
//! are milliseconds since the Unix epoch. A type that holds a secret has no `Debug`, so that it
//! cannot reach a log.

pub mod api;
pub mod billing;
pub mod data;
pub mod ids;
pub mod log;
pub mod models;
pub mod operations;
pub mod people;
pub mod projects;
pub mod runs;
pub mod sites;
pub mod team;
pub mod text;
