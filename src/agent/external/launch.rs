//! Builds an outside agent's command line, environment and files.
//!
//! It gets its prompt on stdin, so that no user's text is ever an argument.

use std::collections::BTreeMap;

use crate::config::OutsideAgent;
use crate::mirror::{MeterOverrides, known_agent};
use crate::protocol::ids::RunId;
use crate::sandbox::AgentCommand;
use crate::toolchain::RUN_ROUTES_URL;

const PROMPT_FILE: &str = "/tmp/prompt.md";

/// Variables that keep the known agents from reporting, updating or asking for confirmation.
const UNATTENDED_ENV: [(&str, &str); 4] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DISABLE_AUTOUPDATER", "1"),
    ("IS_SANDBOX", "1"),
    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
];

const GEMINI_SETTINGS: &str = concat!(
    r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}, "#,
    r#""privacy": {"usageStatisticsEnabled": false}}"#,
);

/// Returns the job that runs `agent`, with its model calls pointed at the run's meter.
pub fn job(agent: &OutsideAgent, run: &RunId, token: &str, model: &str) -> AgentCommand {
    let base = format!("{RUN_ROUTES_URL}/llm/{run}");
    let overrides = MeterOverrides { base: &base, token };

    let program = &agent.command[0];
    let mut arguments: Vec<_> = agent.command[1..].iter().map(String::as_str).collect();
    if arguments.is_empty() {
        arguments.extend(default_arguments(program).split_whitespace());
    }

    let mut argv = vec![program.clone()];
    argv.extend(overrides.arguments(program));
    argv.extend(
        arguments
            .iter()
            .map(|argument| argument.replace("{model}", model)),
    );

    let run_env = [
        ("APPKILN_URL", RUN_ROUTES_URL),
        ("APPKILN_RUN", run.as_str()),
        ("APPKILN_MODEL", model),
        ("APPKILN_PROMPT_FILE", PROMPT_FILE),
    ];
    let mut env = BTreeMap::new();
    for (name, value) in UNATTENDED_ENV.into_iter().chain(run_env) {
        env.insert(name.to_owned(), value.to_owned());
    }
    for (name, value) in overrides.variables() {
        env.insert(name.to_owned(), value);
    }
    env.extend(agent.env.clone());

    AgentCommand {
        argv,
        env,
        input: PROMPT_FILE,
    }
}

/// Returns the files that the job needs in its sandbox, as paths and contents.
pub fn files(prompt: String) -> Vec<(&'static str, String)> {
    vec![
        (PROMPT_FILE, prompt),
        ("/tmp/.gemini/settings.json", GEMINI_SETTINGS.to_owned()),
    ]
}

/// Returns the arguments for a known agent that the settings name without any.
///
/// They turn its own sandbox off: it is in ours already, and could not make another there.
fn default_arguments(program: &str) -> &'static str {
    match known_agent(program) {
        Some("codex") => {
            "-c analytics.enabled=false -c feedback.enabled=false -c \
             check_for_update_on_startup=false -c features.plugins=false exec --json \
             --skip-git-repo-check --sandbox danger-full-access --model {model} -"
        }
        Some("claude") => {
            "-p --output-format stream-json --verbose --include-partial-messages --permission-mode \
             bypassPermissions --model {model}"
        }
        Some("gemini") => "--output-format stream-json --approval-mode yolo --model {model}",
        _ => "",
    }
}
