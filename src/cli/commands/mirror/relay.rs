//! `appkiln relay`: sends a journal to a run that exists already, with that run's publish token.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::args::DecodeArgs;
use super::journal::{check_readable, delivery_deadline};
use crate::cli::connection::{env_token, find_running_server};
use crate::cli::output;
use crate::cli::paths::Paths;
use crate::cli::signals::shutdown_signal;
use crate::mirror::{Manifest, Pipeline, Spool, Until, relay};
use crate::protocol::ids::ChannelId;

#[derive(Args)]
pub struct RelayArgs {
    /// A run's id, or a foreign channel's
    #[arg(long, value_name = "ID", value_parser = str::parse::<ChannelId>)]
    run: ChannelId,
    /// It is followed until it ends, or until SIGINT or SIGTERM
    file: PathBuf,
    /// Send what the file holds now, and exit
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    decode: DecodeArgs,
}

/// Relays the file through a temporary spool. It fails if any event was not delivered.
pub async fn run(paths: &Paths, args: RelayArgs) -> Result<()> {
    ensure!(
        env_token().is_some(),
        "set APPKILN_TOKEN to a publish token of the run, and APPKILN_URL to its server"
    );
    check_readable(&args.file, !args.once)?;
    let server = find_running_server(paths).await?;
    let shutdown = shutdown_signal()?;

    let spool_root = tempfile::tempdir()?;
    let (spool, writer) = Spool::create(spool_root.path(), Manifest::default())?;
    let until = if args.once {
        Until::EndOfFile
    } else {
        Until::JournalEnds
    };
    let pipeline = Pipeline::start(args.decode.journal_sources(args.file, until), writer, note);

    let deadline = delivery_deadline(&pipeline, spool.writer_closed(), shutdown);
    let omitted = tokio::select! {
        omitted = relay(&server.client, &args.run, &spool, &note) => omitted?,
        () = deadline => bail!("the server did not take everything in time"),
    };

    ensure!(omitted == 0, "{omitted} events were left out");
    Ok(())
}

fn note(text: &str) {
    output::note(&format!("appkiln relay: {text}"));
}
