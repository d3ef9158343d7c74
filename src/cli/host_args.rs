//! The choices that say which parts of a server to start.

use clap::ValueEnum;

/// The work that a server process does.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Role {
    /// Both of the others
    All,
    /// Serve the API and the previews
    Api,
    /// Carry out runs
    Worker,
}

/// What a command needs from a server. If none is running, this decides how much of one is
/// started inside the command's own process.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Only the API.
    Api,
    /// The API and a worker that carries out runs.
    Runs,
    /// The API, a worker, and previews at their usual addresses.
    Previews,
}
