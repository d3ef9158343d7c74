//! `appkiln data undo`: lists, undoes and forgets imports and the emptying of collections.

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};

use super::DataSet;
use crate::cli::args::Format;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::data::{ChangeKind, UndoableChange};
use crate::protocol::text::wire_name;

#[derive(Args)]
#[command(group = ArgGroup::new("target").args(["change", "last"]).conflicts_with("json"))]
pub struct UndoArgs {
    #[command(flatten)]
    data_set: DataSet,
    /// The change to undo. Without one, those that can be undone are listed
    change: Option<String>,
    /// The latest change
    #[arg(long)]
    last: bool,
    /// Make the change final, and do not undo it. Emptied documents are deleted for good
    #[arg(long, requires = "target")]
    forget: bool,
    #[command(flatten)]
    format: Format,
}

/// Runs `data undo`.
pub async fn run(client: &Client, args: UndoArgs) -> Result<()> {
    let changes = args.data_set.overview(client).await?.undoable;

    let change = match &args.change {
        Some(id) => changes
            .iter()
            .find(|change| change.id.as_str() == id)
            .with_context(|| {
                format!(
                    "`{id}` is no change that can be undone; leave it out to list those that are"
                )
            })?,
        None if args.last => changes.first().context("there is nothing to undo")?,
        None => return list(&args, &changes),
    };

    let collection = change.collection.as_str();
    let segments = [collection, "changes", change.id.as_str()];
    let mut route = args.data_set.route(&segments)?;
    if args.forget {
        client.delete(&route).await?;
    } else {
        route.push("undo");
        client.post_empty(&route).await?;
    }

    let outcome = match (change.kind, args.forget) {
        (ChangeKind::Import, false) => format!("The import into {collection} is undone."),
        (ChangeKind::Import, true) => format!("The import into {collection} is final."),
        (ChangeKind::Empty, false) => format!("What was emptied from {collection} is back."),
        (ChangeKind::Empty, true) => {
            format!("What was emptied from {collection} is deleted for good.")
        }
    };
    output::note(&outcome);
    Ok(())
}

fn list(args: &UndoArgs, changes: &[UndoableChange]) -> Result<()> {
    if args.format.json {
        return Ok(output::json(&changes)?);
    }
    if changes.is_empty() {
        output::note("There is nothing to undo.");
        return Ok(());
    }

    let header = ["CHANGE", "KIND", "COLLECTION", "DOCUMENTS", "WHEN", "UNTIL"];
    let rows = changes.iter().map(|change| {
        [
            change.id.to_string(),
            wire_name(change.kind),
            change.collection.to_string(),
            change.documents.to_string(),
            describe::age(change.at),
            describe::date(change.expires_at),
        ]
    });
    output::table(header, rows)?;

    let command = args.data_set.undo_command("CHANGE");
    output::note(&format!("To undo one: {command}"));
    Ok(())
}
