//! What a run does about files that look like secrets: it keeps the agent off them, and tells their owner.

use std::collections::HashSet;

use super::{Halt, Work};
use crate::files::{Exposure, Tree};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::title;

/// More than this many are counted, and not named.
const NAMED_FILES: usize = 50;

impl Work<'_> {
    /// How much of a file of the draft the model may see.
    pub(super) async fn exposure(&self, path: &ProjectPath) -> Result<Exposure, Halt> {
        match self.draft.get(path.as_str()) {
            Some(entry) => Ok(self.agent.files.exposure(path, &entry.hash).await?),
            None => Ok(Exposure::Whole),
        }
    }

    /// The files of the draft that the model is not shown. It may not change them either, or it would overwrite them unseen.
    pub(super) async fn withheld_files(&self) -> Result<HashSet<ProjectPath>, Halt> {
        let head = self.agent.files.tree(&self.project.tree).await?;
        let readable = self.agent.files.without_secrets(&head).await?;

        Ok(head
            .iter()
            .map(|(path, _)| path)
            .filter(|path| readable.get(path.as_str()).is_none())
            .cloned()
            .collect())
    }

    /// Names each secret that the draft has gained since `before`.
    pub(super) async fn new_secrets(&self, before: &Tree) -> Result<Vec<Problem>, Halt> {
        let mut problems = Vec::new();
        for change in self.draft.changes_since(before) {
            problems.extend(secret_notice(
                &change.path,
                self.exposure(&change.path).await?,
            ));
        }

        let unnamed = problems.split_off(problems.len().min(NAMED_FILES));
        if let Some(first) = unnamed.first().and_then(|problem| problem.path.as_deref()) {
            let message = format!(
                "{} more files look like secrets, from {} on.",
                unnamed.len(),
                title(first, 200)
            );
            problems.push(Problem::new(Severity::Warning, "secret_file", message));
        }

        Ok(problems)
    }
}

/// Says what is done with a file that is, or holds, a secret.
pub(super) fn secret_notice(path: &ProjectPath, exposure: Exposure) -> Option<Problem> {
    let message = match exposure {
        Exposure::Whole => return None,
        Exposure::Masked => {
            "This file holds a key, which every visitor could read. The app, the model and share links get `[redacted]` in its place, \
             and the file is not pushed."
        }
        Exposure::Withheld => {
            "This file looks like a secret or a database dump. It stays in the project, but is never served, pushed, shown through \
             a share link or sent to a model."
        }
    };
    Some(Problem::new(Severity::Warning, "secret_file", message).at(path))
}
