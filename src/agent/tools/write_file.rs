//! The tool that creates a file, or replaces all of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, PATH_DESCRIPTION, TagForm, TagSyntax, Tool, ToolResult, ToolSetup,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::fixups::content;
use crate::agent::fixups::stub::{self, Stub};
use crate::pipeline::EditResult;
use crate::protocol::projects::ProjectPath;

/// A call to write a whole file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WriteFile {
    #[schemars(description = PATH_DESCRIPTION)]
    pub path: String,
    #[schemars(description = "The whole file, with nothing left out")]
    pub content: String,
}

impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const EVENT_NAME: &'static str = "write";
    const TAG: TagForm = TagForm {
        name: "file",
        syntax: TagSyntax::File,
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Files;
    const IS_EDIT: bool = true;

    type Arguments = Self;

    fn description(_: &ToolSetup<'_>) -> Option<&'static str> {
        Some("Create a file, or replace all of it. Give the path first.")
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Write(arguments)
    }

    fn summary(&self) -> String {
        format!("Writing {}", self.path)
    }

    fn edited_path(&self) -> Option<&str> {
        Some(&self.path)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let path = match ProjectPath::new(&self.path) {
            Ok(path) => path,
            Err(error) => return Ok(ToolResult::refused("bad_path", Some(&self.path), error)),
        };
        let (text, fixes) = if conversation.draft.template.imported {
            content::repair_imported(&path, &self.content)
        } else {
            content::repair(&path, &self.content)
        };

        let mut refusal = conversation
            .refuse_text_as_binary(&path, text.as_bytes())
            .await?;
        if refusal.is_none() {
            refusal = self.refuse_stub(conversation, &path, &text).await?;
        }
        let mut result = match refusal {
            Some(refusal) => refusal,
            None => {
                conversation
                    .draft
                    .write(&path, text.into(), call.step)
                    .await?
            }
        };

        result.problems.splice(..0, fixes);
        Ok(result.into())
    }
}

impl WriteFile {
    /// Returns the action that writes `content` at `path`.
    pub fn action(path: impl Into<String>, content: impl Into<String>) -> Action {
        Action::Write(Self {
            path: path.into(),
            content: content.into(),
        })
    }

    /// Returns a refusal if `text` would replace a file with one that leaves much of it out.
    ///
    /// Shrinking a file may be intended, so a model that repeats the call has its way. One that
    /// says it left code out does not.
    async fn refuse_stub(
        &self,
        conversation: &Conversation<'_>,
        path: &ProjectPath,
        text: &str,
    ) -> Result<Option<EditResult>, RunError> {
        let draft = &conversation.draft;
        let Some(old) = draft.read_screened(path).await? else {
            return Ok(None);
        };
        if draft.refuse_if_protected(path).is_some() || draft.is_package_json(path) {
            return Ok(None);
        }

        let mut other_files = Vec::new();
        let mut times_asked = 0;
        for exchange in conversation.exchanges() {
            for call in &exchange.reply.calls {
                let Action::Write(write) = &call.action else {
                    continue;
                };
                if write == self {
                    times_asked += 1;
                } else if ProjectPath::new(&write.path).as_ref() != Ok(path) {
                    other_files.push(write.content.as_str());
                }
            }
        }

        let message = match stub::detect(&old, text, &other_files.join("\n")) {
            Some(Stub::Placeholder(comment)) => format!(
                "The comment “{comment}” stands in for code that would be lost, so the old file \
                 is kept. Make your change as an edit"
            ),
            Some(Stub::Shrunk) if times_asked < 2 => format!(
                "Much of the file's {} lines would be lost, so the old file is kept. Make your \
                 change as an edit or, if they are meant to go, write exactly this again",
                old.lines().count()
            ),
            Some(Stub::Shrunk) | None => return Ok(None),
        };

        Ok(Some(EditResult::refused(
            "stub_refused",
            Some(path.as_str()),
            message,
        )))
    }
}
