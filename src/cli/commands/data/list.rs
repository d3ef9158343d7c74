//! `appkiln data list`: prints an app's collections, or the documents of one.

use anyhow::Result;
use clap::Args;

use super::{DataSet, Selection};
use crate::cli::args::ListArgs;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::data::{CollectionOverview, Document, FieldOverview};
use crate::protocol::text::{shorten, to_json, wire_name};

#[derive(Args)]
pub struct DataListArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: Option<String>,
    #[command(flatten)]
    selection: Selection,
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

/// Runs `data list`.
pub async fn run(client: &Client, args: DataListArgs) -> Result<()> {
    match &args.collection {
        Some(collection) => list_documents(client, collection, &args).await,
        None => list_collections(client, &args).await,
    }
}

async fn list_collections(client: &Client, args: &DataListArgs) -> Result<()> {
    let overview = args.data_set.overview(client).await?;
    if let Some(warning) = &overview.fault {
        output::note(warning);
    }

    if args.list.format.json {
        return Ok(output::json(&overview)?);
    }

    let header = [
        "COLLECTION",
        "DOCUMENTS",
        "SIZE",
        "READ",
        "CREATE",
        "UPDATE",
        "DELETE",
    ];
    let rows = overview.collections.iter().map(|collection| {
        [
            collection.name.to_string(),
            collection.documents.to_string(),
            describe::size(collection.bytes as u64),
            collection.read.to_string(),
            collection.create.to_string(),
            collection.update.to_string(),
            collection.delete.to_string(),
        ]
    });
    output::table(header, rows)?;

    for collection in &overview.collections {
        output::line(&format!("\n{}", collection.name))?;
        for line in describe_collection(collection) {
            output::line(&format!("  {line}"))?;
        }
    }
    Ok(())
}

/// Returns lines that say who sees what, and what a document must look like.
fn describe_collection(collection: &CollectionOverview) -> Vec<String> {
    let mut lines = collection.access.clone();

    match &collection.fields {
        Some(fields) => lines.extend(fields.iter().map(describe_field)),
        None => lines.push("It takes any fields.".to_owned()),
    }
    for fields in &collection.unique {
        lines.push(format!("Unique: {}", fields.join(" + ")));
    }

    lines
}

/// Describes a field, such as `- status: "open" or "paid", default "open"`.
fn describe_field(field: &FieldOverview) -> String {
    let kind = match &field.values {
        Some(values) => values.iter().map(to_json).collect::<Vec<_>>().join(" or "),
        None => wire_name(field.r#type),
    };

    let mut text = format!("- {}: {kind}", field.name);
    if field.optional {
        text.push_str(", optional");
    }
    if let Some(default) = &field.default {
        text.push_str(", default ");
        text.push_str(default.as_str());
    }
    text
}

async fn list_documents(client: &Client, collection: &str, args: &DataListArgs) -> Result<()> {
    let route = args.data_set.route(&[collection])?;
    let mut query = args.selection.query();
    query.push(("order", args.order.as_deref().unwrap_or_default()));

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
