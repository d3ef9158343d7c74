//! `appkiln mirror --journal FILE`: mirrors a file, without running a command.

use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::args::MirrorArgs;
use super::delivery::{Destination, KEPT_FOR_LATER};
use crate::cli::output::{self, exit_code};
use crate::cli::signals::shutdown_signal;
use crate::limits;
use crate::mirror::{Pipeline, Until, open_regular_file};
use crate::protocol::runs::{Ending, Verdict};

/// Mirrors a journal, and prints the run's URL. It exits 0 if everything was delivered.
pub async fn mirror_journal(
    destination: &Destination,
    args: &MirrorArgs,
    journal: &Path,
) -> Result<ExitCode> {
    check_readable(journal, args.follow)?;
    let shutdown = shutdown_signal()?;

    let file_name = journal.file_name().unwrap_or_default().to_string_lossy();
    let manifest = destination.manifest(args.to_request(&file_name));
    let until = if args.follow {
        Until::JournalEnds
    } else {
        Until::EndOfFile
    };
    let sources = args.decode.journal_sources(journal.to_owned(), until);
    let (spool, pipeline) = destination.start_pipeline(manifest, sources)?;

    let deadline = delivery_deadline(&pipeline, spool.writer_closed(), shutdown);
    let print_url = |url: &str| {
        let _ = output::line(url);
    };
    let deliver_all = async {
        let own = destination.deliver(spool, &print_url);
        let (delivery, ()) = tokio::join!(own, destination.flush_leftovers_quietly());
        delivery
    };

    tokio::select! {
        delivery = deliver_all => Ok(exit_code(delivery.is_some())),
        () = deadline => bail!(KEPT_FOR_LATER),
    }
}

/// Fails unless the journal can be read. One that is followed may be created later.
pub fn check_readable(journal: &Path, follow: bool) -> Result<()> {
    match open_regular_file(journal, None) {
        Ok(_) => Ok(()),
        Err(error) if follow && error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => bail!("cannot read {}: {error}", journal.display()),
    }
}

/// Resolves when the time for delivering the last events is up, or at a further signal.
///
/// That time starts at the journal's end, or at a first signal, which ends the run as cancelled.
pub async fn delivery_deadline(
    pipeline: &Pipeline,
    journal_ended: impl Future<Output = ()>,
    shutdown: impl Future<Output = ()>,
) {
    let cancelled = Ending {
        verdict: Some(Verdict::Cancelled),
        ..Ending::default()
    };
    tokio::select! {
        () = shutdown => pipeline.finish(cancelled),
        () = journal_ended => {}
    }

    let further_signal = async {
        match shutdown_signal() {
            Ok(signal) => signal.await,
            Err(_) => std::future::pending().await,
        }
    };
    let _ = tokio::time::timeout(limits::MIRROR_FINISH_TIMEOUT, further_signal).await;
}
