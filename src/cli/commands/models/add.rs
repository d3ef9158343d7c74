//! `appkiln model add`.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use clap::Args;

use super::key::{HeaderArgs, ask_for_key, with_workspace};
use super::price::parse_price;
use super::show::describe_abilities;
use crate::cli::args::parse_serde;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::billing::Price;
use crate::protocol::models::{Api, Edits, Effort, Model, ModelDetails, NewModel, ProviderId};

#[derive(Args)]
pub struct AddArgs {
    /// anthropic, openai, gemini, openrouter, deepseek, azure, bedrock, vertex, ollama, llama.cpp,
    /// vllm, or a base URL such as http://127.0.0.1:8080/v1
    #[arg(value_name = "PROVIDER_OR_URL")]
    provider: String,
    /// The provider's id for the model, if not its default. On azure, the deployment's name
    #[arg(long, value_name = "MODEL")]
    name: Option<String>,
    /// The region, for bedrock and vertex
    #[arg(long)]
    region: Option<String>,
    /// The resource's name or endpoint, for azure
    #[arg(long, value_name = "NAME")]
    resource: Option<String>,
    /// Another address for a named provider, such as a private endpoint
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    headers: HeaderArgs,
    /// How hard the model thinks: low, medium, high or max [default: the provider's]
    #[arg(long, value_parser = parse_serde::<Effort>)]
    effort: Option<Effort>,
    /// The API of a base URL: openai-chat (the default), openai-responses, anthropic or gemini
    #[arg(long, value_parser = parse_serde::<Api>)]
    api: Option<Api>,
    /// How the model asks for changes: tools or tags [default: tools, if it can call them]
    #[arg(long, value_parser = parse_serde::<Edits>)]
    edits: Option<Edits>,
    /// The size of the model's context, if not what the provider says
    #[arg(long, value_name = "N")]
    context_tokens: Option<u32>,
    /// The limit of one reply
    #[arg(long, value_name = "N")]
    output_tokens: Option<u32>,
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
    let headers = args.headers.parse()?;
    let api_key = ask_for_providers_key(&args.provider)?;

    output::note("Trying the model…");
    let model: Model = with_workspace(headers, async |headers| {
        let request = NewModel {
            provider: args.provider.clone(),
            name: args.name.clone(),
            api_key: api_key.clone(),
            region: args.region.clone(),
            resource: args.resource.clone(),
            base_url: args.base_url.clone(),
            headers,
            effort: args.effort,
            api: args.api,
            edits: args.edits,
            context_tokens: args.context_tokens,
            output_tokens: args.output_tokens,
            vision: args.no_vision.then_some(false),
            own_keys: args.own_keys,
            price: args.price.as_deref().copied(),
            pattern: args.pattern.clone(),
        };
        client.post(&["models"], &request).await
    })
    .await?;

    let details: ModelDetails = client.get(&["models", &model.id]).await?;
    output::note(&describe_abilities(&details));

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
fn ask_for_providers_key(name_or_url: &str) -> Result<Option<String>> {
    let provider = match name_or_url.parse() {
        Ok(url) => ProviderId::at(&url),
        Err(_) => match parse_serde(&name_or_url.trim().to_lowercase()) {
            Ok(provider) => Some(provider),
            Err(_) => return Ok(None),
        },
    };

    let question = match provider {
        Some(ProviderId::Vertex) if io::stdin().is_terminal() => {
            bail!("give the service account's key file on stdin: end the command with `< key.json`")
        }
        Some(provider) if !provider.is_self_hosted() => format!("API key for {name_or_url}: "),
        _ => "API key (Enter for none): ".to_owned(),
    };
    ask_for_key(&question)
}
