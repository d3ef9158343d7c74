//! The tool that deletes a file or a folder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, PATH_DESCRIPTION, TagAttributes, TagForm, TagSyntax, Tool, ToolResult,
    ToolSetup,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::protocol::projects::ProjectPath;

/// A call to delete a file, or a folder with all that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeleteFile {
    #[schemars(description = PATH_DESCRIPTION)]
    pub path: String,
}

impl Tool for DeleteFile {
    const NAME: &'static str = "delete_file";
    const EVENT_NAME: &'static str = "delete";
    const TAG: TagForm = TagForm {
        name: "delete",
        syntax: TagSyntax::Attributes(from_tag),
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Files;
    const IS_EDIT: bool = true;

    type Arguments = Self;

    fn description(_: &ToolSetup<'_>) -> Option<&'static str> {
        Some("Delete a file or a folder.")
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Delete(arguments)
    }

    fn summary(&self) -> String {
        format!("Removing {}", self.path)
    }

    fn edited_path(&self) -> Option<&str> {
        Some(&self.path)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        Ok(match ProjectPath::new(&self.path) {
            Ok(path) => conversation.draft.delete(&path, call.step).into(),
            Err(error) => ToolResult::refused("bad_path", Some(&self.path), error),
        })
    }
}

impl DeleteFile {
    /// Returns the action that deletes `path`.
    pub fn action(path: impl Into<String>) -> Action {
        Action::Delete(Self { path: path.into() })
    }
}

fn from_tag(attributes: &TagAttributes<'_>) -> Option<Action> {
    attributes.path().map(DeleteFile::action)
}
