//! Another agent's request, on its way through the meter. It is changed only where the sandbox or the budget needs that.

mod guard;
mod limit;
mod refusal;

use serde_json::{Value, json};

use super::text_of;
use crate::protocol::models::{Api, ModelSettings};

pub use self::refusal::Refusal;

/// What a path under a run's base URL asks for.
#[derive(Clone)]
pub struct Route {
    pub api: Api,
    /// The provider's path, or for Gemini the model's method.
    action: &'static str,
    /// Gemini's is in the path.
    model: Option<String>,
}

pub struct Foreign {
    pub route: Route,
    body: Value,
    /// The client did not ask for the chunk that holds only usage.
    pub hides_usage: bool,
}

/// What a request was found to be, once it is fit to be sent.
pub struct Vetted {
    /// The tools and options that were taken out.
    pub removed: Vec<String>,
    /// No more tokens than this can be in its prompt; and roughly so many are.
    pub most_input: i64,
    pub likely_input: i64,
    pub hour_cache: bool,
    /// From the least that the request can do with, to what it asks for.
    pub output: std::ops::RangeInclusive<i64>,
    /// How many replies it asks for, each of up to the limit.
    pub replies: i64,
}

impl Route {
    pub fn of(path: &str) -> Option<Self> {
        let plain = |api, action| {
            Some(Self {
                api,
                action,
                model: None,
            })
        };
        match path {
            "v1/messages" => plain(Api::Anthropic, "v1/messages"),
            "v1/messages/count_tokens" => plain(Api::Anthropic, "v1/messages/count_tokens"),
            "v1/chat/completions" => plain(Api::OpenaiChat, "chat/completions"),
            "v1/responses" => plain(Api::OpenaiResponses, "responses"),
            _ => {
                let (model, method) = path
                    .strip_prefix("v1beta/models/")
                    .or(path.strip_prefix("v1/models/"))?
                    .rsplit_once(':')?;
                let action = ["generateContent", "streamGenerateContent", "countTokens"]
                    .into_iter()
                    .find(|known| *known == method)?;
                Some(Self {
                    api: Api::Gemini,
                    action,
                    model: Some(model.to_owned()),
                })
            }
        }
    }

    /// Counting tokens costs nothing.
    pub fn is_free(&self) -> bool {
        self.action.contains("count")
    }
}

impl Foreign {
    pub fn parse(route: Route, body: &[u8]) -> Result<Self, Refusal> {
        let body = serde_json::from_slice::<Value>(body)
            .map_err(|error| Refusal::Invalid(format!("the body is not valid JSON: {error}")))?;
        let body = Some(body)
            .filter(Value::is_object)
            .ok_or_else(|| Refusal::Invalid("the body is not a JSON object".into()))?;
        Ok(Self {
            route,
            body,
            hides_usage: false,
        })
    }

    pub fn model(&self) -> &str {
        self.route
            .model
            .as_deref()
            .unwrap_or(text_of(&self.body["model"]))
    }

    /// As Gemini does, unless it is asked for server-sent events.
    pub fn streams_a_list(&self) -> bool {
        self.route.action == "streamGenerateContent"
    }

    /// Gives the whole request as JSON.
    pub fn text(&self) -> String {
        self.body.to_string()
    }

    pub fn vet(&mut self, settings: &ModelSettings) -> Result<Vetted, Refusal> {
        let api = self.route.api;
        let removed = guard::remove(api, &mut self.body, &settings.allow);
        let inputs = guard::inputs(&self.body, &settings.allow)?;
        let (output, replies) = limit::read(api, &mut self.body, settings)?;

        if api == Api::Gemini {
            // The path names the model that is paid for.
            self.body
                .as_object_mut()
                .map(|body| body.shift_remove("model"));
        } else {
            self.body["model"] = settings.name.as_str().into();
        }

        if api == Api::OpenaiChat
            && !matches!(self.body["stream"], Value::Null | Value::Bool(false))
        {
            self.hides_usage = self.body["stream_options"]["include_usage"] != true;
            let mut options = self.body["stream_options"]
                .as_object()
                .cloned()
                .unwrap_or_default();
            options.insert("include_usage".into(), json!(true));
            self.body["stream_options"] = options.into();
        }

        // No token is shorter than a byte. Providers add instructions of their own to a request with tools.
        let text = (self.body.to_string().len() - inputs.image_bytes) as i64;
        let preamble = if self.body["tools"]
            .as_array()
            .is_some_and(|tools| !tools.is_empty())
        {
            limit::TOOL_PREAMBLE
        } else {
            0
        };

        // What the provider fetches, has stored or finds with its tools can fill the context.
        let unseen = if inputs.unseen || removed.allowed {
            settings.context_tokens().into()
        } else {
            0
        };

        Ok(Vetted {
            removed: removed.names,
            most_input: text + preamble + inputs.images * limit::IMAGE_TOKENS + unseen,
            likely_input: text / 4 + inputs.images * limit::IMAGE_TOKENS / 5,
            hour_cache: inputs.hour_cache,
            output,
            replies,
        })
    }

    pub fn limit_output(&mut self, tokens: i64, settings: &ModelSettings) {
        limit::write(self.route.api, &mut self.body, tokens, settings);
    }

    /// Under the model's base URL, and the body to send there.
    pub(super) fn upstream(&self, settings: &ModelSettings) -> (String, &Value) {
        let path = if self.route.api == Api::Gemini {
            super::gemini::path(settings, self.route.action)
        } else {
            self.route.action.to_owned()
        };
        (path, &self.body)
    }
}
