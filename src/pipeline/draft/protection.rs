//! Decides which files of a draft may not be changed: locked ones, secrets and the toolchain's.

use super::{Draft, EditResult};
use crate::pipeline::PipelineError;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};

impl Draft<'_> {
    /// Returns the refusal for a change to `path`, or `None` if it may be changed.
    pub fn refuse_if_protected(&self, path: &ProjectPath) -> Option<EditResult> {
        let notice = if self.is_locked(path) {
            let message = "The owner has locked this file, so it was left as it is.";
            Problem::new(Severity::Warning, "locked_file", message).with_path(path)
        } else if self.withheld.contains(path) {
            let message = "This file looks like a secret or a database dump, which only a person \
                           may change. It was left as it is.";
            Problem::new(Severity::Warning, "secret_file", message).with_path(path)
        } else if self.template.protects(path) {
            toolchain_file_notice(path)
        } else {
            return None;
        };

        Some(EditResult::protected(notice))
    }

    /// Returns whether a lock keeps this run from changing `path`. Locks do not bind people.
    pub fn is_locked(&self, path: &ProjectPath) -> bool {
        !self.is_edited_by_hand()
            && self
                .project
                .locked
                .iter()
                .any(|locked| path.is_within(locked))
    }

    /// Reads the project's locks again, and undoes any change to a locked file.
    ///
    /// The owner may lock a file at any time, even after this run has changed it.
    pub async fn enforce_locks(&mut self, step: &str) -> Result<(), PipelineError> {
        if let Some(project) = self.context.store.project(&self.project.id).await? {
            self.project.locked = project.locked;
        }

        if self.revert_locked_files().await? {
            let message = "A file was locked after it had been changed.";
            let notice = Problem::new(Severity::Warning, "locked_file", message)
                .with_repair("That change was undone.");
            self.context.log_problem(step, notice);
        }

        Ok(())
    }

    /// Makes every locked file as it is in the head. Returns whether that changed any.
    pub(super) async fn revert_locked_files(&mut self) -> Result<bool, PipelineError> {
        let head = self.context.files.tree(&self.project.tree).await?;
        let mut reverted = self.tree.clone();
        reverted.restore(&head, |path| self.is_locked(path));

        let changed = reverted != self.tree;
        self.tree = reverted;
        Ok(changed)
    }
}

/// Returns the notice that a file was left unchanged because it belongs to the toolchain.
pub(super) fn toolchain_file_notice(path: &ProjectPath) -> Problem {
    let message = "This file is protected: it belongs to the toolchain, and was left as it is.";
    Problem::new(Severity::Warning, "protected_file", message).with_path(path)
}
