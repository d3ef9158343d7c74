//! `appkiln model add`.

use std::io;

use anyhow::Result;
use clap::Args;

use super::price::parse_price;
use crate::cli::args::parse_serde;
use crate::cli::output::{self, prompt};
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::billing::Price;
use crate::protocol::models::{Api, Edits, KnownProvider, Model, NewModel};

#[derive(Args)]
pub struct AddArgs {
    /// anthropic, openai, gemini, openrouter, ollama, llama.cpp, vllm, or a base URL such as
    /// http://127.0.0.1:8080/v1
    #[arg(value_name = "PROVIDER_OR_URL")]
    provider: String,
    /// The provider's id for the model, if not its default
    #[arg(long, value_name = "MODEL")]
    name: Option<String>,
    /// The API of a base URL: openai-chat (the default), openai-responses, anthropic or gemini
    #[arg(long, value_parser = parse_serde::<Api>)]
    api: Option<Api>,
    /// How the model asks for changes: tools, or tags for a model without tool calls
    #[arg(long, value_parser = parse_serde::<Edits>)]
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
    /// Dollars per million tokens, if it is not a well-known model: 3,15 or with cache reads and
    /// writes 3,15,0.3,3.75
    #[arg(long, value_name = "IN,OUT", value_parser = parse_price)]
    price: Option<Box<Price>>,
    /// Other models that outside agents may call with this key, such as 'claude-*'
    #[arg(long)]
    pattern: Option<String>,
}

/// Asks for the provider's key, and has the server try the model and save it.
pub async fn run(client: &Client, args: AddArgs) -> Result<()> {
    let providers: Page<KnownProvider> = client.get(&["providers"]).await?;
    let api_key = ask_for_key(&args.provider, &providers.items)?;

    output::note("Trying the model…");
    let request = NewModel {
        provider: args.provider,
        name: args.name,
        api_key,
        api: args.api,
        edits: args.edits,
        context_tokens: args.context_tokens,
        vision: args.no_vision.then_some(false),
        own_keys: args.own_keys,
        price: args.price.map(|price| *price),
        pattern: args.pattern,
    };
    let model: Model = client.post(&["models"], &request).await?;

    let model_flag = if model.default {
        String::new()
    } else {
        format!(" --model {}", model.id)
    };
    output::note(&format!(
        "{} answered, and is saved. Next: appkiln build{model_flag} \"a pomodoro timer\"",
        model.id
    ));
    Ok(())
}

/// Asks for an API key, unless the provider is unknown and the server will reject it anyway.
///
/// A key never comes from a flag, which other users and the shell's history would see. Nor is it
/// taken from the environment, which the user did not ask for.
fn ask_for_key(provider: &str, known_providers: &[KnownProvider]) -> io::Result<Option<String>> {
    let known = known_providers
        .iter()
        .find(|known| known.name.eq_ignore_ascii_case(provider));

    let question = match known {
        Some(known) if known.needs_key => format!("API key for {}: ", known.name),
        None if !provider.contains("://") => return Ok(None),
        _ => "API key (Enter for none): ".to_owned(),
    };
    prompt::ask_secret(&question)
}
