//! Points the agents that we know at the meter, on a laptop and in the sandbox alike.

use crate::protocol::text::to_json;

/// What would let an agent reach a provider some other way, or on somebody's own account.
const BYPASSES: [&str; 16] = [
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

/// `base` is the run's base URL at the meter, and `token` its key there.
pub struct Overrides<'a> {
    pub base: &'a str,
    pub token: &'a str,
}

/// A variable that only chooses a model stays. So that the command cannot give itself a new budget, the user's own token goes.
pub fn is_bypass(variable: &str) -> bool {
    variable == "APPKILN_TOKEN"
        || variable == "MISTRAL_API_KEY"
        || BYPASSES.iter().any(|start| variable.starts_with(start)) && !variable.ends_with("_MODEL")
}

impl Overrides<'_> {
    /// They also serve any program that uses a provider's SDK.
    pub fn variables(&self) -> [(&'static str, String); 8] {
        let Self { base, token } = *self;
        let opencode = serde_json::json!({"provider": {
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
            ("OPENCODE_CONFIG_CONTENT", opencode.to_string()),
        ]
    }

    /// What goes right after the program. Codex takes its provider from its settings alone.
    pub fn arguments(&self, program: &str) -> Vec<String> {
        let provider = format!(
            "{{name=\"appkiln\",base_url={},env_key=\"OPENAI_API_KEY\",wire_api=\"responses\"}}",
            to_json(&format!("{}/v1", self.base))
        );
        let codex = [
            "-c",
            "model_provider=appkiln",
            "-c",
            &format!("model_providers.appkiln={provider}"),
        ]
        .map(str::to_owned);
        if known(program) == Some("codex") {
            codex.into()
        } else {
            Vec::new()
        }
    }
}

/// Which agent a program is, by its file's name.
pub fn known(program: &str) -> Option<&'static str> {
    let name = std::path::Path::new(program).file_stem()?;
    ["claude", "codex", "gemini"]
        .into_iter()
        .find(|known| name == *known)
}
