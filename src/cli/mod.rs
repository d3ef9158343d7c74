//! The commands: parsing, wiring and printing. Data goes to stdout and progress to stderr.

mod account;
mod args;
mod build;
mod connect;
mod data;
mod diff;
mod enhance;
mod eval;
mod git;
mod help;
#[cfg_attr(not(feature = "server"), path = "no_host.rs")]
mod host;
mod host_args;
mod import;
mod interruption;
mod lists;
mod live_args;
mod logging;
mod login;
mod mirror;
mod model;
mod money;
mod names;
mod post;
mod print;
mod projects;
mod runs;
mod share;
mod sites;
mod status;
mod team_args;
mod user;
mod versions;
mod watch;
mod webhooks;

use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::FromArgMatches;

use self::args::{Cli, Command, Places};
use self::connect::{Connection, Need};
use self::interruption::interruption;
use crate::config::{self, Config, Folders};

/// Runs the `appkiln` command with the process's arguments.
pub fn main() -> ExitCode {
    let cli =
        Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    logging::start(&cli);
    let result = tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| {
            let result = runtime.block_on(run(cli));
            // A read of stdin may still be waiting.
            runtime.shutdown_background();
            result
        });

    match result {
        Ok(code) => code,
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            print::note(&format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

async fn run(Cli { places, command }: Cli) -> Result<ExitCode> {
    match command {
        Command::Host(command) => host::run(&places, command).await,
        Command::Mcp => mcp(&places).await,
        Command::Webhooks(command) => webhooks::run(&places, command).await,
        Command::Names(command) => names::run(&places, command).await,
        Command::Completions { shell } => Ok(help::completions(shell).map(|()| ExitCode::SUCCESS)?),
        Command::Mirror(args) => mirror::run(&places, args).await,
        Command::Relay(args) => mirror::relay(&places, args).await,
        Command::Build(args) => build::run(&places, args).await,
        Command::Model(command) => model::run(&places, command).await,
        Command::Runs(command) => runs::run(&places, command).await,
        Command::Projects(command) => projects::run(&places, command).await,
        Command::Data(command) => data::run(&places, command).await,
        Command::Git(command) => git::run(&places, command).await,
        Command::Eval(args) => eval::run(&places, args).await,
        Command::Enhance {
            prompt,
            model,
            format,
        } => enhance::run(&places, prompt, model, format).await,
        Command::Status(format) => status::run(&places, format).await,
        Command::User(command) => user::run(&places, command).await,
        Command::Login { url } => login::login(url).await,
        Command::Logout => login::logout(),
        Command::Tokens(command) => account::tokens(&places, command).await,
        Command::Keys(command) => account::keys(&places, command).await,
        Command::Credits(command) => money::credits(&places, command).await,
        Command::Usage(args) => money::usage(&places, args).await,
        Command::Quota(format) => account::quota(&places, format).await,
    }
}

/// With no server running, its own one serves the previews for as long as the other agent stays.
async fn mcp(places: &Places) -> Result<ExitCode> {
    Connection::with(
        places,
        Need::Previews,
        async |Connection { client, .. }| {
            tokio::select! {
                served = crate::mcp::serve(client.clone()) => served.map_err(anyhow::Error::msg)?,
                () = interruption()? => {}
            }
            Ok(ExitCode::SUCCESS)
        },
    )
    .await
}

impl Places {
    fn load(&self) -> Result<(Config, Folders)> {
        let file = self.config.clone().or_else(Folders::default_settings_file);
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Ok((
            config::load(file.as_deref(), variables)?,
            Folders::new(self.data_dir.clone(), self.cache_dir.clone(), file)?,
        ))
    }
}

/// At most one byte more than `max`, which is enough to tell that it is too large.
fn read_file(file: &Path, what: &str, max: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file)
        .and_then(|file| file.take(max as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| anyhow!("cannot read the {what} {}: {error}", file.display()))?;
    Ok(bytes)
}

/// Readable by its owner alone, and on disk.
fn private_file(folder: &Path, line: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{line}")?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn exit_code(success: bool) -> ExitCode {
    if success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
