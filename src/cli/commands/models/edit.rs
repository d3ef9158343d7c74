//! `appkiln model edit`.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::key::{HeaderArgs, ask_for_key};
use super::price::parse_price;
use crate::cli::args::parse_serde;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::billing::Price;
use crate::protocol::models::{Api, Edits, Effort, ModelChange, ModelDetails, ProviderId};

#[derive(Args)]
pub struct EditArgs {
    id: String,
    /// The provider's id for the model
    #[arg(long, value_name = "MODEL")]
    name: Option<String>,
    /// A new address. The key is asked for again, since a stored one is never sent elsewhere
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Its API: openai-chat, openai-responses, anthropic or gemini
    #[arg(long, value_parser = parse_serde::<Api>)]
    api: Option<Api>,
    /// How the model asks for changes: tools or tags
    #[arg(long, value_parser = parse_serde::<Edits>)]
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
    /// Whether each user brings a key. With true the server forgets its own, and with false it
    /// asks for one
    #[arg(long, value_name = "BOOL")]
    own_keys: Option<bool>,
    /// Dollars per million tokens: 3,15 or with cache reads and writes 3,15,0.3,3.75
    #[arg(long, value_name = "IN,OUT", value_parser = parse_price)]
    price: Option<Box<Price>>,
    /// Other models that outside agents may call with this key, such as 'claude-*'
    #[arg(long)]
    pattern: Option<String>,
    /// Who serves it, where the address does not show that, such as openrouter or ollama
    #[arg(long, value_name = "NAME", value_parser = parse_serde::<ProviderId>)]
    provider: Option<ProviderId>,
    #[command(flatten)]
    headers: HeaderArgs,
    /// How hard the model thinks: low, medium, high or max
    #[arg(long, value_parser = parse_serde::<Effort>)]
    effort: Option<Effort>,
    /// Whether the provider is asked to send the model's thinking
    #[arg(long, value_name = "BOOL")]
    thinking: Option<bool>,
    /// Remove a setting, so that its default applies
    #[arg(long, value_name = "SETTING")]
    unset: Vec<OptionalSetting>,
}

#[derive(Clone, Copy, ValueEnum)]
enum OptionalSetting {
    Key,
    ContextTokens,
    OutputTokens,
    Price,
    Pattern,
    Provider,
    Headers,
    Effort,
}

/// Changes a model's settings, and asks for a new key if the change needs one.
pub async fn run(client: &Client, args: EditArgs) -> Result<()> {
    let id = args.id.clone();
    let before: ModelDetails = client.get(&["models", &id]).await?;
    let mut change = args.into_change(&before)?;
    ensure!(
        !change.edited_fields().is_empty(),
        "say what to change; `appkiln model edit --help` lists the settings"
    );

    // A stored key is never sent to a new address, and a model that used members' keys has none.
    let uses_server_key = !change.own_keys.unwrap_or(before.own_keys) && change.api_key.is_none();
    if uses_server_key
        && (change.base_url.is_some() || before.own_keys)
        && let Some(key) = ask_for_key("API key (Enter for none): ")?
        && !key.trim().is_empty()
    {
        change.api_key = Some(Some(key));
    }

    let after: ModelDetails = client.patch(&["models", &id], &change).await?;
    output::note(&format!("{} is changed.", after.id));

    let endpoint_changed = after.base_url != before.base_url || after.api != before.api;
    if endpoint_changed && after.member_keys > 0 {
        output::note(&format!(
            "Members with a key of their own for it ({}) must add that again.",
            after.member_keys
        ));
    }
    Ok(())
}

impl EditArgs {
    /// Converts the flags to a request, in which `Some(None)` removes a setting.
    fn into_change(self, before: &ModelDetails) -> Result<ModelChange> {
        let headers = self.headers.parse()?;
        let mut change = ModelChange {
            name: self.name,
            base_url: self.base_url,
            api: self.api,
            edits: self.edits,
            context_tokens: self.context_tokens.map(Some),
            output_tokens: self.output_tokens.map(Some),
            vision: self.vision,
            own_keys: self.own_keys,
            price: self.price.map(|price| Some(*price)),
            pattern: self.pattern.map(Some),
            provider: self.provider.map(Some),
            headers: (!headers.is_empty()).then(|| before.headers.merged(&headers)),
            effort: self.effort.map(Some),
            thinking: self.thinking,
            ..ModelChange::default()
        };

        for setting in self.unset {
            match setting {
                OptionalSetting::Key => change.api_key = Some(None),
                OptionalSetting::ContextTokens => change.context_tokens = Some(None),
                OptionalSetting::OutputTokens => change.output_tokens = Some(None),
                OptionalSetting::Price => change.price = Some(None),
                OptionalSetting::Pattern => change.pattern = Some(None),
                OptionalSetting::Provider => change.provider = Some(None),
                OptionalSetting::Headers => change.headers = Some(headers.clone()),
                OptionalSetting::Effort => change.effort = Some(None),
            }
        }
        Ok(change)
    }
}
