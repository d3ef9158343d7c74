//! The `appkiln data` commands that create, change and delete documents, and move their files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;

use super::DataSet;
use crate::cli::args::parse_assignment;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::data::{ChangeKind, Document, Fields, FileInfo};
use crate::protocol::text::to_json;

/// The arguments that give a document's fields and files.
#[derive(Args)]
#[group(required = true)]
struct Content {
    /// Such as '{"done":true}'
    fields: Option<String>,
    /// Upload a file into a field. It can be repeated
    #[arg(long = "file", value_name = "FIELD=PATH", value_parser = parse_assignment)]
    files: Vec<(String, String)>,
}

#[derive(Args)]
pub struct AddArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    #[command(flatten)]
    content: Content,
}

#[derive(Args)]
pub struct SetArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    document: String,
    #[command(flatten)]
    content: Content,
}

#[derive(Args)]
pub struct DownloadArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    document: String,
    /// The field that holds the file
    field: String,
}

#[derive(Args)]
pub struct DeleteArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    #[arg(required_unless_present = "all")]
    document: Option<String>,
    /// Every document of the collection. This can be undone
    #[arg(long, conflicts_with = "document")]
    all: bool,
}

/// Runs `data add`.
pub async fn add(client: &Client, args: AddArgs) -> Result<()> {
    let route = args.data_set.route(&[&args.collection])?;
    let fields = prepare_fields(client, &args.data_set, &args.collection, args.content).await?;

    let document: Document = client.post(&route, &fields).await?;
    Ok(output::json(&document)?)
}

/// Runs `data set`.
pub async fn set(client: &Client, args: SetArgs) -> Result<()> {
    let route = args.data_set.route(&[&args.collection, &args.document])?;
    let fields = prepare_fields(client, &args.data_set, &args.collection, args.content).await?;

    let document: Document = client.patch(&route, &fields).await?;
    Ok(output::json(&document)?)
}

/// Runs `data download`.
pub async fn download(client: &Client, args: DownloadArgs) -> Result<()> {
    let segments = [&*args.collection, &args.document, &args.field];
    let route = args.data_set.route(&segments)?;

    let bytes = client.download(&route, &()).await?;
    Ok(output::bytes(&bytes)?)
}

/// Runs `data delete`.
pub async fn delete(client: &Client, args: DeleteArgs) -> Result<()> {
    let Some(document) = &args.document else {
        return empty(client, &args.data_set, &args.collection).await;
    };

    let route = args.data_set.route(&[&args.collection, document])?;
    client.delete(&route).await?;
    output::note("The document is deleted.");
    Ok(())
}

/// Empties a collection, and says how to undo that.
async fn empty(client: &Client, data_set: &DataSet, collection: &str) -> Result<()> {
    let route = data_set.route(&[collection])?;
    let earlier = data_set.overview(client).await?.undoable;

    client.delete(&route).await?;
    output::note("The collection is empty.");

    // There is no new change if the collection had no documents.
    let undoable = data_set.overview(client).await?.undoable;
    let change = undoable.iter().find(|change| {
        change.kind == ChangeKind::Empty
            && change.collection.as_str() == collection
            && earlier.iter().all(|other| other.id != change.id)
    });
    if let Some(change) = change {
        let command = data_set.undo_command(change.id.as_str());
        output::note(&format!("To bring its documents back: {command}"));
    }
    Ok(())
}

/// Parses the fields, uploads the files, and puts each file's id in its field.
async fn prepare_fields(
    client: &Client,
    data_set: &DataSet,
    collection: &str,
    content: Content,
) -> Result<Fields> {
    let mut fields: Fields = serde_json::from_str(content.fields.as_deref().unwrap_or("{}"))
        .ok()
        .context(r#"the fields must be a JSON object, such as '{"done":true}'"#)?;
    let route = data_set.route(&[collection, "files"])?;

    for (field, path) in content.files {
        let bytes = fs::read(&path).with_context(|| format!("cannot read {path}"))?;
        let name = Path::new(&path).file_name().unwrap_or_default();
        let query = [("name", name.to_string_lossy())];

        let file: FileInfo = client.upload(&route, &query, bytes).await?;
        fields.insert(field, serde_json::from_str(&to_json(&file.id))?);
    }

    Ok(fields)
}
