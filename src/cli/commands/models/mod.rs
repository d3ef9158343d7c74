//! `appkiln model`: sets up the models that build apps.

mod add;
mod edit;
pub mod key;
mod price;
mod prices;
mod show;

use anyhow::{Context, Result};
use clap::Subcommand;

use self::key::{HeaderArgs, ask_for_key, with_workspace};
use crate::cli::args::Format;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output;
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::models::{ModelChange, ModelDetails};

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Ask for a key (or read it from stdin), try it, and save it
    Add(Box<add::AddArgs>),
    /// List the models
    List(Format),
    /// Show a model's settings
    Show {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Change a model's settings; what is not given stays as it is
    Edit(Box<edit::EditArgs>),
    /// Ask for a model's new key (or read it from stdin), try it, and save it
    Key {
        id: String,
        #[command(flatten)]
        headers: HeaderArgs,
    },
    /// Make a model the default
    Default { id: String },
    /// Remove a model, and forget its key
    Remove {
        id: String,
        /// Also forget the keys that members have added for it
        #[arg(long)]
        forget_keys: bool,
    },
    /// Show or update the price list of well-known models
    Prices(prices::PricesArgs),
}

/// Runs a `model` subcommand.
pub async fn run(paths: &Paths, command: ModelCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| match command {
        ModelCommand::Add(args) => add::run(client, *args).await,
        ModelCommand::List(format) => show::list_models(client, format).await,
        ModelCommand::Show { id, format } => show::show_model(client, &id, format).await,
        ModelCommand::Edit(args) => edit::run(client, *args).await,
        ModelCommand::Key { id, headers } => replace_key(client, &id, headers).await,
        ModelCommand::Prices(args) => prices::run(client, args).await,
        ModelCommand::Default { id } => set_default(client, &id).await,
        ModelCommand::Remove { id, forget_keys } => remove(client, &id, forget_keys).await,
    })
    .await
}

async fn replace_key(client: &Client, id: &str, headers: HeaderArgs) -> Result<()> {
    let old: ModelDetails = client.get(&["models", id]).await?;
    let question = format!("New API key for {} at {}: ", old.id, old.base_url);
    let key = ask_for_key(&question)?.context("no key was given")?;

    output::note("Trying the key…");
    let model: ModelDetails = with_workspace(headers.parse()?, async |headers| {
        let change = ModelChange {
            api_key: Some(Some(key.clone())),
            headers: (!headers.is_empty()).then(|| old.headers.merged(&headers)),
            ..ModelChange::default()
        };
        client.patch(&["models", id], &change).await
    })
    .await?;

    output::note(&format!("{} answered, and its new key is saved.", model.id));
    Ok(())
}

async fn set_default(client: &Client, id: &str) -> Result<()> {
    let change = ModelChange {
        default: Some(true),
        ..ModelChange::default()
    };
    let model: ModelDetails = client.patch(&["models", id], &change).await?;

    output::note(&format!("{} is the default model.", model.id));
    Ok(())
}

async fn remove(client: &Client, id: &str, forget_keys: bool) -> Result<()> {
    let query = [("forgetKeys", forget_keys)];
    client.delete_with_query(&["models", id], &query).await?;

    output::note(&format!("{id} is removed."));
    Ok(())
}
