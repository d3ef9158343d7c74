//! `appkiln mirror` and `appkiln relay`. Whatever goes wrong with mirroring, a wrapped command runs and its exit code stands.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use super::args::Places;
use super::connect::{self, Found};
use super::live_args::{MirrorArgs, Reading, RelayArgs};
use super::{exit_code, node, print};
use crate::config::Folders;
use crate::limits;
use crate::mirror::{self, Courier, Delivery, Inbox, Manifest, Pipeline, Sources, Spool, Until, Wrapped};
use crate::protocol::{Ending, NewMirror, Verdict, shorten, title};
use crate::redact::Redactor;

/// The spools on this machine, and the server that they go to.
struct Post {
    /// None with no home folder.
    root: Option<PathBuf>,
    server: Result<Found>,
}

pub async fn run(places: &Places, args: MirrorArgs) -> Result<ExitCode> {
    let root = places.data_dir.clone().or_else(Folders::state).map(|folder| folder.join("spool"));
    let post = Post { root, server: connect::running(places).await };
    match &args.journal {
        _ if !args.command.is_empty() => Ok(wrap(&post, &args).await),
        Some(journal) => follow(&post, &args, journal).await,
        None => {
            post.server.as_ref().map_err(|error| anyhow!("{error}"))?;
            Ok(exit_code(post.flush(true).await))
        }
    }
}

fn note(text: &str) {
    print::note(&format!("appkiln mirror: {text}"));
}

async fn wrap(post: &Post, args: &MirrorArgs) -> ExitCode {
    let (scratch, output) = (tempfile::Builder::new().prefix("appkiln-").tempdir().ok(), Inbox::default());
    let journal = args.journal.as_ref().and_then(|journal| std::path::absolute(journal).ok());
    let journal = journal.or(scratch.as_ref().map(|folder| folder.path().join("journal.jsonl")));
    let journal_from = journal.as_ref().and_then(|journal| journal.metadata().ok()).map_or(0, |known| known.len());
    let started = Wrapped::start(&args.command, &output, |command| {
        _ = command.envs(journal.iter().map(|path| ("APPKILN_JOURNAL", path)))
    });
    let mut command = match started {
        Ok(command) => command,
        Err(error) => {
            note(&format!("cannot run {}: {error}", args.command[0].display()));
            return ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 });
        }
    };
    let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
    let sources =
        Sources { journal_from, ..args.reading.sources(Some(output), journal.unwrap_or_default(), Until::Told) };
    let (spool, pipeline) = post
        .begin(args, &words.join(" "), sources)
        .inspect_err(|error| note(&format!("{error}; the command runs without a mirror")))
        .ok()
        .unzip();

    let (stop, mut exit) = (CancellationToken::new(), None);
    let deliver = async {
        let Some(spool) = spool else { return };
        if post.deliver(spool, &|url| note(url)).await == Some(Delivery::Cancelled) && args.stop_on_cancel {
            stop.cancel();
        }
    };
    let delivered = CancellationToken::new();
    let watch = async {
        exit = command.wait(&stop).await.ok();
        pipeline.iter().zip(&exit).for_each(|(pipeline, exit)| pipeline.finish(exit.ending()));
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
    exit.map_or(ExitCode::FAILURE, mirror::Exit::pass_on)
}

const KEPT: &str = "what was not delivered is kept for the next `appkiln mirror`, or `appkiln mirror --flush`";

async fn follow(post: &Post, args: &MirrorArgs, journal: &Path) -> Result<ExitCode> {
    check(journal, args.follow)?;
    let (interruption, until) = (node::interruption()?, if args.follow { Until::Over } else { Until::Read });
    let name = journal.file_name().unwrap_or_default().to_string_lossy();
    let (spool, pipeline) = post.begin(args, &name, args.reading.sources(None, journal.to_owned(), until))?;
    let finish = finishing(&pipeline, spool.news.clone(), interruption);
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
    let (Found { client, .. }, interruption) = (connect::running(places).await?, node::interruption()?);
    let folder = tempfile::tempdir()?;
    let (spool, writer) = Spool::create(folder.path(), Manifest::default())?;
    let pipeline = Pipeline::start(
        args.reading.sources(None, args.file, if args.once { Until::Read } else { Until::Over }),
        writer,
    );
    let note = |text: &str| print::note(&format!("appkiln relay: {text}"));
    let omitted = tokio::select! {
        omitted = mirror::relay(&client, &args.run, &spool, &note) => omitted?,
        () = finishing(&pipeline, spool.news.clone(), interruption) => return Err(anyhow!("the server did not take everything in time")),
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
    interruption: impl Future<Output = ()>,
) {
    tokio::select! {
    () = interruption => pipeline.finish(Ending { verdict: Some(Verdict::Cancelled), ..Ending::default() }),
    _ = news.wait_for(|()| false) => {} }
    let again = async {
        match node::interruption() {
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

impl Post {
    fn begin(&self, args: &MirrorArgs, name: &str, sources: Sources) -> Result<(Spool, Pipeline)> {
        let clean = |text: &str| Redactor::shared().whole(text);
        let name = Some(title(&clean(args.name.as_deref().unwrap_or(name)), limits::NAME_CHARS))
            .filter(|name| !name.is_empty());
        let labels = mirror::ci_labels().into_iter().chain(args.label.iter().cloned()).take(limits::LABELS);
        let new = NewMirror {
            name: name.unwrap_or("Mirror".to_owned()),
            labels: labels
                .map(|(name, value)| (shorten(&clean(&name), 50), shorten(&clean(&value), limits::LABEL_CHARS - 50)))
                .collect(),
            share: args.share,
            transcript_kb: Some(args.reading.transcript_kb.into()),
            resumed_from: args.resumed_from.clone().map(Into::into),
            budget_usd: None,
        };
        let manifest = Manifest {
            server: self.server.as_ref().map_or(connect::named_origin(), |found| found.origin.clone()),
            new,
            run: None,
        };
        // A CI job's home may be read-only. What is spooled elsewhere is delivered by this process or not at all.
        let made = self.root.as_ref().and_then(|root| Spool::create(root, manifest.clone()).ok());
        let (spool, writer) = made
            .map_or_else(|| Spool::create(&std::env::temp_dir(), manifest), Ok)
            .context("no spool can be written")?;
        Ok((spool, Pipeline::start(sources, writer)))
    }

    /// None if something is left. It returns only when nothing more will be spooled, or the run was cancelled.
    async fn deliver(&self, mut spool: Spool, announce: &dyn Fn(&str)) -> Option<Delivery> {
        let fault = match &self.server {
            Ok(Found { client, .. }) => match (Courier { client, note: &note, announce }).deliver(&mut spool).await {
                Ok(delivery) => {
                    if delivery == Delivery::Cancelled {
                        note("the run was cancelled on the server, and is no longer mirrored");
                    }
                    return Some(delivery);
                }
                Err(error) => error.to_string(),
            },
            Err(error) => error.to_string(),
        };
        note(&format!("{}; {KEPT}", fault.trim_end_matches('.')));
        let _ = spool.news.wait_for(|()| false).await;
        None
    }

    /// Delivers what earlier mirrors left, and says whether all of it arrived. Unless `asked`, it is silent about failures.
    async fn flush(&self, asked: bool) -> bool {
        let (spools, deleted) = self.root.as_deref().map(Spool::leftovers).unwrap_or_default();
        if deleted > 0 {
            note(&format!("the spool was full, so its {deleted} oldest runs were deleted"));
        }
        let Ok(Found { client, origin }) = &self.server else { return false };
        let complain = |text: &str| {
            if asked {
                note(text)
            }
        };
        if spools.is_empty() {
            complain("nothing is waiting");
        }
        let mut whole = true;
        for mut spool in spools {
            let (name, url) = (spool.manifest.new.name.clone(), std::cell::Cell::new(None));
            if let Some(meant) = spool.manifest.server.as_ref().filter(|meant| Some(*meant) != origin.as_ref()) {
                complain(&format!("“{name}” is kept for {meant}"));
                continue;
            }
            match (Courier { client, note: &complain, announce: &|made| url.set(Some(made.to_owned())) })
                .deliver(&mut spool)
                .await
            {
                Ok(Delivery::Done(run)) => {
                    note(&format!("delivered “{name}”: {}", url.take().unwrap_or_else(|| client.page(&run))))
                }
                Ok(Delivery::Cancelled) => {}
                Err(error) => {
                    complain(&format!("“{name}” is kept: {error}"));
                    whole = false;
                    if error.status().is_none() {
                        break;
                    }
                }
            }
        }
        whole
    }
}
