//! The providers' routes that an external agent may call under a run's base URL.

use crate::llm::providers::gemini;
use crate::protocol::models::{Api, ModelSettings};

const GEMINI_METHODS: [&str; 3] = ["generateContent", "streamGenerateContent", "countTokens"];

/// A wire format that external agents may speak.
///
/// It is kept apart from [`Api`], so that a format can be added for the built-in agent without
/// opening it to external ones, whose requests must be checked field by field.
#[derive(Clone, Copy, PartialEq)]
pub enum ClientApi {
    Anthropic,
    Gemini,
    OpenaiChat,
    OpenaiResponses,
}

impl From<ClientApi> for Api {
    fn from(api: ClientApi) -> Self {
        match api {
            ClientApi::Anthropic => Self::Anthropic,
            ClientApi::Gemini => Self::Gemini,
            ClientApi::OpenaiChat => Self::OpenaiChat,
            ClientApi::OpenaiResponses => Self::OpenaiResponses,
        }
    }
}

/// What a path under a run's base URL asks for.
#[derive(Clone)]
pub struct Route {
    pub api: ClientApi,
    /// The path under the provider's base URL, or for Gemini the name of the model's method.
    action: &'static str,
    /// The model, where the path names it, as Gemini's does.
    pub(super) model: Option<String>,
}

impl Route {
    /// Parses the part of a path that follows a run's base URL.
    pub fn parse(path: &str) -> Option<Self> {
        let (api, action) = match path {
            "v1/messages" => (ClientApi::Anthropic, "v1/messages"),
            "v1/messages/count_tokens" => (ClientApi::Anthropic, "v1/messages/count_tokens"),
            "v1/chat/completions" => (ClientApi::OpenaiChat, "chat/completions"),
            "v1/responses" => (ClientApi::OpenaiResponses, "responses"),
            _ => return Self::parse_gemini(path),
        };

        Some(Self {
            api,
            action,
            model: None,
        })
    }

    /// Parses a path such as `v1beta/models/<model>:<method>`.
    fn parse_gemini(path: &str) -> Option<Self> {
        let call = path
            .strip_prefix("v1beta/models/")
            .or(path.strip_prefix("v1/models/"))?;
        let (model, method) = call.rsplit_once(':')?;

        Some(Self {
            api: ClientApi::Gemini,
            action: GEMINI_METHODS.into_iter().find(|known| *known == method)?,
            model: Some(model.to_owned()),
        })
    }

    /// Returns whether the route only counts tokens, which costs nothing.
    pub fn is_free(&self) -> bool {
        self.action.contains("count")
    }

    /// Returns whether the route streams one JSON array unless it is asked for server-sent events.
    pub fn streams_json_array(&self) -> bool {
        self.action == "streamGenerateContent"
    }

    /// Returns the path to call under a model's base URL.
    pub(in crate::llm) fn upstream_path(&self, settings: &ModelSettings) -> String {
        match self.api {
            ClientApi::Gemini => gemini::method_path(settings, self.action),
            _ => self.action.to_owned(),
        }
    }
}
