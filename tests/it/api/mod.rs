//! What holds for every route and command.

mod cli;
mod errors;
mod openapi;
mod routes;
mod transport;
