//! `appkiln mirror` and `appkiln relay`: show a run that happens elsewhere on the dashboard.

mod args;
mod delivery;
mod journal;
pub mod relay;
mod wrap;

use std::process::ExitCode;

use anyhow::Result;

use self::delivery::Destination;
use crate::cli::output::exit_code;
use crate::cli::paths::Paths;

pub use self::args::MirrorArgs;

/// Mirrors a command or a journal. With neither, it delivers what earlier mirrors left behind.
pub async fn run(paths: &Paths, args: MirrorArgs) -> Result<ExitCode> {
    let destination = Destination::find(paths).await;

    if !args.command.is_empty() {
        return wrap::mirror_command(&destination, &args).await;
    }
    if let Some(journal) = &args.journal {
        return journal::mirror_journal(&destination, &args, journal).await;
    }

    Ok(exit_code(destination.flush_leftovers().await?))
}
