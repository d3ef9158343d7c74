//! Composes the system instructions from the Markdown in `prompts/` and the project's own rules.

use std::fmt::Write;

use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::tools::{self, ToolSetup};
use crate::config::Limit;
use crate::protocol::models::Edits;
use crate::protocol::text::clip;
use crate::toolchain::{Framework, Template};

/// The file in which a project's owner gives instructions to agents.
pub(super) const AGENTS_FILE: &str = "AGENTS.md";
const MAX_AGENTS_BYTES: usize = 16 * 1024;

/// Expands to the text of a file in `prompts/`.
macro_rules! prompt_file {
    ($name:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/prompts/",
            $name,
            ".md"
        ))
    };
}

pub(super) use prompt_file;

/// Returns the instructions for a request of at most `input_bytes`.
///
/// Nothing in them depends on the message, so a provider can cache them across a project's runs.
pub(super) async fn compose(
    conversation: &Conversation<'_>,
    setup: &ToolSetup<'_>,
    edits: Edits,
    input_bytes: usize,
) -> Result<String, RunError> {
    let limits = &setup.config.limits;
    let mut text = sections(conversation, setup.is_small_model, edits)
        .join("\n")
        .replace("{more_tags}\n", &tools::tag_instructions(setup))
        .replace("{per_turn}", &describe_limit(limits.tool_calls_per_turn))
        .replace("{per_run}", &describe_limit(limits.tool_calls_per_run));

    if let Some(rules) = read_agents_file(conversation).await? {
        let rules = clip(rules.trim(), (input_bytes / 6).min(MAX_AGENTS_BYTES));
        let _ = write!(
            text,
            "\n# The owner's instructions, from {AGENTS_FILE}\n\nWhere they differ from the \
             advice on design and code, they win.\n\n{rules}\n"
        );
    }

    let locked = &conversation.draft.project.locked;
    if !locked.is_empty() {
        let paths: String = locked.iter().map(|path| format!("- {path}\n")).collect();
        let paths = clip(&paths, input_bytes / 16);
        let _ = write!(
            text,
            "\n# Locked files\n\nYou can read these, but not change or delete them. If the \
             request needs that, say so.\n\n{paths}"
        );
    }

    Ok(text)
}

/// Returns the section that describes a template's stack.
pub fn stack(template: &Template) -> &'static str {
    match template.framework {
        _ if template.imported => prompt_file!("imported"),
        Framework::Plain => prompt_file!("vanilla"),
        Framework::Vite | Framework::Script => prompt_file!("vite-react"),
        Framework::Next => prompt_file!("nextjs"),
    }
}

/// Returns what a small model is told in place of [`stack`].
fn short_stack(template: &Template) -> &'static str {
    match template.framework {
        _ if template.imported => prompt_file!("imported"),
        Framework::Plain => prompt_file!("small-vanilla"),
        Framework::Vite | Framework::Script => prompt_file!("small-vite-react"),
        Framework::Next => prompt_file!("small-nextjs"),
    }
}

fn sections(
    conversation: &Conversation<'_>,
    is_small_model: bool,
    edits: Edits,
) -> Vec<&'static str> {
    let template = conversation.draft.template;

    if is_small_model {
        return match edits {
            Edits::Tools => vec![prompt_file!("small-tools"), short_stack(template)],
            Edits::Tags if conversation.is_new_project() => {
                vec![prompt_file!("small"), short_stack(template)]
            }
            Edits::Tags => vec![prompt_file!("small"), prompt_file!("small-changes")],
        };
    }

    let how_to_act = match edits {
        Edits::Tools => prompt_file!("tools"),
        Edits::Tags => prompt_file!("tags"),
    };
    vec![
        prompt_file!("role"),
        stack(template),
        how_to_act,
        prompt_file!("commands"),
    ]
}

fn describe_limit(limit: Limit) -> String {
    match limit.get() {
        Some(count) => count.to_string(),
        None => "any number".to_owned(),
    }
}

/// Reads [`AGENTS_FILE`] as it was when the run started, without any secrets in it.
async fn read_agents_file(conversation: &Conversation<'_>) -> Result<Option<String>, RunError> {
    let files = conversation.context.files;
    let start = files.tree(&conversation.draft.start).await?;
    let start = files.without_secrets(&start).await?;
    let Some(bytes) = files.read(&start, AGENTS_FILE).await? else {
        return Ok(None);
    };

    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(text.replace("\r\n", "\n")))
}
