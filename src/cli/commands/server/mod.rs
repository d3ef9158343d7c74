//! The commands that run on the server's machine, on its settings and data folder.
//!
//! A client-only binary parses these commands too, so that it can say why it cannot run them. That
//! is why their arguments are all in `args.rs`, apart from their code.

mod args;
#[cfg(feature = "server")]
mod backup;
#[cfg(feature = "server")]
mod doctor;
#[cfg(feature = "server")]
mod edge;
#[cfg(feature = "server")]
mod serve;
#[cfg(feature = "server")]
mod token;

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::paths::Paths;

pub use self::args::ServerCommand;

/// Runs one of the server's commands.
#[cfg(feature = "server")]
pub async fn run(paths: &Paths, command: ServerCommand) -> Result<ExitCode> {
    match command {
        ServerCommand::Doctor(format) => return doctor::run(paths, format).await,

        ServerCommand::Serve(args) => serve::run(paths, args).await?,
        ServerCommand::Edge(args) => edge::run(paths, args).await?,
        ServerCommand::Token(args) => token::run(paths, args)?,
        ServerCommand::Backup { file } => backup::backup(paths, &file).await?,
        ServerCommand::Restore { file } => backup::restore(paths, &file).await?,
        ServerCommand::Move { to } => backup::move_to(paths, &to).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Explains that this binary was built without the server.
#[cfg(not(feature = "server"))]
pub async fn run(_: &Paths, _: ServerCommand) -> Result<ExitCode> {
    anyhow::bail!(crate::cli::host::CLIENT_ONLY)
}
