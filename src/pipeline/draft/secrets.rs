//! Keeps agents away from a draft's secret files, and tells the owner which files those are.

use std::collections::HashSet;

use bytes::Bytes;

use super::Draft;
use crate::files::{Exposure, Tree, shown_text};
use crate::pipeline::PipelineError;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::single_line;

/// The most secret files that get a notice each. The rest are only counted.
const MAX_NAMED_FILES: usize = 50;

impl Draft<'_> {
    /// Reads a file with any keys in it masked. Returns `None` if it is missing, secret or binary.
    pub async fn read_screened(&self, path: &ProjectPath) -> Result<Option<String>, PipelineError> {
        let files = self.context.files;
        Ok(files.read_screened(&self.tree, path.as_str()).await?)
    }

    /// Reads the bytes that an agent's edit starts from, which are those that it is shown. Returns
    /// `None` if the file is missing, secret or binary.
    pub async fn read_for_editing(
        &self,
        path: &ProjectPath,
    ) -> Result<Option<Bytes>, PipelineError> {
        let files = self.context.files;
        let bytes = files.read_screened_bytes(&self.tree, path.as_str()).await?;
        Ok(bytes.filter(|bytes| shown_text(bytes).is_some()))
    }

    /// Returns how much of a file may be shown to anyone but the project's members.
    pub async fn exposure(&self, path: &ProjectPath) -> Result<Exposure, PipelineError> {
        match self.tree.get(path.as_str()) {
            Some(entry) => Ok(self.context.files.exposure(path, &entry.hash).await?),
            None => Ok(Exposure::Whole),
        }
    }

    /// Returns a notice for each secret file that was added or changed since `before`.
    pub async fn new_secret_notices(&self, before: &Tree) -> Result<Vec<Problem>, PipelineError> {
        let mut notices = Vec::new();
        for change in self.tree.changes_since(before) {
            let exposure = self.exposure(&change.path).await?;
            notices.extend(secret_notice(&change.path, exposure));
        }

        if notices.len() > MAX_NAMED_FILES {
            let unnamed = notices.split_off(MAX_NAMED_FILES);
            let first = single_line(unnamed[0].path.as_deref().unwrap_or_default(), 200);
            let message = format!(
                "{} more files look like secrets, from {first} on.",
                unnamed.len()
            );
            notices.push(Problem::new(Severity::Warning, "secret_file", message));
        }

        Ok(notices)
    }

    /// Returns a notice if a file that an agent has just written holds a secret, or has lost one.
    pub(super) async fn secret_change_notice(
        &self,
        path: &ProjectPath,
        before: Exposure,
    ) -> Result<Option<Problem>, PipelineError> {
        let after = self.exposure(path).await?;
        if before != Exposure::Masked || after != Exposure::Whole {
            return Ok(secret_notice(path, after));
        }

        let message = "This file held a key, which the agent is not shown.";
        let notice = Problem::new(Severity::Warning, "secret_file", message)
            .with_path(path)
            .with_repair("It is gone from the file now. Earlier versions still have it.");
        Ok(Some(notice))
    }

    /// Finds the head's files that an agent is not shown. It may not change them either, or it
    /// would overwrite what it has never seen.
    pub(super) async fn find_withheld_files(&self) -> Result<HashSet<ProjectPath>, PipelineError> {
        let files = self.context.files;
        let head = files.tree(&self.project.tree).await?;
        let readable = files.without_secrets(&head).await?;

        let paths = head.iter().map(|(path, _)| path);
        Ok(paths
            .filter(|path| readable.get(path.as_str()).is_none())
            .cloned()
            .collect())
    }
}

/// Returns the notice that explains how a file is treated if it is, or holds, a secret.
fn secret_notice(path: &ProjectPath, exposure: Exposure) -> Option<Problem> {
    let message = match exposure {
        Exposure::Whole => return None,
        Exposure::Masked => {
            "This file holds a key, which every visitor could read. The app, the model and share \
             links get `[redacted]` in its place, and the file is not pushed."
        }
        Exposure::Withheld => {
            "This file looks like a secret or a database dump. It stays in the project, but is \
             never served, pushed, shown through a share link or sent to a model."
        }
    };

    Some(Problem::new(Severity::Warning, "secret_file", message).with_path(path))
}
