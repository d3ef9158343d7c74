//! Writes and deletes a draft's files. The same rules hold whoever or whatever makes the change.

use bytes::Bytes;

use super::Draft;
use super::protection::toolchain_file_notice;
use crate::limits;
use crate::pipeline::PipelineError;
use crate::protocol::log::{EventBody, FileState};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{single_line, to_sentence};
use crate::toolchain::{Author, BuildError, is_workspace_file};

/// The result of writing or deleting a path.
pub struct EditResult {
    pub status: EditStatus,
    /// Why the edit was not made, or what was done differently. The caller logs these.
    pub problems: Vec<Problem>,
}

/// Whether an edit was made.
#[derive(Clone, Copy, PartialEq)]
pub enum EditStatus {
    Saved,
    Deleted,
    /// There was nothing to delete.
    NotFound,
    /// The edit was not made as asked. A package.json may have been saved without some packages.
    Refused,
    /// The file may not be changed, so trying again would not help.
    Protected,
}

impl EditResult {
    /// Creates a refusal with one error, whose `message` is formatted as a sentence.
    pub fn refused(code: &str, path: Option<&str>, message: impl ToString) -> Self {
        let mut problem = Problem::new(Severity::Error, code, to_sentence(&message.to_string()));
        problem.path = path.map(|path| single_line(path, limits::PATH_BYTES));

        Self {
            status: EditStatus::Refused,
            problems: vec![problem],
        }
    }

    /// Creates the result for a file that may not be changed.
    pub(super) fn protected(notice: Problem) -> Self {
        Self {
            status: EditStatus::Protected,
            problems: vec![notice],
        }
    }
}

impl Draft<'_> {
    /// Saves `bytes` at `path` unless that is protected, and logs the file in `step`.
    pub async fn write(
        &mut self,
        path: &ProjectPath,
        bytes: Bytes,
        step: &str,
    ) -> Result<EditResult, PipelineError> {
        if let Some(refusal) = self.refuse_if_protected(path) {
            return Ok(refusal);
        }

        if self.would_lose_characters(path, &bytes).await? {
            let message = "this file is not UTF-8, and the characters that are shown as \u{fffd} \
                           would be lost. Change it with an edit, or write the right characters";
            return Ok(EditResult::refused(
                "not_utf8",
                Some(path.as_str()),
                message,
            ));
        }

        let exposure_before = self.exposure(path).await?;
        let written = if self.is_package_json(path) {
            self.merge_package_json(&bytes).await
        } else if self.template.imported && is_workspace_file(path.as_str()) {
            let author = self.author();
            self.context
                .toolchain
                .write_workspace_file(&mut self.tree, path, &bytes, author)
                .await
        } else {
            let written = self
                .context
                .files
                .write(&mut self.tree, path.clone(), bytes)
                .await;
            written.map(|()| Vec::new()).map_err(BuildError::from)
        };
        let mut problems = match written {
            Ok(problems) => problems,
            Err(BuildError::Project(reason)) => {
                return Ok(EditResult::refused(
                    "file_refused",
                    Some(path.as_str()),
                    reason,
                ));
            }
            Err(error) => return Err(error.into()),
        };

        if !self.is_edited_by_hand() {
            problems.extend(self.secret_change_notice(path, exposure_before).await?);
        }
        self.log_written(path, step).await?;
        Box::pin(self.update_data_client(step)).await?;

        let status = if problems.iter().any(Problem::is_error) {
            EditStatus::Refused
        } else {
            EditStatus::Saved
        };
        Ok(EditResult { status, problems })
    }

    /// Deletes a file, or a folder with all that it holds, and logs each file in `step`.
    ///
    /// Nothing is deleted from a folder that holds a locked or secret file.
    pub fn delete(&mut self, path: &ProjectPath, step: &str) -> EditResult {
        if self.is_package_json(path) {
            return EditResult::protected(toolchain_file_notice(path));
        }

        let mut paths: Vec<_> = self.tree.paths_under(path.as_str()).cloned().collect();
        let guarded = paths
            .iter()
            .find(|inner| self.is_locked(inner) || self.withheld.contains(*inner));
        if let Some(refusal) = self.refuse_if_protected(guarded.unwrap_or(path)) {
            return refusal;
        }

        if self.tree.get(path.as_str()).is_some() {
            paths.insert(0, path.clone());
        }
        for path in &paths {
            self.tree.remove(path);
            self.log_file(path, FileState::Deleted, step);
        }

        let status = if paths.is_empty() {
            EditStatus::NotFound
        } else {
            EditStatus::Deleted
        };
        EditResult {
            status,
            problems: Vec::new(),
        }
    }

    /// Tells viewers to drop the text that was streamed for `path`, if it has not been saved.
    pub fn discard_streamed(&mut self, path: &ProjectPath, step: &str) {
        if self.streamed.remove(path).is_some() {
            self.log_file(path, FileState::Discarded, step);
        }
    }

    /// Returns whether `new` would replace a file that is not UTF-8 with the text that an agent is
    /// shown for it, in which U+FFFD stands for the bytes that could not be read.
    async fn would_lose_characters(
        &self,
        path: &ProjectPath,
        new: &[u8],
    ) -> Result<bool, PipelineError> {
        let has_marks = str::from_utf8(new).is_ok_and(|text| text.contains('\u{fffd}'));
        if !has_marks || self.is_edited_by_hand() {
            return Ok(false);
        }

        let old = self.context.files.read(&self.tree, path.as_str()).await?;
        Ok(old.is_some_and(|old| str::from_utf8(&old).is_err()))
    }

    /// Takes from a new package.json what its author may change.
    async fn merge_package_json(&mut self, bytes: &Bytes) -> Result<Vec<Problem>, BuildError> {
        let start = self.context.files.tree(&self.start).await?;
        let author = self.author();

        self.context
            .toolchain
            .merge_package_json(self.template, &start, &mut self.tree, bytes, author)
            .await
    }

    fn author(&self) -> Author {
        if self.is_edited_by_hand() {
            Author::Person
        } else {
            Author::Agent
        }
    }

    /// Logs that a file is saved. Viewers are sent its text first if it is not what they saw
    /// streaming, as after an edit or an automatic fix.
    async fn log_written(&mut self, path: &ProjectPath, step: &str) -> Result<(), PipelineError> {
        let text = self.read_screened(path).await?;
        let streamed = self.streamed.remove(path);

        if let Some(text) = text
            && text.len() <= limits::SHOWN_FILE_BYTES
            && streamed.as_ref() != Some(&text)
        {
            let content = EventBody::File {
                path: path.to_string(),
                state: FileState::Writing,
                text: Some(text),
            };
            self.log_file(path, FileState::Writing, step);
            self.context.log.push(content.in_step(step));
        }
        self.log_file(path, FileState::Written, step);

        Ok(())
    }

    fn log_file(&self, path: &ProjectPath, state: FileState, step: &str) {
        self.context
            .log
            .push(EventBody::file(path, state).in_step(step));
    }
}
