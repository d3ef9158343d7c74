//! `appkiln runs`, and the commands that start runs: `build`, `enhance` and `eval`.

pub mod build;
pub mod enhance;
pub mod eval;
mod logs;
mod receipt;
mod save_files;
mod show;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use self::show::print_run;
use super::team::share;
use crate::cli::args::{Format, OwnedListArgs};
use crate::cli::connection::{Connection, with_connection};
use crate::cli::host_args::Need;
use crate::cli::output::list::print_owned;
use crate::cli::output::{self, exit_code, watch_run};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::runs::Run;

#[derive(Subcommand)]
pub enum RunsCommand {
    /// List your runs
    List(OwnedListArgs),
    /// Show a run's status, steps and usage
    Show(RunArgs),
    /// Follow a run's progress to its end
    Watch(RunArgs),
    /// Print what a run said and what its programs printed
    Logs(logs::LogsArgs),
    /// Stop a run
    Cancel(RunArgs),
    /// List a run's calls and what each cost
    Receipt(RunArgs),
    /// Let a waiting run spend what it has quoted
    Approve(RunArgs),
    /// Decline a waiting run's quote
    Decline(RunArgs),
    /// Permanently delete a run with its log and its images. A version that it made stays
    Delete { id: String },
    /// Print a recording of a run, for `build --replay`
    Record { id: String },
    /// Share a run with the other members, or create and revoke read-only links
    Share(share::ShareArgs),
}

#[derive(Args)]
pub struct RunArgs {
    id: String,
    #[command(flatten)]
    format: Format,
}

/// Runs a `runs` subcommand.
pub async fn run(paths: &Paths, command: RunsCommand) -> Result<ExitCode> {
    with_connection(paths, Need::Api, async |connection| {
        dispatch(connection, command).await
    })
    .await
}

async fn dispatch(connection: &Connection, command: RunsCommand) -> Result<ExitCode> {
    let client = &connection.client;

    match command {
        RunsCommand::Watch(args) => return watch(connection, args).await,
        RunsCommand::Logs(args) => return logs::run(client, args).await,

        RunsCommand::List(args) => print_owned::<Run, _>(client, args).await?,
        RunsCommand::Show(args) => {
            let run = client.get(&["runs", &args.id]).await?;
            print_run(&run, args.format)?;
        }
        RunsCommand::Cancel(args) => send_action(client, "cancel", args).await?,
        RunsCommand::Approve(args) => send_action(client, "approve", args).await?,
        RunsCommand::Decline(args) => send_action(client, "decline", args).await?,
        RunsCommand::Receipt(args) => receipt::run(client, &args.id, args.format).await?,
        RunsCommand::Share(args) => share::share_run(client, args).await?,
        RunsCommand::Delete { id } => {
            client.delete(&["runs", &id]).await?;
            output::note("The run is deleted.");
        }
        RunsCommand::Record { id } => {
            let recording = client.download(&["runs", &id, "recording"], &()).await?;
            output::bytes(&recording)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Posts to one of a run's action routes, and prints the updated run.
async fn send_action(client: &Client, action: &str, args: RunArgs) -> Result<()> {
    let run = client.post(&["runs", &args.id, action], &json!({})).await?;
    Ok(print_run(&run, args.format)?)
}

async fn watch(connection: &Connection, args: RunArgs) -> Result<ExitCode> {
    let run: Run = connection.client.get(&["runs", &args.id]).await?;
    if connection.is_in_process() && !run.status.is_terminal() {
        output::note(
            "No server is running on this data folder. `appkiln serve` goes on with the run.",
        );
    }

    let finished = watch_run(&connection.client, &run.id).await?;
    if args.format.json {
        output::json(&finished.run)?;
    } else if let Some(url) = finished.preview_url() {
        output::line(url)?;
    }

    Ok(exit_code(finished.succeeded()))
}
