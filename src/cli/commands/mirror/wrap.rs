//! `appkiln mirror -- COMMAND`: runs a command and mirrors it.
//!
//! Whatever goes wrong with the mirroring, the command runs and its exit code is passed on.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use tempfile::TempDir;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::args::MirrorArgs;
use super::delivery::{Destination, KEPT_FOR_LATER, note};
use crate::limits;
use crate::mirror::{
    CommandExit, Delivery, Manifest, OutputBuffer, Pipeline, Spool, Tunnel, Until, WrappedCommand,
    bypasses_meter,
};

/// The exit codes with which a shell reports a command that it cannot start.
const EXIT_NOT_EXECUTABLE: u8 = 126;
const EXIT_NOT_FOUND: u8 = 127;

/// Runs and mirrors `args.command`, which must not be empty, and returns its exit code.
pub async fn mirror_command(destination: &Destination, args: &MirrorArgs) -> Result<ExitCode> {
    let scratch = tempfile::Builder::new().prefix("appkiln-").tempdir().ok();
    let journal = journal_path(args, scratch.as_ref());

    let output = OutputBuffer::default();
    let mut sources = args
        .decode
        .journal_sources(journal.clone().unwrap_or_default(), Until::Stopped);
    sources.output = Some(output.clone());
    // What the journal holds already belongs to an earlier run.
    sources.journal_offset = file_size(&sources.journal);

    let words: Vec<_> = args
        .command
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    let mut manifest = destination.manifest(args.to_request(&words.join(" ")));
    let tunnel = match args.budget {
        Some(usd) => Some(open_meter(destination, &mut manifest, usd).await?),
        None => None,
    };

    let command = build_command(&args.command, journal.as_deref(), tunnel.as_ref());
    let mut command = match WrappedCommand::start(command, &output) {
        Ok(command) => command,
        Err(error) => return Ok(report_not_started(destination, &manifest, &words[0], error).await),
    };

    let mirror = destination
        .start_pipeline(manifest, sources)
        .inspect_err(|error| note(&format!("{error}; the command runs without a mirror")));
    let exit = run_and_deliver(destination, &mut command, mirror.ok(), args.stop_on_cancel).await;

    // Passing on a signal ends this process at once, without running destructors.
    drop(scratch);
    Ok(exit.map_or(ExitCode::FAILURE, CommandExit::propagate))
}

/// Returns the journal that the user named, or else a new one in the scratch folder.
fn journal_path(args: &MirrorArgs, scratch: Option<&TempDir>) -> Option<PathBuf> {
    if let Some(journal) = &args.journal
        && let Ok(absolute) = std::path::absolute(journal)
    {
        return Some(absolute);
    }
    Some(scratch?.path().join("journal.jsonl"))
}

fn file_size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

async fn open_meter(
    destination: &Destination,
    manifest: &mut Manifest,
    usd: f64,
) -> Result<Tunnel> {
    destination
        .create_metered_run(manifest, usd)
        .await
        .map_err(|error| {
            let error = error.to_string();
            let error = error.trim_end_matches('.');
            anyhow!("{error}. With --budget, the command does not start without the meter")
        })
}

/// Prepares the user's command: it is told where the journal is, and pointed at the meter.
fn build_command(argv: &[OsString], journal: Option<&Path>, tunnel: Option<&Tunnel>) -> Command {
    let program = &argv[0];
    let mut command = Command::new(program);

    if let Some(journal) = journal {
        command.env("APPKILN_JOURNAL", journal);
    }

    if let Some(tunnel) = tunnel {
        for (name, _) in std::env::vars_os() {
            if bypasses_meter(&name.to_string_lossy()) {
                command.env_remove(name);
            }
        }

        let overrides = tunnel.overrides();
        command.envs(overrides.variables());
        command.args(overrides.arguments(&program.to_string_lossy()));
    }

    command.args(&argv[1..]);
    command
}

/// Reports a command that could not be started, and ends its run if that exists already.
async fn report_not_started(
    destination: &Destination,
    manifest: &Manifest,
    program: &str,
    error: io::Error,
) -> ExitCode {
    note(&format!("cannot run {program}: {error}"));
    let code = match error.kind() {
        ErrorKind::NotFound => EXIT_NOT_FOUND,
        _ => EXIT_NOT_EXECUTABLE,
    };

    if let Some(run) = &manifest.run {
        destination.end_unstarted_run(run, code.into()).await;
    }
    ExitCode::from(code)
}

/// Waits for the command while its events are delivered. Once it has exited, delivery gets a
/// limited time to finish. Returns `None` if the command's exit status is unknown.
async fn run_and_deliver(
    destination: &Destination,
    command: &mut WrappedCommand,
    mirror: Option<(Spool, Pipeline)>,
    stop_on_cancel: bool,
) -> Option<CommandExit> {
    let (spool, pipeline) = mirror.unzip();
    let stop_command = CancellationToken::new();
    let delivered = CancellationToken::new();

    let deliver_own = async {
        let Some(spool) = spool else { return };
        let delivery = destination.deliver(spool, &note).await;
        if stop_on_cancel && delivery == Some(Delivery::Cancelled) {
            stop_command.cancel();
        }
    };

    // This never resolves, because the command must be waited for even after delivery has ended.
    let deliver_all = async {
        tokio::join!(deliver_own, destination.flush_leftovers_quietly());
        delivered.cancel();
        std::future::pending().await
    };

    let supervise = async {
        let exit = command.wait(&stop_command).await.ok();
        if let (Some(pipeline), Some(exit)) = (&pipeline, &exit) {
            pipeline.finish(exit.ending());
        }

        tokio::select! {
            () = delivered.cancelled() => {}
            () = tokio::time::sleep(limits::MIRROR_FINISH_TIMEOUT) => note(KEPT_FOR_LATER),
            () = command.next_interrupt() => note(KEPT_FOR_LATER),
        }
        exit
    };

    tokio::select! {
        exit = supervise => exit,
        never = deliver_all => never,
    }
}
