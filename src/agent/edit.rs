//! The only way into the draft. What a model writes and what a command leaves behind pass the same rules.

use bytes::Bytes;

use super::act::Done;
use super::action::{Action, Change};
use super::turn::Verdict;
use super::{Halt, Work, patch, repair};
use crate::build::{BuildError, Changes, PACKAGE_JSON};
use crate::limits;
use crate::protocol::{Body, FileState, Problem, ProjectPath, Severity};

impl Work<'_> {
    pub(super) async fn edit(&mut self, action: &Action, step: &str) -> Result<Done, Halt> {
        let given = action.edited_path();
        let path = ProjectPath::new(given.unwrap_or_default());
        let done = match (action, &path) {
            (Action::Cut { .. }, _) => {
                Done::refused("cut_off", given, "the output limit cut this off, so it was discarded")
            }
            (Action::Malformed { why, .. }, _) => Done::refused("malformed_action", given, why),
            (_, Err(error)) => Done::refused("bad_path", given, error),
            (Action::Write { content, .. }, Ok(path)) => {
                let (content, mut repairs) = repair::mend(path, content);
                let mut done = self.write(path, content.into(), step).await?;
                repairs.append(&mut done.problems);
                Done { problems: repairs, ..done }
            }
            (Action::Edit { changes, .. }, Ok(path)) => self.change(path, changes, step).await?,
            (_, Ok(path)) => self.delete(path, step),
        };
        if let Ok(path) = path
            && self.shown.remove(&path).is_some()
        {
            self.log.push(Body::file(path, FileState::Discarded).in_step(step));
        }
        Ok(done)
    }

    /// Gives a problem for each change that was not taken as it was.
    pub(super) async fn take_changes(&mut self, changes: Changes, step: &str) -> Result<Vec<Problem>, Halt> {
        let skipped = changes
            .skipped
            .iter()
            .map(|why| Problem::new(Severity::Warning, "file_skipped", format!("Not kept: {why}.")));
        let mut problems: Vec<_> = skipped.collect();
        for path in changes.deleted {
            problems.extend(self.delete(&path, step).problems);
        }
        for (path, bytes) in changes.written {
            problems.extend(self.write(&path, bytes, step).await?.problems);
        }
        Ok(crate::build::capped(problems))
    }

    async fn change(&mut self, path: &ProjectPath, changes: &[Change], step: &str) -> Result<Done, Halt> {
        if self.template.protects(path) {
            return Ok(protected(path));
        }
        let Some(text) = self.agent.files.read_text(&self.draft, path.as_str()).await? else {
            return Ok(Done::refused(
                "no_such_file",
                Some(path.as_str()),
                "there is no such text file to edit. Write it whole",
            ));
        };
        match changes.iter().try_fold(text, |text, change| patch::apply(&text, change)) {
            Ok(text) => self.write(path, text.into(), step).await,
            Err(why) => {
                Ok(Done::refused("edit_mismatch", Some(path.as_str()), format!("The file is unchanged. {why}")))
            }
        }
    }

    pub(super) async fn write(&mut self, path: &ProjectPath, bytes: Bytes, step: &str) -> Result<Done, Halt> {
        if self.template.protects(path) {
            return Ok(protected(path));
        }
        let files = &self.agent.files;
        let written = if self.is_package_json(path) {
            let start = files.tree(&self.turns[0].draft).await?;
            self.agent.builder.merge_package_json(self.template, &start, &mut self.draft, &bytes).await
        } else {
            files.write(&mut self.draft, path.clone(), bytes).await.map(|()| Vec::new()).map_err(BuildError::from)
        };
        let problems = match written {
            Err(BuildError::Project(why)) => return Ok(Done::refused("file_refused", Some(path.as_str()), why)),
            other => other?,
        };
        // Viewers get the text again where it is not what they saw streaming, as after a repair or an edit.
        let text =
            files.read_text(&self.draft, path.as_str()).await?.filter(|text| text.len() <= limits::SHOWN_FILE_BYTES);
        if self.shown.remove(path) != text && text.is_some() {
            self.log.push(Body::file(path, FileState::Writing).in_step(step));
            self.log.push(Body::File { path: path.to_string(), state: FileState::Writing, text }.in_step(step));
        }
        self.log.push(Body::file(path, FileState::Written).in_step(step));
        Ok(Done::with(problems, "Saved."))
    }

    fn delete(&mut self, path: &ProjectPath, step: &str) -> Done {
        if self.template.protects(path) || self.is_package_json(path) {
            return protected(path);
        }
        let doomed: Vec<_> = self
            .draft
            .get(path.as_str())
            .map(|_| path)
            .into_iter()
            .chain(self.draft.under(path.as_str()))
            .cloned()
            .collect();
        for path in &doomed {
            self.draft.remove(path);
            self.log.push(Body::file(path, FileState::Deleted).in_step(step));
        }
        if doomed.is_empty() {
            Done::new(Verdict::Answered, "There was no such file.")
        } else {
            Done::new(Verdict::Accepted, "Deleted.")
        }
    }

    pub(super) fn is_package_json(&self, path: &ProjectPath) -> bool {
        self.template.has_packages() && path.as_str() == PACKAGE_JSON
    }
}

fn protected(path: &ProjectPath) -> Done {
    let problem = Problem::new(
        Severity::Warning,
        "protected_file",
        "This file is protected: it belongs to the toolchain, and was left as it is.",
    );
    Done { problems: vec![problem.at(path)], ..Done::new(Verdict::Protected, "Not changed.") }
}
