//! Prepares an external agent's request for its provider.
//!
//! The request is not translated, so that the agent keeps its provider's features and errors. It is
//! changed only where the sandbox or the budget needs that.

mod error;
mod inputs;
mod output_limit;
mod route;
mod tools;

use std::ops::RangeInclusive;

use serde_json::Value;

use super::json::{items_of, remove_field, text_of};
use super::message::TOOLS_OVERHEAD_TOKENS;
use crate::protocol::models::ModelSettings;

pub use self::error::GatewayError;
pub use self::route::{ClientApi, Route};

/// The most tokens that one image takes. Providers scale an image down, whatever its bytes.
const MAX_IMAGE_TOKENS: i64 = 8000;
/// What is set aside for content that the provider adds, unless `context_tokens` is set. A million
/// tokens would take a run's whole default budget.
const MAX_FETCHED_TOKENS: u32 = 200_000;
const TYPICAL_IMAGE_TOKENS: i64 = 1600;
const TYPICAL_BYTES_PER_TOKEN: i64 = 4;

/// An external agent's request, in its provider's own format.
pub struct ExternalRequest {
    pub route: Route,
    /// Always a JSON object.
    body: Value,
    /// Whether we asked for the chunk that holds only usage, which the client does not expect.
    pub hides_usage_chunk: bool,
}

/// What was taken out of a request, and what it may cost.
pub struct RequestSummary {
    /// The names of the tools and options that were removed.
    pub removed: Vec<String>,
    /// An upper bound on the prompt's tokens.
    pub max_input_tokens: i64,
    /// An estimate of the prompt's tokens.
    pub likely_input_tokens: i64,
    /// Whether it asks for the longer cache, whose writes cost more.
    pub uses_hour_cache: bool,
    /// The output limits that would do, from the lowest that is valid to the one it asks for.
    pub output_tokens: RangeInclusive<i64>,
    /// How many replies it asks for, each of up to the output limit.
    pub replies: i64,
}

impl ExternalRequest {
    /// Parses the body of a request to a route.
    pub fn parse(route: Route, body: &[u8]) -> Result<Self, GatewayError> {
        let body: Value = serde_json::from_slice(body).map_err(|error| {
            GatewayError::Invalid(format!("the body is not valid JSON: {error}"))
        })?;
        if !body.is_object() {
            return Err(GatewayError::Invalid(
                "the body is not a JSON object".into(),
            ));
        }

        Ok(Self {
            route,
            body,
            hides_usage_chunk: false,
        })
    }

    /// Returns the name of the model that it asks for.
    pub fn model(&self) -> &str {
        match &self.route.model {
            Some(model) => model,
            None => text_of(&self.body["model"]),
        }
    }

    /// Returns the body as it would be sent now.
    pub fn body(&self) -> &Value {
        &self.body
    }

    /// Makes the request fit to be sent to a model, or refuses it if it cannot be.
    pub fn prepare(&mut self, settings: &ModelSettings) -> Result<RequestSummary, GatewayError> {
        let api = self.route.api;
        let removal = tools::remove_disallowed(api, &mut self.body, &settings.allow);
        let inputs = inputs::scan(&self.body, &settings.allow)?;
        let output = output_limit::read(api, &mut self.body, settings)?;
        self.set_model(settings);
        self.request_usage_chunk();

        // No token is shorter than a byte.
        let text_bytes = (self.body.to_string().len() - inputs.image_bytes) as i64;
        let mut max_input_tokens = text_bytes + inputs.images * MAX_IMAGE_TOKENS;
        if !items_of(&self.body["tools"]).is_empty() {
            max_input_tokens += TOOLS_OVERHEAD_TOKENS as i64;
        }
        // What the provider fetches, has stored or finds with its own tools can fill the context.
        if inputs.has_remote_content || removal.kept_provider_tools {
            let usual = settings.context_tokens().min(MAX_FETCHED_TOKENS);
            max_input_tokens += i64::from(settings.context_tokens.unwrap_or(usual));
        }

        Ok(RequestSummary {
            removed: removal.names,
            max_input_tokens,
            likely_input_tokens: text_bytes / TYPICAL_BYTES_PER_TOKEN
                + inputs.images * TYPICAL_IMAGE_TOKENS,
            uses_hour_cache: inputs.uses_hour_cache,
            output_tokens: output.tokens,
            replies: output.replies,
        })
    }

    /// Sets the most tokens that a reply may have.
    pub fn limit_output(&mut self, tokens: i64, settings: &ModelSettings) {
        output_limit::write(self.route.api, &mut self.body, tokens, settings);
    }

    /// Makes sure that the model which answers is the one that is paid for.
    fn set_model(&mut self, settings: &ModelSettings) {
        if self.route.api == ClientApi::Gemini {
            // The path names it.
            remove_field(&mut self.body, "model");
        } else {
            self.body["model"] = settings.name.as_str().into();
        }
    }

    /// Asks a streamed chat completion for its usage, which it does not report by default.
    fn request_usage_chunk(&mut self) {
        let is_streamed = !matches!(self.body["stream"], Value::Null | Value::Bool(false));
        if self.route.api != ClientApi::OpenaiChat || !is_streamed {
            return;
        }

        let options = &mut self.body["stream_options"];
        if !options.is_object() {
            *options = Value::Null;
        }
        self.hides_usage_chunk = options["include_usage"] != true;
        options["include_usage"] = true.into();
    }
}
