//! `appkiln data`: the documents that an app keeps.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::args::{Listing, Places};
use super::connect::{Connection, Need};
use super::print;
use crate::client::Client;
use crate::protocol::data::{DataOverview, Document, Fields};
use crate::protocol::text::{shorten, to_json};

#[derive(Subcommand)]
pub enum DataCommand {
    /// List an app's collections, or the documents of one
    List {
        #[command(flatten)]
        app: App,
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
        listing: Listing,
    },
    /// Set some of a document's fields, and print it
    Set {
        #[command(flatten)]
        app: App,
        collection: String,
        document: String,
        /// Such as '{"done":true}'
        fields: String,
    },
    /// Delete a document, for good
    Delete {
        #[command(flatten)]
        app: App,
        collection: String,
        #[arg(required_unless_present = "all")]
        document: Option<String>,
        /// Every document of the collection
        #[arg(long, conflicts_with = "document")]
        all: bool,
    },
    /// Print a whole collection as JSON
    Export {
        #[command(flatten)]
        app: App,
        collection: String,
        /// As CSV that is safe in a spreadsheet
        #[arg(long)]
        csv: bool,
    },
}

#[derive(Args)]
pub struct App {
    /// The project
    id: String,
    /// The site's data, not the preview's
    #[arg(long)]
    site: bool,
}

pub async fn run(places: &Places, command: DataCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        command.run(client).await.map(|()| ExitCode::SUCCESS)
    })
    .await
}

impl DataCommand {
    async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List {
                app,
                collection: None,
                listing,
                ..
            } => {
                let overview: DataOverview = client.get(&app.route(&[])?).await?;
                overview.fault.iter().for_each(|fault| print::note(fault));

                if listing.format.json {
                    return Ok(print::json(&overview)?);
                }

                let rows = overview.collections.iter().map(|one| {
                    let size = indicatif::HumanBytes(one.bytes as u64).to_string();
                    [
                        one.name.to_string(),
                        one.documents.to_string(),
                        size,
                        print::word(one.read),
                        print::word(one.write),
                    ]
                });

                print::table(["COLLECTION", "DOCUMENTS", "SIZE", "READ", "WRITE"], rows)?;
            }
            Self::List {
                app,
                collection: Some(collection),
                filter,
                order,
                listing,
            } => {
                let filter = filter.unwrap_or_default();
                let order = order.unwrap_or_default();
                let route = app.route(&[&collection])?;
                let query = [("where", &*filter), ("order", &*order)];
                let (documents, more) = client
                    .list_where::<Document>(&route, &query, listing.limit)
                    .await?;
                let row = |one: &Document| {
                    [
                        one.id.to_string(),
                        print::age(one.updated_at),
                        shorten(&to_json(&one.fields), 100),
                    ]
                };

                match listing.format.json {
                    true => print::json(&documents)?,
                    false => print::table(["ID", "CHANGED", "FIELDS"], documents.iter().map(row))?,
                }

                if more {
                    print::note("There are more: raise --limit, or use `appkiln data export`.");
                }
            }
            Self::Set {
                app,
                collection,
                document,
                fields,
            } => {
                let fields: Fields = serde_json::from_str(&fields)
                    .ok()
                    .context(r#"the fields must be a JSON object, such as '{"done":true}'"#)?;
                print::json(
                    &client
                        .patch::<Document>(&app.route(&[&collection, &document])?, &fields)
                        .await?,
                )?;
            }
            Self::Delete {
                app,
                collection,
                document,
                ..
            } => {
                let named: Vec<_> = [&*collection]
                    .into_iter()
                    .chain(document.as_deref())
                    .collect();
                client.delete(&app.route(&named)?).await?;
                print::note(if document.is_some() {
                    "The document is deleted."
                } else {
                    "The collection is empty."
                });
            }
            Self::Export {
                app,
                collection,
                csv,
            } => {
                let format = [("format", if csv { "csv" } else { "json" })];
                std::io::stdout().write_all(
                    &client
                        .download(&app.route(&[&collection, "export"])?, &format)
                        .await?,
                )?;
            }
        }
        Ok(())
    }
}

impl App {
    /// A URL drops a part that is `.`, which would turn a document's route into its collection's.
    fn route<'a>(&'a self, rest: &[&'a str]) -> Result<Vec<&'a str>> {
        ensure!(
            rest.iter().all(|part| !matches!(*part, "" | "." | "..")),
            "that is no collection's name or document's id"
        );
        Ok([
            &[
                "projects",
                &self.id,
                "data",
                if self.site { "site" } else { "preview" },
            ],
            rest,
        ]
        .concat())
    }
}
