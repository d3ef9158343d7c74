//! `appkiln data`: browses, changes and exports the documents that an app stores.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};

use crate::cli::args::{Format, ListArgs};
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::data::{DataOverview, Document, Fields};
use crate::protocol::text::{shorten, to_json};

#[derive(Subcommand)]
pub enum DataCommand {
    /// List an app's collections, or the documents of one
    List(DataListArgs),
    /// Set some of a document's fields, and print it
    Set(SetArgs),
    /// Delete a document permanently
    Delete(DeleteArgs),
    /// Print a whole collection as JSON
    Export(ExportArgs),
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

#[derive(Args)]
pub struct DataListArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: Option<String>,
    /// Only those that match, such as '{"done":false}'
    #[arg(long = "where", value_name = "JSON", requires = "collection")]
    filter: Option<String>,
    /// A field, with - before it for descending
    #[arg(
        long,
        value_name = "FIELD",
        allow_hyphen_values = true,
        requires = "collection"
    )]
    order: Option<String>,
    #[command(flatten)]
    list: ListArgs,
}

#[derive(Args)]
pub struct SetArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    document: String,
    /// Such as '{"done":true}'
    fields: String,
}

#[derive(Args)]
pub struct DeleteArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    #[arg(required_unless_present = "all")]
    document: Option<String>,
    /// Every document of the collection
    #[arg(long, conflicts_with = "document")]
    all: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    /// As CSV that is safe in a spreadsheet
    #[arg(long)]
    csv: bool,
}

/// Runs a `data` subcommand.
pub async fn run(paths: &Paths, command: DataCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| match command {
        DataCommand::List(args) => match &args.collection {
            Some(collection) => list_documents(client, collection, &args).await,
            None => list_collections(client, &args.data_set, args.list.format).await,
        },
        DataCommand::Set(args) => set_fields(client, args).await,
        DataCommand::Delete(args) => delete(client, args).await,
        DataCommand::Export(args) => export(client, args).await,
    })
    .await
}

async fn list_collections(client: &Client, data_set: &DataSet, format: Format) -> Result<()> {
    let overview: DataOverview = client.get(&data_set.route(&[])?).await?;
    if let Some(warning) = &overview.fault {
        output::note(warning);
    }

    if format.json {
        return Ok(output::json(&overview)?);
    }

    let rows = overview.collections.iter().map(|collection| {
        [
            collection.name.to_string(),
            collection.documents.to_string(),
            describe::size(collection.bytes as u64),
            collection.read.to_string(),
            collection.write.to_string(),
        ]
    });
    output::table(["COLLECTION", "DOCUMENTS", "SIZE", "READ", "WRITE"], rows)?;
    Ok(())
}

async fn list_documents(client: &Client, collection: &str, args: &DataListArgs) -> Result<()> {
    let route = args.data_set.route(&[collection])?;
    let query = [
        ("where", args.filter.as_deref().unwrap_or_default()),
        ("order", args.order.as_deref().unwrap_or_default()),
    ];
    let documents = client
        .list::<Document>(&route, &query, args.list.limit)
        .await?;

    if args.list.format.json {
        output::json(&documents.items)?;
    } else {
        let rows = documents.items.iter().map(|document| {
            [
                document.id.to_string(),
                describe::age(document.updated_at),
                shorten(&to_json(&document.fields), 100),
            ]
        });
        output::table(["ID", "CHANGED", "FIELDS"], rows)?;
    }

    if documents.has_more {
        output::note("There are more: raise --limit, or use `appkiln data export`.");
    }
    Ok(())
}

async fn set_fields(client: &Client, args: SetArgs) -> Result<()> {
    let Ok(fields) = serde_json::from_str::<Fields>(&args.fields) else {
        bail!(r#"the fields must be a JSON object, such as '{{"done":true}}'"#);
    };

    let route = args.data_set.route(&[&args.collection, &args.document])?;
    let document: Document = client.patch(&route, &fields).await?;
    Ok(output::json(&document)?)
}

async fn delete(client: &Client, args: DeleteArgs) -> Result<()> {
    let data_set = &args.data_set;

    if let Some(document) = &args.document {
        let route = data_set.route(&[&args.collection, document])?;
        client.delete(&route).await?;
        output::note("The document is deleted.");
    } else {
        client.delete(&data_set.route(&[&args.collection])?).await?;
        output::note("The collection is empty.");
    }
    Ok(())
}

async fn export(client: &Client, args: ExportArgs) -> Result<()> {
    let route = args.data_set.route(&[&args.collection, "export"])?;
    let format = if args.csv { "csv" } else { "json" };

    let exported = client.download(&route, &[("format", format)]).await?;
    Ok(output::bytes(&exported)?)
}

impl DataSet {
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
