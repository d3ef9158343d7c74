//! Merges a change by hand into the draft that a failed run left, so that neither side's work is lost.

use super::{Halt, Work};
use crate::files::{FilesError, Merge, Tree, merge_lines};
use crate::protocol::ids::Digest;
use crate::protocol::log::Body;
use crate::protocol::projects::{FileChange, ProjectPath};
use crate::protocol::runs::{Problem, Severity};

const CONFLICT: &str = "merge_conflict";

impl Work<'_> {
    /// The kept draft, with the changes that this run has made to `head`.
    pub(super) async fn merge_into_kept_draft(
        &self,
        head: &Tree,
        kept: &Digest,
        step: &str,
    ) -> Result<Tree, Halt> {
        let mut kept = Tree::clone(&*self.agent.files.tree(kept).await?);

        for change in self.draft.changes_since(head) {
            let in_draft = kept
                .get(change.path.as_str())
                .map(|entry| entry.hash.clone());
            if in_draft == change.before || in_draft == change.after {
                self.take_over(&mut kept, &change.path);
            } else if let Some(message) = self.merge_file(&mut kept, &change, in_draft).await? {
                let problem = Problem::new(Severity::Warning, CONFLICT, message).at(&change.path);
                self.log.push(Body::Problem(problem).in_step(step));
            }
        }

        kept.check()
            .map_err(|error| Halt::fail("edit_refused", error))?;
        Ok(kept)
    }

    /// Merges a file that both sides changed. Gives what the user must be told, unless it merged cleanly.
    async fn merge_file(
        &self,
        kept: &mut Tree,
        FileChange {
            path,
            before,
            after,
        }: &FileChange,
        in_draft: Option<Digest>,
    ) -> Result<Option<&'static str>, Halt> {
        let files = &self.agent.files;
        // The lock file follows package.json at the next install, so either side's will do.
        if self.template.protects(path) {
            return Ok(None);
        }

        let Some(after) = after else {
            return Ok(Some(
                "This change removes a file that the kept draft has changed. The draft keeps it.",
            ));
        };

        let Some(in_draft) = in_draft else {
            self.take_over(kept, path);
            return Ok(Some(
                "The kept draft had removed this file. It now has yours.",
            ));
        };

        let base = match before {
            Some(before) => files.get(before).await?,
            None => Default::default(),
        };

        let ours = files.get(after).await?;
        let theirs = files.get(&in_draft).await?;
        let merged = tokio::task::spawn_blocking(move || merge_lines(&base, &ours, &theirs)).await;

        let (bytes, message) = match merged.map_err(|error| Halt::fail("edit_refused", error))? {
            Some(Merge::Clean(bytes)) => (bytes, None),
            Some(Merge::Conflict(bytes)) => {
                let message = "The kept draft has changed the same lines. It now holds both sides, yours first, \
                               and the agent must settle them before the draft can be previewed.";
                (bytes, Some(message))
            }
            None => {
                self.take_over(kept, path);
                return Ok(Some(
                    "The kept draft had changed this file too, and it cannot be merged. The draft now has yours.",
                ));
            }
        };

        match files.write(kept, path.clone(), bytes.into()).await {
            Ok(()) => Ok(message),
            Err(FilesError::Storage(error)) => Err(error.into()),
            Err(FilesError::NoRoom(error)) => Err(Halt::fail("edit_refused", error)),
        }
    }

    /// Makes one file of the kept draft as this run has it. A file and a folder cannot share a name, so one in the way goes.
    fn take_over(&self, kept: &mut Tree, path: &ProjectPath) {
        if self.draft.get(path.as_str()).is_some() {
            kept.retain(|other| !other.is_within(path) && !path.is_within(other));
        }
        kept.copy_from(&self.draft, path);
    }

    /// An error for each file that the draft has changed and that still holds both sides of a conflict.
    pub(super) async fn unsettled_conflicts(&self) -> Result<Vec<Problem>, Halt> {
        let files = &self.agent.files;
        let head = files.tree(&self.project.tree).await?;
        let mut problems = Vec::new();

        for FileChange { path, .. } in self.draft.changes_since(&head) {
            let text = files
                .read_screened(&self.draft, path.as_str())
                .await?
                .unwrap_or_default();
            let start = (1..)
                .zip(text.lines())
                .find(|(_, line)| line.starts_with("<<<<<<< "));
            if let Some((line, _)) = start.filter(|_| text.contains("\n>>>>>>> ")) {
                let problem = Problem::new(Severity::Error, CONFLICT, "This file holds both sides of a conflict.").because(
                    "The user changed by hand lines that unfinished work had changed too. The first side is the user's. \
                     Keep what both meant, and remove the markers.",
                );
                problems.push(Problem {
                    line: Some(line),
                    ..problem.at(path)
                });
            }
        }

        Ok(problems)
    }
}
