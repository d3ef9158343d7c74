//! Brings files into the draft that no edit wrote: a program's changes, and the user's attachments.

use super::Conversation;
use crate::agent::RunError;
use crate::agent::fixups::binary;
use crate::pipeline::EditResult;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::toolchain::{self, SandboxChanges};

impl Conversation<'_> {
    /// Applies what a command or an outside agent changed in its sandbox, under the same rules as
    /// any edit. Returns a problem for each change that was not taken as it was.
    pub async fn apply_changes(
        &mut self,
        changes: SandboxChanges,
        step: &str,
    ) -> Result<Vec<Problem>, RunError> {
        let mut problems = Vec::new();

        for reason in &changes.skipped {
            problems.push(Problem::new(
                Severity::Warning,
                "file_skipped",
                format!("Not kept: {reason}."),
            ));
        }
        for path in changes.deleted {
            problems.extend(self.draft.delete(&path, step).problems);
        }
        for (path, bytes) in changes.written {
            let result = match self.refuse_text_as_binary(&path, &bytes).await? {
                Some(refusal) => refusal,
                None => self.draft.write(&path, bytes, step).await?,
            };
            problems.extend(result.problems);
        }

        Ok(toolchain::cap_problems(problems))
    }

    /// Returns a refusal if `bytes` are text, and `path` is a kind of file that cannot be text.
    pub async fn refuse_text_as_binary(
        &self,
        path: &ProjectPath,
        bytes: &[u8],
    ) -> Result<Option<EditResult>, RunError> {
        let Some(text) = binary::as_text(bytes) else {
            return Ok(None);
        };
        let old = self
            .context
            .files
            .read(&self.draft.tree, path.as_str())
            .await?;
        if binary::can_hold_text(path, text, old.as_deref()) {
            return Ok(None);
        }

        let result = if old.is_some() {
            "The file is unchanged, and can be used as it is"
        } else {
            "Nothing was saved"
        };
        let message = format!(
            "Neither text nor a data URL can be saved as this kind of file. {result}. To draw a \
             picture, write an SVG file"
        );
        Ok(Some(EditResult::refused(
            "binary_file",
            Some(path.as_str()),
            message,
        )))
    }

    /// Adds to the draft each image attached in this conversation whose path the code mentions.
    ///
    /// An attachment may be a private mock-up, so it joins the project only once the app uses it.
    pub async fn add_referenced_attachments(&mut self, step: &str) -> Result<(), RunError> {
        let context = self.context;
        let template = self.draft.template;
        let mut attachments = context.run.input.images.clone();
        attachments.extend(self.history.images().cloned());

        for attachment in attachments {
            let name = attachment.path.trim_start_matches('/');
            let Ok(path) = ProjectPath::new(&format!("{}{name}", template.public_folder())) else {
                continue;
            };
            if self.draft.tree.get(path.as_str()).is_some() {
                continue;
            }

            let mentions = context
                .files
                .search(&self.draft.tree, name, |path| template.protects(path))
                .await?;
            if mentions.items.is_empty() {
                continue;
            }

            let bytes = context.files.get(&attachment.hash).await?;
            for problem in self.draft.write(&path, bytes, step).await?.problems {
                context.log_problem(step, problem);
            }
        }

        Ok(())
    }
}
