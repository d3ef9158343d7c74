//! `appkiln model`.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::args::{Format, Places, by_name};
use super::connect::{Connection, Need};
use super::print;
use crate::protocol::{Api, Edits, KnownProvider, Model, NewModel, Page, Price};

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
}

pub async fn run(places: &Places, command: ModelCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        match command {
            ModelCommand::Add { provider, name, api, edits, context_tokens, no_vision, own_keys, price, pattern } => {
                let api_key = read_key(&provider, &client.get::<Page<_>>(&["providers"]).await?.items)?;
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
                let choice = if model.default { String::new() } else { format!(" --model {}", model.id) };
                print::note(&format!(
                    "{} answered, and is saved. Next: appkiln build{choice} \"a pomodoro timer\"",
                    model.name
                ));
            }
            ModelCommand::List(format) => {
                let models: Page<Model> = client.get(&["models"]).await?;
                let row = |model: &Model| {
                    let default = if model.default { "yes" } else { "" }.to_owned();
                    [model.id.clone(), model.name.clone(), print::word(model.api), print::word(model.edits), default]
                };
                if !models.items.is_empty() && !models.items.iter().any(|model| model.default) {
                    print::note("None of these is the default: set `default_model` to one of their ids.");
                }
                if format.json {
                    print::json(&models)?;
                } else {
                    print::table(["ID", "MODEL", "API", "EDITS", "DEFAULT"], models.items.iter().map(row))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

/// Never from a flag, which other users and the shell's history would see, and never from the environment unasked.
fn read_key(provider: &str, known: &[KnownProvider]) -> io::Result<Option<String>> {
    let question = match known.iter().find(|known| known.name.eq_ignore_ascii_case(provider)) {
        Some(provider) if provider.needs_key => format!("API key for {}: ", provider.name),
        None if !provider.contains("://") => return Ok(None),
        _ => "API key (Enter for none): ".to_owned(),
    };
    print::ask_secret(&question)
}

pub fn price(text: &str) -> Result<Box<Price>, &'static str> {
    let rates: Option<Vec<f64>> = text.split(',').map(|rate| rate.trim().parse().ok()).collect();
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
