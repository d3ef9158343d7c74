//! `appkiln data`: browses, changes, imports and exports the documents that an app stores.

mod documents;
mod list;
mod summary;
mod transfer;
mod undo;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::data::DataOverview;

#[derive(Subcommand)]
pub enum DataCommand {
    /// List an app's collections with their rules and fields, or the documents of one
    List(list::DataListArgs),
    /// Count documents, or add up or average a field
    Summary(summary::SummaryArgs),
    /// Create a document, and print it
    Add(documents::AddArgs),
    /// Set some of a document's fields or files, and print it
    Set(documents::SetArgs),
    /// Print the file in a document's field
    Download(documents::DownloadArgs),
    /// Delete a document permanently, or empty a collection
    Delete(documents::DeleteArgs),
    /// Undo an import or a `delete --all`, or list those that can be undone
    Undo(undo::UndoArgs),
    /// Add the rows of a CSV, xlsx or JSON file to a collection
    Import(transfer::DataImportArgs),
    /// Print a collection as JSON, CSV or xlsx
    Export(transfer::DataExportArgs),
}

/// The arguments that choose a project's preview data or site data.
#[derive(Args)]
struct DataSet {
    /// The project
    id: String,
    /// The site's data, not the preview's
    #[arg(long)]
    site: bool,
}

/// The flags that choose some of a collection's documents.
#[derive(Args)]
struct Selection {
    /// Only those that match, such as '{"done":false}'
    #[arg(long = "where", value_name = "JSON", requires = "collection")]
    filter: Option<String>,
    /// Only those whose texts have all of these words
    #[arg(long, value_name = "WORDS", requires = "collection")]
    search: Option<String>,
}

/// Runs a `data` subcommand.
pub async fn run(paths: &Paths, command: DataCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| match command {
        DataCommand::List(args) => list::run(client, args).await,
        DataCommand::Summary(args) => summary::run(client, args).await,
        DataCommand::Add(args) => documents::add(client, args).await,
        DataCommand::Set(args) => documents::set(client, args).await,
        DataCommand::Download(args) => documents::download(client, args).await,
        DataCommand::Delete(args) => documents::delete(client, args).await,
        DataCommand::Undo(args) => undo::run(client, args).await,
        DataCommand::Import(args) => transfer::import(client, args).await,
        DataCommand::Export(args) => transfer::export(client, args).await,
    })
    .await
}

impl DataSet {
    /// Fetches the set's collections, limits and undoable changes.
    async fn overview(&self, client: &Client) -> Result<DataOverview> {
        Ok(client.get(&self.route(&[])?).await?)
    }

    /// Returns the command that undoes a change to this data set.
    fn undo_command(&self, change: &str) -> String {
        let site = if self.site { " --site" } else { "" };
        format!("appkiln data undo {} {change}{site}", self.id)
    }

    /// Returns the API route of `segments` within this data set.
    ///
    /// A URL drops a segment such as `.`, which would turn a document's route into its
    /// collection's. So such segments are rejected.
    fn route<'a>(&'a self, segments: &[&'a str]) -> Result<Vec<&'a str>> {
        ensure!(
            !segments
                .iter()
                .any(|segment| matches!(*segment, "" | "." | "..")),
            "that is no collection's name or document's id"
        );

        let target = if self.site { "site" } else { "preview" };
        let mut route = vec!["projects", &self.id, "data", target];
        route.extend(segments);
        Ok(route)
    }
}

impl Selection {
    /// Returns the query's parameters. The server takes an empty one for one that is left out.
    fn query(&self) -> Vec<(&str, &str)> {
        vec![
            ("where", self.filter.as_deref().unwrap_or_default()),
            ("search", self.search.as_deref().unwrap_or_default()),
        ]
    }
}
