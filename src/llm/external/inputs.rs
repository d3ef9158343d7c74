//! Scans a request's content: counts its images, and refuses references to content elsewhere.
//!
//! A URL that the provider fetches is a way out of the sandbox. What the provider has stored under
//! the server's key may be another user's.

use serde_json::Value;

use super::GatewayError;
use crate::llm::json::{fields_of, items_of};
use crate::protocol::models::ProviderFeature;

/// The top-level fields that refer to something which the provider has stored.
const STORED_FIELDS: [&str; 5] = [
    "previous_response_id",
    "conversation",
    "prompt",
    "cachedContent",
    "cached_content",
];
/// The fields whose text is a URL for the provider to fetch, unless it is a `data:` URL.
const URL_FIELDS: [&str; 6] = [
    "image_url",
    "file_url",
    "video_url",
    "audio_url",
    "fileUri",
    "file_uri",
];
/// The fields that the model or its caller writes freely, and the provider does not look into.
const FREE_FORM_FIELDS: [&str; 12] = [
    "args",
    "response",
    "metadata",
    "parameters",
    "input_schema",
    "schema",
    "properties",
    "input_examples",
    "generationConfig",
    "generation_config",
    "functionDeclarations",
    "function_declarations",
];

/// What a request's content holds that affects its cost.
#[derive(Default)]
pub struct Inputs {
    pub images: i64,
    /// The size of those images as they are encoded in the request.
    pub image_bytes: usize,
    /// Whether part of the prompt is not in the request, but is fetched or stored.
    pub has_remote_content: bool,
    pub uses_hour_cache: bool,
}

/// Scans a request, and refuses it if it refers to content in a way that `allow` does not permit.
pub fn scan(body: &Value, allow: &[ProviderFeature]) -> Result<Inputs, GatewayError> {
    let mut scanner = Scanner {
        allow,
        inputs: Inputs::default(),
    };

    for field in STORED_FIELDS {
        if !body[field].is_null() {
            scanner.check_stored(field)?;
        }
    }
    if items_of(&body["input"]).iter().any(is_untyped_reference) {
        scanner.check_stored("item_reference")?;
    }

    scanner.scan_value(body)?;
    Ok(scanner.inputs)
}

struct Scanner<'a> {
    allow: &'a [ProviderFeature],
    inputs: Inputs,
}

impl Scanner<'_> {
    fn scan_value(&mut self, value: &Value) -> Result<(), GatewayError> {
        for item in items_of(value) {
            self.scan_value(item)?;
        }
        for (name, field) in fields_of(value) {
            self.scan_field(value, name, field)?;
        }

        Ok(())
    }

    fn scan_field(
        &mut self,
        object: &Value,
        name: &str,
        field: &Value,
    ) -> Result<(), GatewayError> {
        if name.ends_with("_url") && field["url"].as_str().is_some_and(is_remote) {
            self.check_url(name)?;
        }

        // The `input` of a tool call holds its arguments. That of the Responses API is a list.
        let is_arguments = name == "input" && field.is_object() && object.get("id").is_some();
        if is_arguments || FREE_FORM_FIELDS.contains(&name) {
            return Ok(());
        }

        match field.as_str() {
            Some(text) => self.scan_text(object, name, text),
            None => self.scan_value(field),
        }
    }

    /// Scans the text of the field `name` of `object`.
    fn scan_text(&mut self, object: &Value, name: &str, text: &str) -> Result<(), GatewayError> {
        if is_inline_image(object, name, text) {
            self.inputs.images += 1;
            self.inputs.image_bytes += text.len();
        } else if is_fetched(object, name, text) {
            self.check_url(name)?;
        } else if name == "file_id" {
            self.check_stored(name)?;
        } else if name == "type" && text == "item_reference" {
            self.check_stored(text)?;
        } else if name == "ttl" && text != "5m" {
            self.inputs.uses_hour_cache = true;
        }

        Ok(())
    }

    fn check_url(&mut self, field: &str) -> Result<(), GatewayError> {
        self.inputs.has_remote_content = true;
        if !self.allow.contains(&ProviderFeature::Urls) {
            return Err(not_allowed(field, "have the provider fetch a URL", "urls"));
        }
        Ok(())
    }

    fn check_stored(&mut self, field: &str) -> Result<(), GatewayError> {
        self.inputs.has_remote_content = true;
        if !self.allow.contains(&ProviderFeature::Stored) {
            let effect = "use what the provider has stored";
            return Err(not_allowed(field, effect, "stored"));
        }
        Ok(())
    }
}

/// Returns whether an item refers to a stored one by its id alone, with its `type` left out.
fn is_untyped_reference(item: &Value) -> bool {
    item["id"].is_string() && item["type"].is_null() && item["content"].is_null()
}

fn is_inline_image(object: &Value, name: &str, text: &str) -> bool {
    match name {
        "data" => ["media_type", "mimeType", "mime_type"]
            .iter()
            .find_map(|field| object[field].as_str())
            .is_some_and(|media_type| media_type.starts_with("image/")),
        "image_url" | "url" => text.starts_with("data:image/"),
        _ => false,
    }
}

/// Returns whether a field's text is a URL that the provider would fetch.
fn is_fetched(object: &Value, name: &str, text: &str) -> bool {
    let holds_url = match name {
        // A citation or a search result has a `url` too, which nobody fetches.
        "url" => object.get("type").is_none_or(|kind| kind == "url"),
        "file_data" => text.contains("://"),
        _ => URL_FIELDS.contains(&name),
    };
    holds_url && is_remote(text)
}

fn is_remote(url: &str) -> bool {
    !url.starts_with("data:")
}

fn not_allowed(field: &str, effect: &str, allowance: &str) -> GatewayError {
    GatewayError::Invalid(format!(
        "`{field}` would {effect}. \
         Send the content itself, or add \"{allowance}\" to the model's `allow`"
    ))
}
