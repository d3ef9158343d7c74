//! `appkiln mirror` and `appkiln relay`. Whatever goes wrong with mirroring, a wrapped command runs and its exit code stands.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use super::args::Places;
use super::connect::{self, Found};
use super::live_args::{MirrorArgs, Reading, RelayArgs};
use super::post::Post;
use super::{exit_code, interruption, print};
use crate::config::Folders;
use crate::limits;
use crate::mirror::{
    self, Delivery, Inbox, Manifest, Overrides, Pipeline, Sources, Spool, Until, Wrapped,
};
use crate::protocol::runs::{Ending, Standing, Verdict};

pub async fn run(places: &Places, args: MirrorArgs) -> Result<ExitCode> {
    let root = places
        .data_dir
        .clone()
        .or_else(Folders::state)
        .map(|folder| folder.join("spool"));
    let post = Post {
        root,
        server: connect::running(places).await,
    };

    match &args.journal {
        _ if !args.command.is_empty() => wrap(&post, &args).await,
        Some(journal) => follow(&post, &args, journal).await,
        None => {
            post.server.as_ref().map_err(|error| anyhow!("{error}"))?;
            Ok(exit_code(post.flush(true).await))
        }
    }
}

pub fn note(text: &str) {
    print::note(&format!("appkiln mirror: {text}"));
}

async fn wrap(post: &Post, args: &MirrorArgs) -> Result<ExitCode> {
    let scratch = tempfile::Builder::new().prefix("appkiln-").tempdir().ok();
    let output = Inbox::default();
    let journal = args
        .journal
        .as_ref()
        .and_then(|journal| std::path::absolute(journal).ok());
    let journal = journal.or(scratch
        .as_ref()
        .map(|folder| folder.path().join("journal.jsonl")));
    let journal_from = journal
        .as_ref()
        .and_then(|journal| journal.metadata().ok())
        .map_or(0, |known| known.len());
    let words: Vec<_> = args
        .command
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    let mut manifest = post.manifest(args, &words.join(" "));
    let mut argv = args.command.clone();
    let metered = match args.budget {
        Some(usd) => Some(post.meter(&mut manifest, usd).await.map_err(|error| {
            anyhow!(
                "{}. With --budget, the command does not start without the meter",
                error.to_string().trim_end_matches('.')
            )
        })?),
        None => None,
    };

    let overrides = metered.as_ref().map(|(tunnel, token)| Overrides {
        base: &tunnel.base,
        token,
    });

    argv.splice(
        1..1,
        overrides
            .iter()
            .flat_map(|overrides| overrides.arguments(&words[0]))
            .map(Into::into),
    );

    let started = Wrapped::start(&argv, &output, |command| {
        command.envs(journal.iter().map(|path| ("APPKILN_JOURNAL", path)));
        if let Some(overrides) = &overrides {
            std::env::vars_os()
                .filter(|(name, _)| mirror::is_bypass(&name.to_string_lossy()))
                .for_each(|(name, _)| _ = command.env_remove(name));
            command.envs(overrides.variables());
        }
    });

    let mut command = match started {
        Ok(command) => command,
        Err(error) => {
            let why = format!("cannot run {}: {error}", words[0]);
            let code = if error.kind() == ErrorKind::NotFound {
                127
            } else {
                126
            };

            note(&why);
            if let (Ok(Found { client, .. }), Some(run)) = (&post.server, &manifest.run) {
                let ending = Ending {
                    exit_code: Some(code),
                    ..Ending::default()
                };
                let _ = tokio::time::timeout(
                    limits::MIRROR_REQUEST_TIME,
                    client.post::<Standing>(&["runs", run.as_str(), "end"], &ending),
                )
                .await;
            }

            return Ok(ExitCode::from(code as u8));
        }
    };

    let sources = Sources {
        journal_from,
        ..args
            .reading
            .sources(Some(output), journal.unwrap_or_default(), Until::Told)
    };

    let (spool, pipeline) = post
        .begin(manifest, sources)
        .inspect_err(|error| note(&format!("{error}; the command runs without a mirror")))
        .ok()
        .unzip();

    let stop = CancellationToken::new();
    let mut exit = None;
    let deliver = async {
        let Some(spool) = spool else { return };
        if post.deliver(spool, &|url| note(url)).await == Some(Delivery::Cancelled)
            && args.stop_on_cancel
        {
            stop.cancel();
        }
    };

    let delivered = CancellationToken::new();
    let watch = async {
        exit = command.wait(&stop).await.ok();
        pipeline
            .iter()
            .zip(&exit)
            .for_each(|(pipeline, exit)| pipeline.finish(exit.ending()));
        tokio::select! {
            () = delivered.cancelled() => return,
            () = tokio::time::sleep(limits::MIRROR_FINISH_TIME) => {}
            () = command.interruption() => {}
        }

        note(KEPT);
    };

    let all = async {
        tokio::join!(deliver, post.flush(false));
        delivered.cancel();
        std::future::pending().await
    };

    tokio::select! {
        () = watch => {}
        () = all => {}
    }

    drop(scratch);
    Ok(exit.map_or(ExitCode::FAILURE, mirror::Exit::pass_on))
}

pub const KEPT: &str =
    "what was not delivered is kept for the next `appkiln mirror`, or `appkiln mirror --flush`";

async fn follow(post: &Post, args: &MirrorArgs, journal: &Path) -> Result<ExitCode> {
    check(journal, args.follow)?;
    let interrupted = interruption()?;
    let until = if args.follow {
        Until::Over
    } else {
        Until::Read
    };

    let name = journal.file_name().unwrap_or_default().to_string_lossy();
    let (spool, pipeline) = post.begin(
        post.manifest(args, &name),
        args.reading.sources(None, journal.to_owned(), until),
    )?;
    let finish = finishing(&pipeline, spool.news.clone(), interrupted);
    tokio::select! {
        (delivery, _) = async { tokio::join!(post.deliver(spool, &|url| _ = print::data(url)), post.flush(false)) } => {
            Ok(exit_code(delivery.is_some()))
        }
        () = finish => Err(anyhow!(KEPT)),
    }
}

pub async fn relay(places: &Places, args: RelayArgs) -> Result<ExitCode> {
    ensure!(
        connect::variable("APPKILN_TOKEN").is_some(),
        "set APPKILN_TOKEN to a publish token of the run, and APPKILN_URL to its server"
    );
    check(&args.file, !args.once)?;
    let Found { client, .. } = connect::running(places).await?;
    let interrupted = interruption()?;
    let folder = tempfile::tempdir()?;
    let (spool, writer) = Spool::create(folder.path(), Manifest::default())?;
    let note = |text: &str| print::note(&format!("appkiln relay: {text}"));
    let sources = args.reading.sources(
        None,
        args.file,
        if args.once { Until::Read } else { Until::Over },
    );
    let pipeline = Pipeline::start(sources, writer, note);
    let omitted = tokio::select! {
        omitted = mirror::relay(&client, &args.run, &spool, &note) => omitted?,
        () = finishing(&pipeline, spool.news.clone(), interrupted) => return Err(anyhow!("the server did not take everything in time")),
    };
    ensure!(omitted == 0, "{omitted} events were left out");

    Ok(ExitCode::SUCCESS)
}

/// A file that is followed may come later.
fn check(journal: &Path, follow: bool) -> Result<()> {
    match mirror::open(journal, None) {
        Err(error) if !(follow && error.kind() == ErrorKind::NotFound) => {
            Err(anyhow!("cannot read {}: {error}", journal.display()))
        }
        _ => Ok(()),
    }
}

/// Returns when the time to finish is up, or at a further interruption.
/// It counts from the journal's end or from an interruption, which ends the run as cancelled.
async fn finishing(
    pipeline: &Pipeline,
    mut news: tokio::sync::watch::Receiver<()>,
    interrupted: impl Future<Output = ()>,
) {
    tokio::select! {
        () = interrupted => pipeline.finish(Ending { verdict: Some(Verdict::Cancelled), ..Ending::default() }),
        _ = news.wait_for(|()| false) => {}
    }

    let again = async {
        match interruption() {
            Ok(again) => again.await,
            Err(_) => std::future::pending().await,
        }
    };
    let _ = tokio::time::timeout(limits::MIRROR_FINISH_TIME, again).await;
}

impl Reading {
    fn sources(&self, output: Option<Inbox>, journal: PathBuf, until: Until) -> Sources {
        Sources {
            output,
            journal,
            journal_from: 0,
            format: self.format,
            transcript_bytes: usize::from(self.transcript_kb) * 1024,
            until,
        }
    }
}
