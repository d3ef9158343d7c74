//! Reads LiteLLM's public list of models, `model_prices_and_context_window.json`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::protocol::billing::{LongContext, Price};
use crate::protocol::models::{MIN_CONTEXT_TOKENS, ModelFacts};

/// Where the list is published.
pub const URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

/// The makers whose own prices are taken. What a cloud charges is worked out from those.
const MAKERS: [&str; 4] = ["anthropic", "openai", "gemini", "deepseek"];

/// Returns the makers' text models that have a price, by the makers' own names for them.
pub fn parse(text: &str) -> Result<BTreeMap<String, ModelFacts>, serde_json::Error> {
    let entries: BTreeMap<String, Value> = serde_json::from_str(text)?;

    let mut models = BTreeMap::new();
    for (name, entry) in entries {
        let maker = entry["litellm_provider"].as_str().unwrap_or_default();
        let name = name.trim_start_matches(&format!("{maker}/"));
        let writes_text = matches!(entry["mode"].as_str(), Some("chat" | "responses"));

        if MAKERS.contains(&maker)
            && writes_text
            && let Some(price) = read_price(&entry)
        {
            let tokens = |field: &str| u32::try_from(entry[field].as_u64()?).ok();
            let facts = ModelFacts {
                price: Some(price),
                context_tokens: tokens("max_input_tokens")
                    .filter(|&tokens| tokens >= MIN_CONTEXT_TOKENS),
                output_tokens: tokens("max_output_tokens").filter(|&tokens| tokens > 0),
                ..ModelFacts::default()
            };
            models.insert(name.to_owned(), facts);
        }
    }

    Ok(models)
}

/// Reads an entry's prices, which are for one token. Where they are zero, they are only not known.
fn read_price(entry: &Value) -> Option<Price> {
    let rate = |field: &str| entry[field].as_f64().filter(|&rate| rate > 0.0);
    let input = rate("input_cost_per_token")?;
    let output = rate("output_cost_per_token")?;

    let long_context = entry.as_object()?.keys().find_map(|field| {
        let threshold = field.strip_prefix("input_cost_per_token_above_")?;
        let thousands: u32 = threshold.strip_suffix("k_tokens")?.parse().ok()?;
        let long_output = rate(&format!("output_cost_per_token_above_{threshold}"));
        let factor = |long: f64, usual: f64| ((long / usual * 1000.0).round() / 1000.0).max(1.0);

        Some(LongContext {
            above: i64::from(thousands) * 1000,
            input: factor(rate(field)?, input),
            output: factor(long_output.unwrap_or(output), output),
        })
    });

    let is_claude = entry["litellm_provider"] == "anthropic";
    let search = &entry["search_context_cost_per_query"]["search_context_size_medium"];
    let price = Price {
        input,
        output,
        cache_read: rate("cache_read_input_token_cost"),
        cache_write: rate("cache_creation_input_token_cost"),
        cache_write_1h: rate("cache_creation_input_token_cost_above_1hr"),
        web_search: search.as_f64().filter(|_| is_claude),
        long_context,
    };

    let price = price.times(1e6);
    price.is_valid().then_some(price)
}
