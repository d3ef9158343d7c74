//! `appkiln keys`: manages the user's own provider keys.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use crate::cli::args::Format;
use crate::cli::commands::models::key::{HeaderArgs, ask_for_key, with_workspace};
use crate::cli::connection::with_client;
use crate::cli::host;
use crate::cli::host_args::Need;
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::models::Model;
use crate::protocol::team::{NewKey, OwnKey};

#[derive(Subcommand)]
pub enum KeysCommand {
    #[command(flatten)]
    Own(OwnKeyCommand),
    /// On the server: encrypt every stored key with the current secret_key
    Rotate,
}

/// The subcommands that go through the API.
#[derive(Subcommand)]
pub enum OwnKeyCommand {
    /// Ask for a key (or read it from stdin), try it, and use it for your runs
    Add(AddArgs),
    /// List the models that you have a key for
    List(Format),
    /// Forget your key for a model
    Remove { model: String },
}

#[derive(Args)]
pub struct AddArgs {
    /// One of the server's models, or a provider: anthropic, openai, gemini, openrouter, deepseek,
    /// azure, bedrock or vertex
    #[arg(value_name = "MODEL_OR_PROVIDER")]
    target: String,
    /// With a provider: its id for the model, if not its default
    #[arg(long, value_name = "MODEL")]
    name: Option<String>,
    /// With bedrock or vertex: the region
    #[arg(long)]
    region: Option<String>,
    /// With azure: the resource's name or endpoint
    #[arg(long, value_name = "NAME")]
    resource: Option<String>,
    #[command(flatten)]
    headers: HeaderArgs,
}

/// Runs a `keys` subcommand.
pub async fn run(paths: &Paths, command: KeysCommand) -> Result<ExitCode> {
    let KeysCommand::Own(command) = command else {
        return host::rotate_keys(paths).await;
    };

    with_client(paths, Need::Api, async |client| match command {
        OwnKeyCommand::Add(args) => add(client, args).await,
        OwnKeyCommand::List(format) => list(client, format).await,
        OwnKeyCommand::Remove { model } => remove(client, &model).await,
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

/// Adds a key for `target`, which is a model if the server has one of that id, or else a provider.
async fn add(client: &Client, args: AddArgs) -> Result<()> {
    let target = &args.target;
    let headers = args.headers.parse()?;
    let models: Page<Model> = client.get(&["models"]).await?;
    let is_model = args.name.is_none() && models.items.iter().any(|model| model.id == *target);
    let api_key = ask_for_key(&format!("API key for {target}: "))?.unwrap_or_default();

    let key: OwnKey = with_workspace(headers, async |headers| {
        let request = NewKey {
            model: is_model.then(|| target.clone()),
            provider: (!is_model).then(|| target.clone()),
            name: args.name.clone(),
            region: args.region.clone(),
            resource: args.resource.clone(),
            api_key: api_key.clone(),
            headers,
        };
        client.post(&["keys"], &request).await
    })
    .await?;

    output::note(&format!(
        "The key works, and is saved. Your runs of the model {} use it.",
        key.model
    ));
    Ok(())
}

async fn list(client: &Client, format: Format) -> Result<()> {
    let keys: Page<OwnKey> = client.get(&["keys"]).await?;
    if format.json {
        return Ok(output::json(&keys)?);
    }

    let rows = keys.items.into_iter().map(|key| {
        let usable = if key.usable {
            "yes"
        } else {
            "no: add it again"
        };
        [key.model, usable.to_owned(), describe::age(key.saved_at)]
    });
    Ok(output::table(["MODEL", "USABLE", "SAVED"], rows)?)
}

async fn remove(client: &Client, model: &str) -> Result<()> {
    let keys: Page<OwnKey> = client.get(&["keys"]).await?;
    let Some(key) = keys.items.iter().find(|key| key.model == model) else {
        bail!("you have no key for this model; `appkiln keys list` shows those that you have");
    };

    client.delete(&["keys", key.id.as_str()]).await?;
    output::note("The key is forgotten.");
    Ok(())
}
