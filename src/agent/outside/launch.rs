//! How an outside agent is started. It gets its request on stdin, so that no text of a user's is ever an argument.

use std::collections::BTreeMap;

use crate::config::OutsideAgent;
use crate::mirror::{Overrides, known_agent};
use crate::protocol::ids::RunId;
use crate::sandbox::Job;
use crate::toolchain::DOOR;

const PROMPT_FILE: &str = "/tmp/prompt.md";

/// For a known agent that is named with no arguments. It is in our sandbox already, and could not make one of its own there.
fn usual_arguments(program: &str) -> &'static str {
    match known_agent(program) {
        Some("codex") => {
            "-c analytics.enabled=false -c feedback.enabled=false -c check_for_update_on_startup=false -c features.plugins=false \
             exec --json --skip-git-repo-check --sandbox danger-full-access --model {model} -"
        }
        Some("claude") => {
            "-p --output-format stream-json --verbose --include-partial-messages --permission-mode bypassPermissions --model {model}"
        }
        Some("gemini") => "--output-format stream-json --approval-mode yolo --model {model}",
        _ => "",
    }
}

const QUIET: [(&str, &str); 4] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DISABLE_AUTOUPDATER", "1"),
    ("IS_SANDBOX", "1"),
    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
];
const GEMINI_SETTINGS: &str = r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}"#;

/// The job, and the files that it needs.
pub fn plan(
    agent: &OutsideAgent,
    run: &RunId,
    token: &str,
    model: &str,
    prompt: String,
) -> (Job, Vec<(&'static str, String)>) {
    let base = format!("{DOOR}/llm/{run}");
    let overrides = Overrides { base: &base, token };
    let (program, given) = agent.command.split_at(1);
    let usual = usual_arguments(&program[0])
        .split_whitespace()
        .filter(|_| given.is_empty());
    let arguments = given
        .iter()
        .map(String::as_str)
        .chain(usual)
        .map(|argument| argument.replace("{model}", model));
    let argv = program
        .iter()
        .cloned()
        .chain(overrides.arguments(&program[0]))
        .chain(arguments)
        .collect();

    let own = [
        ("APPKILN_URL", DOOR),
        ("APPKILN_RUN", run.as_str()),
        ("APPKILN_MODEL", model),
        ("APPKILN_PROMPT_FILE", PROMPT_FILE),
    ];

    let mut env: BTreeMap<_, _> = QUIET
        .into_iter()
        .chain(own)
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    env.extend(
        overrides
            .variables()
            .map(|(name, value)| (name.to_owned(), value))
            .into_iter()
            .chain(agent.env.clone()),
    );
    (
        Job {
            argv,
            env,
            input: PROMPT_FILE,
        },
        vec![
            (PROMPT_FILE, prompt),
            ("/tmp/.gemini/settings.json", GEMINI_SETTINGS.to_owned()),
        ],
    )
}
