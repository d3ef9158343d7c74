//! The command line: parsing, wiring and printing. Data goes to stdout and progress to stderr.
//!
//! [`commands`] has one file for each command. Every other module here is shared by the commands,
//! and imports none of them.

mod args;
mod commands;
mod connection;
mod files;
#[cfg_attr(not(feature = "server"), path = "no_host.rs")]
mod host;
mod host_args;
mod logging;
mod output;
mod paths;
mod saved_login;
mod signals;
mod start_run;

use std::io;
use std::process::ExitCode;

use anyhow::Result;

use self::commands::Cli;

/// Runs the `appkiln` command with the process's arguments.
pub fn main() -> ExitCode {
    let cli = commands::parse_args();
    logging::init(&cli.paths, cli.command.is_server());

    match run(cli) {
        Ok(code) => code,
        // The reader of stdout has seen enough, as in `appkiln runs logs ID | head`.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(cli.command.run(&cli.paths));

    // A blocking read of stdin may still be waiting, so the runtime's threads are not joined.
    runtime.shutdown_background();
    result
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
