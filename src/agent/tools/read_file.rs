//! The tool that shows the model a file.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, PATH_DESCRIPTION, TagAttributes, TagForm, TagSyntax, Tool, ToolResult,
    ToolSetup,
};
use crate::agent::conversation::Conversation;
use crate::agent::text::chunks;
use crate::agent::{RunError, attached};
use crate::files::Exposure;
use crate::protocol::projects::ProjectPath;
use crate::protocol::text::to_sentence;

/// A call to read a text file, or as much of it as the model can take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadFile {
    #[schemars(description = PATH_DESCRIPTION)]
    pub path: String,
    #[schemars(description = "The line to start at, for a long file")]
    pub line: Option<usize>,
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const EVENT_NAME: &'static str = "read";
    const TAG: TagForm = TagForm {
        name: "read",
        syntax: TagSyntax::Attributes(from_tag),
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Files;

    type Arguments = Self;

    fn description(_: &ToolSetup<'_>) -> Option<&'static str> {
        Some("Read a text file of the project.")
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Read(arguments)
    }

    fn summary(&self) -> String {
        format!("Reading {}", self.path)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        _: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let draft = &conversation.draft;
        if draft.tree.get(&self.path).is_none()
            && let Some(file) = attached::find(conversation, &self.path)
        {
            // Quoting adds to each line, so a page is shorter than one of a project's file.
            let max_len = conversation.max_result_chars / 2;
            return Ok(match attached::read(conversation, file).await? {
                Ok(text) => {
                    let page = page(&text, self.line.unwrap_or(1), max_len);
                    ToolResult::answered(attached::quote(&page))
                }
                Err(reason) => ToolResult::unanswered(to_sentence(&reason)),
            });
        }

        let path = match ProjectPath::new(&self.path) {
            Ok(path) => path,
            Err(error) => return Ok(ToolResult::unanswered(to_sentence(&error.to_string()))),
        };

        let Some(text) = draft.read_screened(&path).await? else {
            let reason = if draft.tree.get(path.as_str()).is_none() {
                "there is no such file"
            } else if draft.exposure(&path).await? == Exposure::Withheld {
                "the file looks like a secret or a database dump, so you are not shown it"
            } else {
                "the file is not text"
            };
            return Ok(ToolResult::unanswered(to_sentence(reason)));
        };

        let page = page(&text, self.line.unwrap_or(1), conversation.max_result_chars);
        Ok(ToolResult::answered(page))
    }
}

fn from_tag(attributes: &TagAttributes<'_>) -> Option<Action> {
    Some(Action::Read(ReadFile {
        path: attributes.path()?.to_owned(),
        line: attributes.get("line").and_then(|line| line.parse().ok()),
    }))
}

/// Returns the lines from `first_line` on that fit in `max_len`, and says where to read on.
fn page(text: &str, first_line: usize, max_len: usize) -> String {
    // A very long line counts as several, or what lies far into it could never be read.
    let max_line_len = (max_len / 2).clamp(4, 4000);
    let lines: Vec<_> = text
        .split_inclusive('\n')
        .flat_map(|line| chunks(line, max_line_len))
        .collect();

    let mut page = String::new();
    for (index, line) in lines.iter().enumerate().skip(first_line.saturating_sub(1)) {
        if page.len() + line.len() > max_len {
            let rest: usize = lines[index..].iter().map(|line| line.chars().count()).sum();
            let number = index + 1;
            let _ = write!(
                page,
                "\n[{rest} more characters left out] Read on from line {number}, or search for \
                 what you need."
            );
            break;
        }
        page.push_str(line);
    }

    if page.is_empty() {
        "[empty]".to_owned()
    } else {
        page
    }
}
