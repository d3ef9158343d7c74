//! `appkiln model list` and `appkiln model show`.

use anyhow::Result;

use crate::cli::args::Format;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::models::{Edits, Model, ModelDetails};
use crate::protocol::text::wire_name;

/// Prints the models, with a warning if none of them is the default.
pub async fn list_models(client: &Client, format: Format) -> Result<()> {
    let models: Page<Model> = client.get(&["models"]).await?;
    if !models.items.is_empty() && !models.items.iter().any(|model| model.default) {
        output::note("None of these is the default: choose one with `appkiln model default ID`.");
    }

    if format.json {
        return Ok(output::json(&models)?);
    }

    let rows = models.items.into_iter().map(|model| {
        let default = if model.default { "yes" } else { "" };
        [
            model.id,
            model.name,
            wire_name(model.api),
            wire_name(model.edits),
            default.to_owned(),
        ]
    });
    output::table(["ID", "MODEL", "API", "EDITS", "DEFAULT"], rows)?;
    Ok(())
}

/// Prints one model's settings.
pub async fn show_model(client: &Client, id: &str, format: Format) -> Result<()> {
    let model: ModelDetails = client.get(&["models", id]).await?;
    if format.json {
        return Ok(output::json(&model)?);
    }

    let key = match (model.own_keys, model.has_key) {
        (true, _) => "each member's own",
        (false, true) => "the server's",
        (false, false) => "none",
    };
    let price = match (model.price, model.built_in_price) {
        (Some(price), _) => format!("{},{}", price.input, price.output),
        (None, Some(price)) => format!("{},{} (the default)", price.input, price.output),
        (None, None) => "none".to_owned(),
    };

    let headers: Vec<_> = model
        .headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    let headers = if headers.is_empty() {
        "none".to_owned()
    } else {
        headers.join(", ")
    };

    let settings = [
        ("source", wire_name(model.source)),
        ("default", model.default.to_string()),
        ("name", model.name),
        ("base-url", model.base_url),
        (
            "provider",
            model.provider.map_or("unknown".to_owned(), wire_name),
        ),
        ("headers", headers),
        ("api", wire_name(model.api)),
        ("edits", wire_name(model.edits)),
        (
            "context-tokens",
            describe_limit(model.context_tokens, model.effective_context_tokens),
        ),
        (
            "output-tokens",
            describe_limit(model.output_tokens, model.effective_output_tokens),
        ),
        ("vision", model.vision.to_string()),
        ("thinking", model.thinking.to_string()),
        (
            "effort",
            model
                .effort
                .map_or("the provider's default".to_owned(), wire_name),
        ),
        ("price", price),
        ("pattern", model.pattern.unwrap_or("none".to_owned())),
        ("key", key.to_owned()),
        ("members' keys", model.member_keys.to_string()),
    ];
    let rows = settings.map(|(name, value)| [name.to_owned(), value]);
    Ok(output::table(["SETTING", "VALUE"], rows)?)
}

/// Says in two sentences how a model will be called, and what it costs.
pub fn describe_abilities(model: &ModelDetails) -> String {
    let edits = match model.edits {
        Edits::Tools => "It is set to call tools",
        Edits::Tags => "It is set to write tags in place of tool calls",
    };
    let price = match model.price.or(model.built_in_price) {
        Some(price) => format!(
            "It costs ${} in and ${} out for a million tokens.",
            price.input, price.output
        ),
        None => format!(
            "It has no price: set one with `appkiln model edit {} --price IN,OUT`.",
            model.id
        ),
    };

    format!(
        "{edits}, and has a context of {} tokens, with replies of up to {}. {price}",
        model.effective_context_tokens, model.effective_output_tokens
    )
}

fn describe_limit(set: Option<u32>, effective: u32) -> String {
    match set {
        Some(tokens) => tokens.to_string(),
        None => format!("{effective} (the default)"),
    }
}
