//! `appkiln git push`: pushes a version as one commit.

use std::io;

use anyhow::Result;
use clap::Args;

use crate::cli::args::Format;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::projects::{NewPush, Pushed, UndoEffect, Undone};

#[derive(Args)]
pub struct PushArgs {
    id: String,
    /// The latest if left out
    #[arg(long, value_name = "N")]
    version: Option<i64>,
    /// The version's message if left out
    #[arg(long, short)]
    message: Option<String>,
    /// Push even if that undoes changes that were pulled from the branch
    #[arg(long)]
    confirm_undo: bool,
    #[command(flatten)]
    format: Format,
}

/// Pushes and prints the commit's id. If the push would undo pulled changes, lists them and fails.
pub async fn run(client: &Client, args: PushArgs) -> Result<()> {
    let request = NewPush {
        version: args.version,
        message: args.message,
        confirm_undo: args.confirm_undo,
        expected_commit: None,
    };

    let pushed: Pushed = match client.post(&["projects", &args.id, "push"], &request).await {
        Ok(pushed) => pushed,
        Err(error) => {
            if let Some(undone) = error.details("undoes_work") {
                print_undone(&undone, args.format)?;
            }
            return Err(error.into());
        }
    };

    for path in &pushed.left_out {
        output::note(&format!("Left out, as it may hold a secret: {path}"));
    }

    let outcome = if pushed.changed {
        "is pushed"
    } else {
        "was on the branch already"
    };
    output::note(&format!("Version {} {outcome}.", pushed.version));

    Ok(output::json_or_line(args.format, &pushed, &pushed.commit)?)
}

fn print_undone(undone: &Undone, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(undone);
    }

    for file in &undone.files {
        let effect = match file.effect {
            UndoEffect::Deleted => "would be deleted",
            UndoEffect::Reverted => "would lose edits",
            UndoEffect::Restored => "would come back",
        };
        output::note(&format!("{} {effect}", file.path));
    }

    output::note("To push it anyway, add --confirm-undo.");
    Ok(())
}
