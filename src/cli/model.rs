//! `appkiln model`.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};

use super::args::{Format, Places, by_name};
use super::connect::{Connection, Need};
use super::print;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::billing::Price;
use crate::protocol::models::{
    Api, Edits, KnownProvider, Model, ModelChange, ModelDetails, NewModel,
};

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Ask for a key (or read it from stdin), try it, and save it
    Add {
        /// anthropic, openai, gemini, openrouter, ollama, llama.cpp, vllm, or a base URL such as http://127.0.0.1:8080/v1
        #[arg(value_name = "PROVIDER_OR_URL")]
        provider: String,
        /// The provider's id for the model, if not its default
        #[arg(long, value_name = "MODEL")]
        name: Option<String>,
        /// What a base URL speaks: openai-chat (the default), openai-responses, anthropic or gemini
        #[arg(long, value_parser = by_name::<Api>)]
        api: Option<Api>,
        /// How the model asks for changes: tools, or tags for a model without tool calls
        #[arg(long, value_parser = by_name::<Edits>)]
        edits: Option<Edits>,
        /// The size of the model's context
        #[arg(long, value_name = "N")]
        context_tokens: Option<u32>,
        /// The model sees no images
        #[arg(long)]
        no_vision: bool,
        /// Each user brings a key; yours is only tried
        #[arg(long)]
        own_keys: bool,
        /// Dollars per million tokens, if it is not a well-known model: 3,15 or with cache reads and writes 3,15,0.3,3.75
        #[arg(long, value_name = "IN,OUT", value_parser = price)]
        price: Option<Box<Price>>,
        /// Other models that outside agents may call with this key, such as 'claude-*'
        #[arg(long)]
        pattern: Option<String>,
    },
    /// List the models
    List(Format),
    /// Show a model's settings
    Show {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Change a model's settings; what is not given stays as it is
    Edit(Box<EditArgs>),
    /// Ask for a model's new key (or read it from stdin), try it, and save it
    Key { id: String },
    /// Make a model the default
    Default { id: String },
    /// Remove a model, and forget its key
    Remove {
        id: String,
        /// Also forget the keys that members have added for it
        #[arg(long)]
        forget_keys: bool,
    },
}

#[derive(Args)]
pub struct EditArgs {
    id: String,
    /// The provider's id for the model
    #[arg(long, value_name = "MODEL")]
    name: Option<String>,
    /// A new address. The key is asked for again, since a stored one is never sent elsewhere
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// What it speaks: openai-chat, openai-responses, anthropic or gemini
    #[arg(long, value_parser = by_name::<Api>)]
    api: Option<Api>,
    /// How the model asks for changes: tools or tags
    #[arg(long, value_parser = by_name::<Edits>)]
    edits: Option<Edits>,
    /// The size of the model's context
    #[arg(long, value_name = "N")]
    context_tokens: Option<u32>,
    /// The limit of one reply
    #[arg(long, value_name = "N")]
    output_tokens: Option<u32>,
    /// Whether the model sees images
    #[arg(long, value_name = "BOOL")]
    vision: Option<bool>,
    /// Whether each user brings a key. With true the server forgets its own, and with false it asks for one
    #[arg(long, value_name = "BOOL")]
    own_keys: Option<bool>,
    /// Dollars per million tokens: 3,15 or with cache reads and writes 3,15,0.3,3.75
    #[arg(long, value_name = "IN,OUT", value_parser = price)]
    price: Option<Box<Price>>,
    /// Other models that outside agents may call with this key, such as 'claude-*'
    #[arg(long)]
    pattern: Option<String>,
    /// Take a setting away, so that its default applies
    #[arg(long, value_name = "SETTING")]
    unset: Vec<Unset>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unset {
    Key,
    ContextTokens,
    OutputTokens,
    Price,
    Pattern,
}

pub async fn run(places: &Places, command: ModelCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        match command {
            ModelCommand::Add {
                provider,
                name,
                api,
                edits,
                context_tokens,
                no_vision,
                own_keys,
                price,
                pattern,
            } => {
                let api_key = read_key(
                    &provider,
                    &client.get::<Page<_>>(&["providers"]).await?.items,
                )?;
                print::note("Trying the model…");
                let model: Model = client
                    .post(
                        &["models"],
                        &NewModel {
                            provider,
                            name,
                            api_key,
                            api,
                            edits,
                            context_tokens,
                            vision: no_vision.then_some(false),
                            own_keys,
                            price: price.map(|price| *price),
                            pattern,
                        },
                    )
                    .await?;
                let choice = if model.default {
                    String::new()
                } else {
                    format!(" --model {}", model.id)
                };

                print::note(&format!(
                    "{} answered, and is saved. Next: appkiln build{choice} \"a pomodoro timer\"",
                    model.id
                ));
            }
            ModelCommand::List(format) => {
                let models: Page<Model> = client.get(&["models"]).await?;
                let row = |model: &Model| {
                    let default = if model.default { "yes" } else { "" }.to_owned();
                    [
                        model.id.clone(),
                        model.name.clone(),
                        print::word(model.api),
                        print::word(model.edits),
                        default,
                    ]
                };

                if !models.items.is_empty() && !models.items.iter().any(|model| model.default) {
                    print::note(
                        "None of these is the default: choose one with `appkiln model default ID`.",
                    );
                }

                if format.json {
                    print::json(&models)?;
                } else {
                    print::table(
                        ["ID", "MODEL", "API", "EDITS", "DEFAULT"],
                        models.items.iter().map(row),
                    )?;
                }
            }
            ModelCommand::Show { id, format } => show(client, &id, format).await?,
            ModelCommand::Edit(args) => edit(client, *args).await?,
            ModelCommand::Key { id } => replace_key(client, &id).await?,
            ModelCommand::Default { id } => {
                let change = ModelChange {
                    default: Some(true),
                    ..ModelChange::default()
                };
                let model: ModelDetails = client.patch(&["models", &id], &change).await?;
                print::note(&format!("{} is the default model.", model.id));
            }
            ModelCommand::Remove { id, forget_keys } => {
                client
                    .delete_where(&["models", &id], &[("forgetKeys", forget_keys)])
                    .await?;
                print::note(&format!("{id} is removed."));
            }
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

async fn show(client: &Client, id: &str, format: Format) -> Result<()> {
    let model: ModelDetails = client.get(&["models", id]).await?;
    if format.json {
        return Ok(print::json(&model)?);
    }

    let key = match (model.own_keys, model.has_key) {
        (true, _) => "each member's own",
        (false, true) => "the server's",
        (false, false) => "none",
    };

    let price = match (model.price, model.built_in_price) {
        (Some(price), _) => format!("{},{}", price.input, price.output),
        (None, Some(price)) => format!("{},{} (built in)", price.input, price.output),
        (None, None) => "none".to_owned(),
    };

    let tokens =
        |count: Option<u32>| count.map_or("the default".to_owned(), |count| count.to_string());

    let rows = [
        ("source", print::word(model.source)),
        ("default", model.default.to_string()),
        ("name", model.name),
        ("base-url", model.base_url),
        ("api", print::word(model.api)),
        ("edits", print::word(model.edits)),
        ("context-tokens", tokens(model.context_tokens)),
        ("output-tokens", tokens(model.output_tokens)),
        ("vision", model.vision.to_string()),
        ("price", price),
        (
            "pattern",
            model.pattern.unwrap_or_else(|| "none".to_owned()),
        ),
        ("key", key.to_owned()),
        ("members' keys", model.member_keys.to_string()),
    ];
    Ok(print::table(
        ["SETTING", "VALUE"],
        rows.into_iter()
            .map(|(name, value)| [name.to_owned(), value]),
    )?)
}

async fn edit(client: &Client, args: EditArgs) -> Result<()> {
    let mut change = ModelChange {
        name: args.name,
        base_url: args.base_url,
        api: args.api,
        edits: args.edits,
        context_tokens: args.context_tokens.map(Some),
        output_tokens: args.output_tokens.map(Some),
        vision: args.vision,
        own_keys: args.own_keys,
        price: args.price.map(|price| Some(*price)),
        pattern: args.pattern.map(Some),
        ..ModelChange::default()
    };

    for setting in args.unset {
        match setting {
            Unset::Key => change.api_key = Some(None),
            Unset::ContextTokens => change.context_tokens = Some(None),
            Unset::OutputTokens => change.output_tokens = Some(None),
            Unset::Price => change.price = Some(None),
            Unset::Pattern => change.pattern = Some(None),
        }
    }

    ensure!(
        !change.edited_fields().is_empty(),
        "say what to change; `appkiln model edit --help` lists the settings"
    );

    let before: ModelDetails = client.get(&["models", &args.id]).await?;
    let keeps_server_key = !change.own_keys.unwrap_or(before.own_keys) && change.api_key.is_none();
    if keeps_server_key && (change.base_url.is_some() || before.own_keys) {
        let key = print::ask_secret("API key (Enter for none): ")?;
        change.api_key = key.filter(|key| !key.trim().is_empty()).map(Some);
    }

    let after: ModelDetails = client.patch(&["models", &args.id], &change).await?;
    print::note(&format!("{} is changed.", after.id));

    if after.member_keys > 0 && (after.base_url != before.base_url || after.api != before.api) {
        print::note(&format!(
            "Members with a key of their own for it ({}) must add that again.",
            after.member_keys
        ));
    }

    Ok(())
}

async fn replace_key(client: &Client, id: &str) -> Result<()> {
    let model: ModelDetails = client.get(&["models", id]).await?;
    let key = print::ask_secret(&format!(
        "New API key for {} at {}: ",
        model.id, model.base_url
    ))?;
    let change = ModelChange {
        api_key: Some(Some(key.context("no key was given")?)),
        ..ModelChange::default()
    };

    print::note("Trying the key…");
    let model: ModelDetails = client.patch(&["models", id], &change).await?;
    print::note(&format!("{} answered, and its new key is saved.", model.id));

    Ok(())
}

/// Never from a flag, which other users and the shell's history would see, and never from the environment unasked.
fn read_key(provider: &str, known: &[KnownProvider]) -> io::Result<Option<String>> {
    let question = match known
        .iter()
        .find(|known| known.name.eq_ignore_ascii_case(provider))
    {
        Some(provider) if provider.needs_key => format!("API key for {}: ", provider.name),
        None if !provider.contains("://") => return Ok(None),
        _ => "API key (Enter for none): ".to_owned(),
    };
    print::ask_secret(&question)
}

pub fn price(text: &str) -> Result<Box<Price>, &'static str> {
    let rates: Option<Vec<f64>> = text
        .split(',')
        .map(|rate| rate.trim().parse().ok())
        .collect();
    match rates.as_deref() {
        Some([input, output, cache @ ..]) if cache.len() <= 2 => Ok(Box::new(Price {
            input: *input,
            output: *output,
            cache_read: cache.first().copied(),
            cache_write: cache.get(1).copied(),
            ..Price::default()
        })),
        _ => Err("must be two to four numbers with commas between, such as 3,15"),
    }
}
