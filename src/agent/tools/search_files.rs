//! The tool that searches the project's files.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{Allowance, CallInfo, TagForm, TagSyntax, Tool, ToolResult, ToolSetup};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::protocol::projects::Match;

/// A call to list the lines that hold a text. Secrets and the toolchain's files are left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchFiles {
    #[schemars(description = "Plain text, no pattern")]
    pub text: String,
}

impl Tool for SearchFiles {
    const NAME: &'static str = "search_files";
    const EVENT_NAME: &'static str = "search";
    const TAG: TagForm = TagForm {
        name: "search",
        syntax: TagSyntax::Text(from_tag),
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const LOGS_OUTPUT: bool = true;

    type Arguments = Self;

    fn description(_: &ToolSetup<'_>) -> Option<&'static str> {
        Some("List the lines of all files that hold a text, ignoring case.")
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Search(arguments)
    }

    fn summary(&self) -> String {
        format!("Looking for “{}” in the files", self.text)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        _: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let files = conversation.context.files;
        let template = conversation.draft.template;
        let readable = files.without_secrets(&conversation.draft.tree).await?;
        let matches = files
            .search(&readable, &self.text, |path| template.protects(path))
            .await?;

        let mut answer = String::new();
        for Match { path, line, text } in &matches.items {
            let _ = writeln!(answer, "{path}:{line}: {text}");
        }
        if matches.omitted > 0 {
            let _ = write!(answer, "[{} more matches left out]", matches.omitted);
        }
        if answer.is_empty() {
            answer.push_str("No file holds that text.");
        }

        Ok(ToolResult::answered(answer))
    }
}

fn from_tag(body: &str) -> Action {
    let text = body.trim().to_owned();
    Action::Search(SearchFiles { text })
}
