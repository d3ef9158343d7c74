//! The providers that a user can name in place of a URL, and their addresses.

use url::Url;

use super::{anthropic, codec, gemini, openai_chat};
use crate::protocol::models::{Api, Location, ModelSettings, ProviderId};
use crate::protocol::text::wire_name;

/// A well-known provider, with the settings that its models get by default.
pub struct Provider {
    pub id: ProviderId,
    /// Its API, for a model whose name does not call for another.
    api: Api,
    /// For a cloud, `{}` stands for the location.
    pub base_url: &'static str,
    /// What a cloud's address depends on.
    pub location: Option<Location>,
    /// The model to use if none is named. Without one, the provider is asked what it has.
    pub default_model: Option<&'static str>,
}

/// Where in a cloud a model runs.
#[derive(Default)]
pub struct Place<'a> {
    /// The region, or Azure's resource.
    pub location: &'a str,
    /// The project, on Vertex AI.
    pub project: &'a str,
}

/// Every well-known provider, in the order in which they are offered.
pub const PROVIDERS: &[Provider] = &[
    Provider::new(ProviderId::Anthropic, Api::Anthropic, anthropic::BASE_URL)
        .with_default_model("claude-sonnet-5-6"),
    Provider::new(
        ProviderId::Openai,
        Api::OpenaiResponses,
        openai_chat::BASE_URL,
    )
    .with_default_model("gpt-6.2-sol"),
    Provider::new(ProviderId::Gemini, Api::Gemini, gemini::BASE_URL)
        .with_default_model("gemini-3.8-flash"),
    Provider::new(
        ProviderId::Openrouter,
        Api::OpenaiChat,
        "https://openrouter.ai/api/v1",
    )
    .with_default_model("anthropic/claude-sonnet-5.6"),
    Provider::new(
        ProviderId::Deepseek,
        Api::OpenaiChat,
        "https://api.deepseek.com",
    )
    .with_default_model("deepseek-flash"),
    Provider::new(
        ProviderId::Azure,
        Api::OpenaiResponses,
        "https://{}.openai.azure.com/openai/v1",
    )
    .with_location(Location::Resource),
    Provider::new(
        ProviderId::Bedrock,
        Api::OpenaiChat,
        "https://bedrock-runtime.{}.amazonaws.com/openai/v1",
    )
    .with_location(Location::Region),
    Provider::new(
        ProviderId::Vertex,
        Api::Gemini,
        "https://{}-aiplatform.googleapis.com",
    )
    .with_location(Location::Region)
    .with_default_model("gemini-3.8-flash"),
    Provider::new(
        ProviderId::Ollama,
        Api::OpenaiChat,
        "http://127.0.0.1:11434/v1",
    ),
    Provider::new(
        ProviderId::LlamaCpp,
        Api::OpenaiChat,
        "http://127.0.0.1:8080/v1",
    ),
    Provider::new(
        ProviderId::Vllm,
        Api::OpenaiChat,
        "http://127.0.0.1:8000/v1",
    ),
];

impl Provider {
    /// Finds a well-known provider by its name, in any case.
    pub fn find(name: &str) -> Option<&'static Self> {
        PROVIDERS
            .iter()
            .find(|provider| provider.name().eq_ignore_ascii_case(name))
    }

    /// Finds a well-known provider by an address of its.
    pub fn at(url: &Url) -> Option<&'static Self> {
        let id = ProviderId::at(url)?;
        PROVIDERS.iter().find(|provider| provider.id == id)
    }

    /// Returns the base URL that a model is called at: its own, or else the default of its API.
    pub fn base_url_of(settings: &ModelSettings) -> &str {
        match &settings.base_url {
            Some(url) => url.as_str(),
            None => codec(settings.api).default_base_url(),
        }
    }

    pub fn name(&self) -> String {
        wire_name(self.id)
    }

    pub fn needs_key(&self) -> bool {
        !self.id.is_self_hosted()
    }

    /// Returns the API for one of its models. A cloud serves each in its maker's format.
    pub fn api_for(&self, model: &str) -> Api {
        let model = model.to_lowercase();

        if self.location.is_some() && model.contains("claude") {
            Api::Anthropic
        } else if self.id == ProviderId::Bedrock
            && model.contains("openai.gpt")
            && !model.contains("gpt-oss")
        {
            Api::OpenaiResponses
        } else {
            self.api
        }
    }

    /// Returns its base URL for a model that is called in `api`.
    pub fn address(&self, api: Api, place: &Place<'_>) -> String {
        let Place { location, project } = place;

        match (self.id, api) {
            (ProviderId::Azure, Api::Anthropic) => {
                format!("https://{location}.services.ai.azure.com/anthropic")
            }
            (ProviderId::Bedrock, Api::Anthropic) => {
                format!("https://bedrock-runtime.{location}.amazonaws.com/anthropic")
            }
            (ProviderId::Vertex, _) => {
                let origin = match *location {
                    "global" => "https://aiplatform.googleapis.com".to_owned(),
                    "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
                    _ => self.base_url.replace("{}", location),
                };
                format!("{origin}/v1/projects/{project}/locations/{location}")
            }
            _ => self.base_url.replace("{}", location),
        }
    }

    const fn new(id: ProviderId, api: Api, base_url: &'static str) -> Self {
        Self {
            id,
            api,
            base_url,
            location: None,
            default_model: None,
        }
    }

    const fn with_location(self, location: Location) -> Self {
        Self {
            location: Some(location),
            ..self
        }
    }

    const fn with_default_model(self, name: &'static str) -> Self {
        Self {
            default_model: Some(name),
            ..self
        }
    }
}
