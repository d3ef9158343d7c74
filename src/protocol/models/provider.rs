//! The providers whose ways the server knows.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

const OLLAMA_PORT: u16 = 11434;
const AZURE_DOMAINS: [&str; 3] = [
    ".openai.azure.com",
    ".services.ai.azure.com",
    ".cognitiveservices.azure.com",
];

/// Who serves a model. Providers that share a wire format still differ in their addresses, their
/// authentication, their options and their prices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderId {
    Anthropic,
    Openai,
    Gemini,
    Openrouter,
    Deepseek,
    Azure,
    Bedrock,
    Vertex,
    Ollama,
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    Vllm,
}

/// What must be said about a cloud provider before its address is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Region,
    Resource,
}

impl ProviderId {
    /// Recognises a provider by its address.
    pub fn at(url: &Url) -> Option<Self> {
        let host = url.host_str()?;
        let is_google = host.ends_with(".googleapis.com");
        let is_aws = host.ends_with(".amazonaws.com") || host.ends_with(".api.aws");

        let provider = match host {
            "api.anthropic.com" => Self::Anthropic,
            "generativelanguage.googleapis.com" => Self::Gemini,
            "api.deepseek.com" => Self::Deepseek,
            _ if host == "openrouter.ai" || host.ends_with(".openrouter.ai") => Self::Openrouter,
            _ if host.ends_with(".openai.com") => Self::Openai,
            _ if AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain)) => Self::Azure,
            _ if is_aws && host.contains("bedrock-") => Self::Bedrock,
            _ if is_google && host.contains("aiplatform") => Self::Vertex,
            _ if url.port() == Some(OLLAMA_PORT) => Self::Ollama,
            _ => return None,
        };
        Some(provider)
    }

    /// Returns whether it is a program that its users run themselves.
    pub fn is_self_hosted(self) -> bool {
        matches!(self, Self::Ollama | Self::LlamaCpp | Self::Vllm)
    }
}
