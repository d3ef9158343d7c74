//! The types that the server, its clients and the database share, grouped by feature. Nothing here
//! does I/O.

pub mod api;
pub mod billing;
pub mod data;
pub mod ids;
pub mod log;
pub mod models;
pub mod operations;
pub mod projects;
pub mod runs;
pub mod sites;
pub mod team;
pub mod text;
