//! Removes the tools and options that would make the provider a way out of the sandbox, or would
//! cost a price that is not known.
//!
//! Tools are kept by a list of those that clients run, so a provider's new one is removed by
//! default.

use serde_json::Value;

use super::ClientApi;
use crate::llm::json::{items_of, remove_field, text_of};
use crate::protocol::models::ProviderFeature;
use crate::protocol::text::shorten;

/// The prefixes of the `type` of each of Anthropic's tools that the client runs itself.
const ANTHROPIC_CLIENT_TOOLS: [&str; 6] = [
    "custom",
    "bash_",
    "text_editor_",
    "computer_",
    "memory_",
    "tool_search_tool_",
];
/// The same for OpenAI.
const OPENAI_CLIENT_TOOLS: [&str; 7] = [
    "function",
    "custom",
    "local_shell",
    "apply_patch",
    "computer",
    "namespace",
    "tool_search",
];
/// The fields of a Gemini tool that declare something for the client to run.
const GEMINI_CLIENT_TOOLS: [&str; 4] = [
    "functionDeclarations",
    "function_declarations",
    "computerUse",
    "computer_use",
];

/// Options that switch on a tool at the provider.
const TOOL_OPTIONS: [&str; 6] = [
    "mcp_servers",
    "container",
    "web_search_options",
    "search_parameters",
    "plugins",
    "enable_search",
];
/// Options that let the provider answer with another model, or after the request has ended.
const UNPRICED_OPTIONS: [&str; 4] = ["fallbacks", "models", "route", "background"];
/// Options that choose a tier of service, and those of their values that cost no extra.
const TIER_OPTIONS: [&str; 4] = ["service_tier", "serviceTier", "speed", "inference_geo"];
const STANDARD_TIERS: [&str; 6] = [
    "auto",
    "default",
    "flex",
    "standard",
    "standard_only",
    "global",
];

const NAME_CHARS: usize = 60;

/// What [`remove_disallowed`] did.
#[derive(Default)]
pub struct Removal {
    /// The names of the removed tools and options, sorted.
    pub names: Vec<String>,
    /// Whether a tool that the provider runs was left in, because the model's settings allow it.
    pub kept_provider_tools: bool,
}

/// Removes from a request whatever `allow` does not permit.
pub fn remove_disallowed(api: ClientApi, body: &mut Value, allow: &[ProviderFeature]) -> Removal {
    let mut filter = Filter {
        api,
        allows_tools: allow.contains(&ProviderFeature::Tools),
        allows_premium: allow.contains(&ProviderFeature::Premium),
        removal: Removal::default(),
    };

    filter.filter_tools(body);
    if !filter.removal.names.is_empty() {
        remove_dangling_fields(body, &filter.removal.names);
    }
    if let Some(options) = body.as_object_mut() {
        options.retain(|name, value| filter.keeps_option(name, value));
    }

    let mut removal = filter.removal;
    removal.names.sort();
    removal.names.dedup();
    removal
}

struct Filter {
    api: ClientApi,
    allows_tools: bool,
    allows_premium: bool,
    removal: Removal,
}

impl Filter {
    /// Filters the `tools` of an object, and those in its namespaces and conversation items.
    fn filter_tools(&mut self, object: &mut Value) {
        // Gemini takes one tool in place of a list.
        if let Some(tool @ Value::Object(_)) = object.get_mut("tools") {
            *tool = Value::Array(vec![tool.take()]);
        }
        if let Some(Value::Array(tools)) = object.get_mut("tools") {
            tools.retain_mut(|tool| self.keeps_tool(tool));
        }

        for field in ["tools", "input", "messages", "content"] {
            if let Some(Value::Array(items)) = object.get_mut(field) {
                for item in items {
                    self.filter_tools(item);
                }
            }
        }
    }

    fn keeps_tool(&mut self, tool: &mut Value) -> bool {
        if self.api == ClientApi::Gemini {
            return self.keeps_gemini_tool(tool);
        }

        // A tool with no type is one of the client's own functions.
        let Some(kind) = tool["type"].as_str() else {
            return true;
        };
        let is_one_of = |prefixes: &[&str]| prefixes.iter().any(|prefix| kind.starts_with(prefix));

        if self.api == ClientApi::Anthropic {
            let name = tool["name"].as_str().unwrap_or(kind);
            is_one_of(&ANTHROPIC_CLIENT_TOOLS) || self.keeps_provider_tool(name)
        } else if kind == "shell" {
            let environment = &tool["environment"];
            let is_local = environment.is_null() || environment["type"] == "local";
            is_local || self.keeps_provider_tool(kind)
        } else {
            is_one_of(&OPENAI_CLIENT_TOOLS) || self.keeps_provider_tool(kind)
        }
    }

    /// Filters a Gemini tool, each of whose fields is a tool in itself, and keeps it if any is
    /// left.
    fn keeps_gemini_tool(&mut self, tool: &mut Value) -> bool {
        let Some(fields) = tool.as_object_mut() else {
            return false;
        };

        fields.retain(|kind, _| {
            GEMINI_CLIENT_TOOLS.contains(&kind.as_str()) || self.keeps_provider_tool(kind)
        });
        !fields.is_empty()
    }

    /// Decides on a tool that the provider would run, and records the decision.
    fn keeps_provider_tool(&mut self, name: &str) -> bool {
        if self.allows_tools {
            self.removal.kept_provider_tools = true;
            return true;
        }

        // The name goes into a header and the run's log.
        let printable = name.replace(|c: char| !c.is_ascii_graphic(), "");
        self.removal.names.push(shorten(&printable, NAME_CHARS));
        false
    }

    fn keeps_option(&mut self, name: &str, value: &Value) -> bool {
        if matches!(value, Value::Null | Value::Bool(false)) {
            return true;
        }
        if TOOL_OPTIONS.contains(&name) {
            return self.keeps_provider_tool(name);
        }

        let is_premium = TIER_OPTIONS.contains(&name) && !STANDARD_TIERS.contains(&text_of(value));
        if UNPRICED_OPTIONS.contains(&name) || (is_premium && !self.allows_premium) {
            self.removal.names.push(name.to_owned());
            return false;
        }

        true
    }
}

/// Removes an empty list of tools, and a choice of a tool that is gone. Providers refuse both.
fn remove_dangling_fields(body: &mut Value, removed_tools: &[String]) {
    let has_no_tools = items_of(&body["tools"]).is_empty();
    let choice = &body["tool_choice"];
    let chooses_removed_tool = removed_tools
        .iter()
        .any(|tool| choice["name"] == *tool || choice["type"] == *tool);

    if has_no_tools || chooses_removed_tool {
        remove_field(body, "tool_choice");
    }
    if has_no_tools {
        remove_field(body, "tools");
    }
}
