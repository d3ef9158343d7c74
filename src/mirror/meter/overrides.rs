//! The variables and arguments that point an agent at the meter, on a laptop or in the sandbox.

use std::path::Path;

use serde_json::json;

use crate::protocol::text::to_json;

/// The prefixes of variables that would let an agent reach a provider by another route, or on
/// somebody's own account.
const BYPASS_PREFIXES: [&str; 16] = [
    "ANTHROPIC_",
    "OPENAI_",
    "AZURE_OPENAI_",
    "GEMINI_API_",
    "GOOGLE_API_KEY",
    "GOOGLE_GENAI_",
    "GOOGLE_GENERATIVE_AI_",
    "GOOGLE_VERTEX_",
    "CODEX_API_KEY",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_OAUTH_",
    "AWS_BEARER_TOKEN_BEDROCK",
    "OPENROUTER_",
    "XAI_",
    "GROQ_",
    "DEEPSEEK_",
];

/// The address and key that an agent uses in place of a provider's.
pub struct MeterOverrides<'a> {
    /// The run's base URL at the meter.
    pub base: &'a str,
    /// The run's key for the meter.
    pub token: &'a str,
}

impl MeterOverrides<'_> {
    /// Returns the environment variables to set. They work for the known agents, and for any
    /// program that uses a provider's SDK.
    pub fn variables(&self) -> [(&'static str, String); 8] {
        let Self { base, token } = *self;
        let opencode_config = json!({"provider": {
            "anthropic": {"options": {"baseURL": format!("{base}/v1"), "apiKey": token}},
            "openai": {"options": {"baseURL": format!("{base}/v1"), "apiKey": token}},
            "google": {"options": {"baseURL": format!("{base}/v1beta"), "apiKey": token}},
        }});

        [
            ("ANTHROPIC_BASE_URL", base.to_owned()),
            ("ANTHROPIC_AUTH_TOKEN", token.to_owned()),
            ("OPENAI_BASE_URL", format!("{base}/v1")),
            ("OPENAI_API_KEY", token.to_owned()),
            ("GOOGLE_GEMINI_BASE_URL", base.to_owned()),
            ("GEMINI_API_KEY", token.to_owned()),
            ("APPKILN_LLM_URL", base.to_owned()),
            ("OPENCODE_CONFIG_CONTENT", opencode_config.to_string()),
        ]
    }

    /// Returns the arguments to insert right after `program`. Only Codex needs any, because it
    /// takes its provider from its settings and not from the environment.
    pub fn arguments(&self, program: &str) -> Vec<String> {
        if known_agent(program) != Some("codex") {
            return Vec::new();
        }

        let url = to_json(&format!("{}/v1", self.base));
        let provider = format!(
            r#"name="appkiln",base_url={url},env_key="OPENAI_API_KEY",wire_api="responses""#
        );
        vec![
            "-c".to_owned(),
            "model_provider=appkiln".to_owned(),
            "-c".to_owned(),
            format!("model_providers.appkiln={{{provider}}}"),
        ]
    }
}

/// Returns whether an environment variable must be hidden from a command that has a budget.
///
/// A variable that only chooses a model is harmless. The user's own token is not, because with it
/// the command could give itself a new budget.
pub fn bypasses_meter(variable: &str) -> bool {
    if matches!(variable, "APPKILN_TOKEN" | "MISTRAL_API_KEY") {
        return true;
    }

    let is_provider_setting = BYPASS_PREFIXES
        .iter()
        .any(|prefix| variable.starts_with(prefix));
    is_provider_setting && !variable.ends_with("_MODEL")
}

/// Returns which agent a program is, judging by its file name.
pub fn known_agent(program: &str) -> Option<&'static str> {
    let name = Path::new(program).file_stem()?;
    ["claude", "codex", "gemini"]
        .into_iter()
        .find(|agent| name == *agent)
}
