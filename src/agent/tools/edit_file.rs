//! The tool that replaces passages of a file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, PATH_DESCRIPTION, TagForm, TagSyntax, Tool, ToolResult, ToolSetup,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::fixups::{entities, patch, splice};
use crate::protocol::projects::ProjectPath;

/// A call to make some changes to one file. Either all of them are made, or none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditFile {
    pub path: String,
    pub changes: Vec<Change>,
}

/// A passage to find, and its replacement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub find: String,
    pub replace: String,
}

/// The arguments of a native call, which makes one change. A tag can make several.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[schemars(description = PATH_DESCRIPTION)]
    path: String,
    #[schemars(description = "Text that is in the file exactly once")]
    find: String,
    #[schemars(description = "What takes its place")]
    replace: String,
}

impl Tool for EditFile {
    const NAME: &'static str = "edit_file";
    const EVENT_NAME: &'static str = "edit";
    const TAG: TagForm = TagForm {
        name: "edit",
        syntax: TagSyntax::Edit(from_tag),
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Files;
    const IS_EDIT: bool = true;

    type Arguments = Arguments;

    fn description(_: &ToolSetup<'_>) -> Option<&'static str> {
        Some("Replace one passage of a file. Prefer this to rewriting a file for a small change.")
    }

    fn from_arguments(
        Arguments {
            path,
            find,
            replace,
        }: Arguments,
    ) -> Action {
        let changes = vec![Change { find, replace }];
        Action::Edit(Self { path, changes })
    }

    fn summary(&self) -> String {
        format!("Changing {}", self.path)
    }

    fn edited_path(&self) -> Option<&str> {
        Some(&self.path)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let draft = &mut conversation.draft;
        let path = match ProjectPath::new(&self.path) {
            Ok(path) => path,
            Err(error) => return Ok(ToolResult::refused("bad_path", Some(&self.path), error)),
        };
        if let Some(refusal) = draft.refuse_if_protected(&path) {
            return Ok(refusal.into());
        }

        let Some(mut bytes) = draft.read_for_editing(&path).await? else {
            let message = "there is no such text file to edit. Write it whole";
            return Ok(ToolResult::refused(
                "no_such_file",
                Some(path.as_str()),
                message,
            ));
        };
        for change in &self.changes {
            match change.apply(&bytes) {
                Ok(changed) => bytes = changed.into(),
                Err(reason) => {
                    let message = format!("The file is unchanged. {reason}");
                    return Ok(ToolResult::refused(
                        "edit_mismatch",
                        Some(path.as_str()),
                        message,
                    ));
                }
            }
        }

        Ok(draft.write(&path, bytes, call.step).await?.into())
    }
}

impl Change {
    /// Returns a file with the change made, or what the model needs to know to try again.
    fn apply(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        let text = String::from_utf8_lossy(bytes);
        let replacement = patch::locate(&text, &self.find, &self.replace).or_else(|reason| {
            // A model that writes its files with HTML entities writes its edits that way too.
            let find = entities::decode(&self.find);
            let replace = entities::decode(&self.replace);
            patch::locate(&text, &find, &replace).map_err(|_| reason)
        })?;

        splice::apply(bytes, &replacement)
    }
}

fn from_tag(path: &str, body: &str) -> Action {
    let Some(changes) = parse_changes(body) else {
        let reason = "An edit holds pairs of <find>…</find> and <replace>…</replace>";
        return Action::malformed(Some(path), reason);
    };

    let path = path.to_owned();
    Action::Edit(EditFile { path, changes })
}

/// Parses a tag's pairs of `<find>` and `<replace>`. Returns `None` if there is none, or if any is
/// incomplete.
fn parse_changes(mut body: &str) -> Option<Vec<Change>> {
    let mut changes = Vec::new();

    while let Some((skipped, rest)) = body.split_once("<find>")
        && !skipped.contains("<replace>")
    {
        let (find, rest) = rest.split_once("</find>")?;
        let rest = rest.trim_start().strip_prefix("<replace>")?;
        let (replace, rest) = rest.split_once("</replace>")?;

        changes.push(Change {
            find: unwrap_passage(find),
            replace: unwrap_passage(replace),
        });
        body = rest;
    }

    if changes.is_empty() || body.contains("<replace>") {
        None
    } else {
        Some(changes)
    }
}

/// Removes a CDATA wrapper, and the line ends that come from putting tags on lines of their own.
fn unwrap_passage(mut text: &str) -> String {
    if let Some(rest) = text.trim().strip_prefix("<![CDATA[")
        && let Some(inner) = rest.strip_suffix("]]>")
    {
        text = inner;
    }
    if let Some(rest) = text.strip_prefix("\r\n").or(text.strip_prefix('\n')) {
        text = rest;
    }
    if let Some(rest) = text.trim_end_matches([' ', '\t']).strip_suffix('\n') {
        text = rest.trim_end_matches('\r');
    }

    text.to_owned()
}
