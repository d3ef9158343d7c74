//! The only way into the draft. What a model writes and what a command leaves behind pass the same rules.

use bytes::Bytes;

use super::act::Done;
use super::action::{Action, Change};
use super::secrets::secret_notice;
use super::stub::{self, Doubt};
use super::turn::{self, Verdict};
use super::{Halt, Work, patch, repair};
use crate::files::Exposure;
use crate::limits;
use crate::protocol::log::{Body, FileState};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, RunKind, Severity};
use crate::toolchain::{Author, BuildError, Changes, PACKAGE_JSON};

impl Work<'_> {
    pub(super) async fn edit(&mut self, action: &Action, step: &str) -> Result<Done, Halt> {
        let given = action.edited_path();
        let path = ProjectPath::new(given.unwrap_or_default());
        let done = match (action, &path) {
            (Action::Cut { .. }, _)
                if turn::exchanges(&self.turns)
                    .last()
                    .is_some_and(|last| last.reply.looped) =>
            {
                Done::refused(
                    "repetition",
                    given,
                    "this repeated one block without end, so it was stopped and discarded",
                )
            }
            (Action::Cut { .. }, _) => Done::refused(
                "cut_off",
                given,
                "the output limit cut this off, so it was discarded",
            ),
            (Action::Malformed { why, .. }, _) => Done::refused("malformed_action", given, why),
            (_, Err(error)) => Done::refused("bad_path", given, error),
            (Action::Write { content, .. }, Ok(path)) => {
                let mend = if self.template.imported {
                    repair::unwrap
                } else {
                    repair::mend
                };
                let (content, mut repairs) = mend(path, content);
                let refusal = match self.refuse_text_as_binary(path, content.as_bytes()).await? {
                    None => self.refuse_stub(path, &content, action).await?,
                    refusal => refusal,
                };
                let mut done = match refusal {
                    Some(refusal) => refusal,
                    None => self.write(path, content.into(), step).await?,
                };
                repairs.append(&mut done.problems);

                Done {
                    problems: repairs,
                    ..done
                }
            }
            (Action::Edit { changes, .. }, Ok(path)) => self.change(path, changes, step).await?,
            (_, Ok(path)) => self.delete(path, step),
        };

        if let Ok(path) = path
            && self.shown.remove(&path).is_some()
        {
            self.log
                .push(Body::file(path, FileState::Discarded).in_step(step));
        }

        Ok(done)
    }

    /// Gives a problem for each change that was not taken as it was.
    pub(super) async fn take_changes(
        &mut self,
        changes: Changes,
        step: &str,
    ) -> Result<Vec<Problem>, Halt> {
        let skipped = changes.skipped.iter().map(|why| {
            Problem::new(
                Severity::Warning,
                "file_skipped",
                format!("Not kept: {why}."),
            )
        });
        let mut problems: Vec<_> = skipped.collect();

        for path in changes.deleted {
            problems.extend(self.delete(&path, step).problems);
        }

        for (path, bytes) in changes.written {
            let done = match self.refuse_text_as_binary(&path, &bytes).await? {
                Some(refusal) => refusal,
                None => self.write(&path, bytes, step).await?,
            };
            problems.extend(done.problems);
        }

        Ok(crate::toolchain::capped(problems))
    }

    /// Shrinking a file may be meant, so a model that insists has its way. One that says it left code out does not.
    async fn refuse_stub(
        &self,
        path: &ProjectPath,
        content: &str,
        action: &Action,
    ) -> Result<Option<Done>, Halt> {
        let old = self
            .agent
            .files
            .read_screened(&self.draft, path.as_str())
            .await?;
        let Some(old) = old.filter(|_| self.forbids(path).is_none() && !self.is_package_json(path))
        else {
            return Ok(None);
        };

        let exchanges = turn::exchanges(&self.turns);
        let calls = || exchanges.iter().flat_map(|exchange| &exchange.reply.calls);
        let elsewhere = calls().filter_map(|call| match &call.action {
            Action::Write {
                path: other,
                content,
            } if ProjectPath::new(other).as_ref() != Ok(path) => Some(content.as_str()),
            _ => None,
        });
        let why = match stub::doubt(&old, content, &elsewhere.collect::<Vec<_>>().join("\n")) {
            Some(Doubt::Confessed(comment)) => format!(
                "The comment “{comment}” stands in for code that would be lost, so the old file is kept. Make your change as an edit"
            ),
            Some(Doubt::Shrunk) if calls().filter(|call| call.action == *action).count() < 2 => {
                format!(
                    "Much of the file's {} lines would be lost, so the old file is kept. Make your change as an edit or, if they are meant to go, write exactly this again",
                    old.lines().count()
                )
            }
            _ => return Ok(None),
        };

        Ok(Some(Done::refused(
            "stub_refused",
            Some(path.as_str()),
            why,
        )))
    }

    async fn change(
        &mut self,
        path: &ProjectPath,
        changes: &[Change],
        step: &str,
    ) -> Result<Done, Halt> {
        if let Some(refusal) = self.forbids(path) {
            return Ok(refusal);
        }

        let Some(text) = self
            .agent
            .files
            .read_screened(&self.draft, path.as_str())
            .await?
        else {
            return Ok(Done::refused(
                "no_such_file",
                Some(path.as_str()),
                "there is no such text file to edit. Write it whole",
            ));
        };

        match changes.iter().try_fold(text, |text, change| {
            // A model that encodes its files encodes its edits too.
            let decoded = || Change {
                find: repair::decoded(&change.find),
                replace: repair::decoded(&change.replace),
            };
            patch::apply(&text, change)
                .or_else(|why| patch::apply(&text, &decoded()).map_err(|_| why))
        }) {
            Ok(text) => self.write(path, text.into(), step).await,
            Err(why) => Ok(Done::refused(
                "edit_mismatch",
                Some(path.as_str()),
                format!("The file is unchanged. {why}"),
            )),
        }
    }

    pub(super) async fn write(
        &mut self,
        path: &ProjectPath,
        bytes: Bytes,
        step: &str,
    ) -> Result<Done, Halt> {
        if let Some(refusal) = self.forbids(path) {
            return Ok(refusal);
        }

        let files = &self.agent.files;
        let by_hand = self.run.kind == RunKind::Edit;
        let held_key = self.exposure(path).await? == Exposure::Masked;
        let written = if self.is_package_json(path) {
            let start = files.tree(&self.turns[0].draft).await?;
            let author = if by_hand {
                Author::Person
            } else {
                Author::Agent
            };

            self.agent
                .toolchain
                .merge_package_json(self.template, &start, &mut self.draft, &bytes, author)
                .await
        } else {
            files
                .write(&mut self.draft, path.clone(), bytes)
                .await
                .map(|()| Vec::new())
                .map_err(BuildError::from)
        };

        let mut problems = match written {
            Err(BuildError::Project(why)) => {
                return Ok(Done::refused("file_refused", Some(path.as_str()), why));
            }
            other => other?,
        };

        if !by_hand {
            let exposure = self.exposure(path).await?;
            problems.extend(secret_notice(path, exposure));

            if held_key && exposure == Exposure::Whole {
                let problem = Problem::new(
                    Severity::Warning,
                    "secret_file",
                    "This file held a key, which the agent is not shown.",
                );
                problems.push(
                    problem
                        .at(path)
                        .repaired("It is gone from the file now. Earlier versions still have it."),
                );
            }
        }

        // Viewers get the text again where it is not what they saw streaming, as after a repair or an edit.
        let text = files
            .read_screened(&self.draft, path.as_str())
            .await?
            .filter(|text| text.len() <= limits::SHOWN_FILE_BYTES);
        if self.shown.remove(path) != text && text.is_some() {
            self.log
                .push(Body::file(path, FileState::Writing).in_step(step));
            self.log.push(
                Body::File {
                    path: path.to_string(),
                    state: FileState::Writing,
                    text,
                }
                .in_step(step),
            );
        }

        self.log
            .push(Body::file(path, FileState::Written).in_step(step));
        Ok(Done::with(problems, "Saved."))
    }

    fn delete(&mut self, path: &ProjectPath, step: &str) -> Done {
        if self.is_package_json(path) {
            return protected(path);
        }

        if let Some(refusal) = self
            .draft
            .under(path.as_str())
            .filter(|inner| self.is_locked(inner) || self.withheld.contains(*inner))
            .chain([path])
            .find_map(|path| self.forbids(path))
        {
            return refusal;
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
            self.log
                .push(Body::file(path, FileState::Deleted).in_step(step));
        }

        if doomed.is_empty() {
            Done::new(Verdict::Answered, "There was no such file.")
        } else {
            Done::new(Verdict::Accepted, "Deleted.")
        }
    }

    /// The owner may lock a file at any time, also after a kept draft or this run has changed it.
    pub(super) async fn honour_locks(&mut self, step: &str) -> Result<(), Halt> {
        if let Some(project) = self.agent.store.project(&self.project.id).await? {
            self.project.locked = project.locked;
        }

        let head = self.agent.files.tree(&self.project.tree).await?;
        let mut draft = self.draft.clone();
        draft.restore(&head, |path| self.is_locked(path));

        if std::mem::replace(&mut self.draft, draft) != self.draft {
            let note = Problem::new(
                Severity::Warning,
                "locked_file",
                "A file was locked after it had been changed.",
            );
            self.log
                .push(Body::Problem(note.repaired("That change was undone.")).in_step(step));
        }

        Ok(())
    }

    pub(super) fn forbids(&self, path: &ProjectPath) -> Option<Done> {
        if self.is_locked(path) {
            let problem = Problem::new(
                Severity::Warning,
                "locked_file",
                "The owner has locked this file, so it was left as it is.",
            );
            return Some(Done {
                problems: vec![problem.at(path)],
                ..Done::new(Verdict::Protected, "Not changed.")
            });
        }

        if self.withheld.contains(path) {
            let message = "This file looks like a secret or a database dump, which only a person may change. It was left as it is.";
            let problem = Problem::new(Severity::Warning, "secret_file", message);
            return Some(Done {
                problems: vec![problem.at(path)],
                ..Done::new(Verdict::Protected, "Not changed.")
            });
        }

        self.template.protects(path).then(|| protected(path))
    }

    /// A lock binds the agent, and not the owner.
    pub(super) fn is_locked(&self, path: &ProjectPath) -> bool {
        self.run.kind != RunKind::Edit
            && self
                .project
                .locked
                .iter()
                .any(|locked| path.is_within(locked))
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
    Done {
        problems: vec![problem.at(path)],
        ..Done::new(Verdict::Protected, "Not changed.")
    }
}
