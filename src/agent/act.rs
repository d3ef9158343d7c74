//! Carries out one action, shows it as a tool, and stores what the model is told of it.

use super::action::{Action, Allowance};
use super::turn::{Outcome, Piece, Verdict};
use super::{Halt, Work, recording, turn_step};
use crate::files::Exposure;
use crate::limits;
use crate::protocol::log::{Body, State, ToolUse};
use crate::protocol::projects::{Match, Matches, ProjectPath};
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{excerpt, sentence, title};
use crate::toolchain::{BuildError, CommandLine, PACKAGE_JSON, Ran};

/// What came of an action, before it is split into events and the stored outcome.
pub(super) struct Done {
    pub outcome: Outcome,
    pub problems: Vec<Problem>,
    pub exit_code: Option<i32>,
}

impl Done {
    pub fn new(verdict: Verdict, text: impl ToString) -> Self {
        Self {
            outcome: Outcome::new(verdict, text),
            problems: Vec::new(),
            exit_code: None,
        }
    }

    /// A problem of severity error refuses the action.
    pub fn with(problems: Vec<Problem>, success: &str) -> Self {
        let (verdict, text) = match problems
            .iter()
            .find(|problem| problem.severity == Severity::Error)
        {
            Some(_) => (Verdict::Refused, "Not done as asked."),
            None => (Verdict::Accepted, success),
        };
        Self {
            problems,
            ..Self::new(verdict, text)
        }
    }

    pub fn refused(code: &str, path: Option<&str>, why: impl ToString) -> Self {
        let problem = Problem::new(Severity::Error, code, sentence(&why.to_string()));
        Self::with(
            vec![Problem {
                path: path.map(|path| title(path, limits::PATH_BYTES)),
                ..problem
            }],
            "",
        )
    }
}

impl Work<'_> {
    pub(super) async fn act(
        &mut self,
        turn: usize,
        index: usize,
        action: &Action,
    ) -> Result<(), Halt> {
        let step = turn_step(turn);
        if index == 0 {
            self.honour_locks(&step).await?;
        }

        let (name, detail) = action.describe();
        let tool = ToolUse {
            command: None,
            id: format!("{turn}.{}", index + 1),
            name: name.to_owned(),
            detail: title(&detail, limits::TOOL_DETAIL_CHARS),
            state: State::Running,
            output: None,
            exit_code: None,
        };

        if action.allowance() == Some(Allowance::Tools)
            && !matches!(action, Action::Search { .. } | Action::Asset { .. })
        {
            self.log.push(Body::progress(&tool.detail).in_step(&step));
            self.log.push(Body::Tool(tool.clone()).in_step(&step));
        }

        let mut settlement = None;
        let Done {
            mut outcome,
            problems,
            exit_code,
        } = match action {
            Action::Read { path, line } => self.read(path, line.unwrap_or(1)).await?,
            Action::Search { text } => self.search(text).await?,
            Action::Install { packages } => self.add_packages(packages, &step, &tool.id).await?,
            Action::Command { line } => self.command(line, &step, &tool.id).await?,
            Action::WebSearch { query } => {
                self.web_search(query, &format!("{}:{}", self.run.id, tool.id))
                    .await
            }
            Action::Fetch { url } => self.fetch(url).await,
            Action::Screenshot { route } => self.screenshot(route, &step, &tool.id).await?,
            Action::Asset { path, prompt } => {
                let done;
                (done, settlement) = self.make_asset(path, prompt, &step).await?;
                done
            }
            Action::Unknown { why } => Done::new(Verdict::Unanswered, sentence(why)),
            Action::Done => Done::new(Verdict::Answered, "Noted."),
            edit => self.edit(edit, &step).await?,
        };

        for problem in problems {
            outcome.notes.push(problem.to_string());
            self.log.push(Body::Problem(problem).in_step(&step));
        }

        if *action != Action::Done {
            let telling = outcome.failed()
                || matches!(
                    action,
                    Action::Command { .. } | Action::Search { .. } | Action::WebSearch { .. }
                );
            let output = telling.then(|| excerpt(&outcome.in_full(), limits::TOOL_OUTPUT_CHARS));
            self.log.push(
                Body::Tool(ToolUse {
                    state: State::ended(!outcome.failed()),
                    output,
                    exit_code,
                    ..tool
                })
                .in_step(&step),
            );
        }

        self.store(Piece::Outcome(outcome), settlement).await
    }

    async fn read(&self, path: &str, line: usize) -> Result<Done, Halt> {
        let unanswered = |why: String| Ok(Done::new(Verdict::Unanswered, sentence(&why)));
        let path = match ProjectPath::new(path) {
            Ok(path) => path,
            Err(error) => return unanswered(error.to_string()),
        };

        let Some(text) = self
            .agent
            .files
            .read_screened(&self.draft, path.as_str())
            .await?
        else {
            return unanswered(match self.draft.get(path.as_str()) {
                Some(_) if self.exposure(&path).await? == Exposure::Withheld => {
                    "the file looks like a secret or a database dump, so you are not shown it"
                        .to_owned()
                }
                Some(_) => "the file is not text".to_owned(),
                None => "there is no such file".to_owned(),
            });
        };

        // A very long line counts as several, or what lies far into it could never be read.
        let pieces = text
            .split_inclusive('\n')
            .flat_map(|line| recording::pieces(line, (self.result_chars / 2).clamp(4, 4000)));
        let mut shown = String::new();
        let mut pieces = (1..).zip(pieces).skip(line.saturating_sub(1));
        while let Some((number, piece)) = pieces.next() {
            if shown.len() + piece.len() > self.result_chars {
                let rest = piece.chars().count()
                    + pieces
                        .by_ref()
                        .map(|(_, piece)| piece.chars().count())
                        .sum::<usize>();
                shown.push_str(&format!(
                    "\n[{rest} more characters left out] Read on from line {number}, or search for what you need."
                ));
            } else {
                shown.push_str(&piece);
            }
        }

        Ok(Done::new(
            Verdict::Answered,
            if shown.is_empty() {
                "[empty]".to_owned()
            } else {
                shown
            },
        ))
    }

    async fn search(&self, wanted: &str) -> Result<Done, Halt> {
        let readable = self.agent.files.without_secrets(&self.draft).await?;
        let Matches { items, omitted } = self
            .agent
            .files
            .search(&readable, wanted, |path| self.template.protects(path))
            .await?;
        let found: String = items
            .iter()
            .map(|Match { path, line, text }| format!("{path}:{line}: {text}\n"))
            .collect();

        Ok(Done::new(
            Verdict::Answered,
            match omitted {
                0 if found.is_empty() => "No file holds that text.".to_owned(),
                0 => found,
                more => format!("{found}[{more} more matches left out]"),
            },
        ))
    }

    async fn add_packages(
        &mut self,
        packages: &[String],
        step: &str,
        call: &str,
    ) -> Result<Done, Halt> {
        if !self.template.has_packages() && packages.is_empty() {
            return Ok(Done::new(Verdict::Answered, "There is nothing to install."));
        }

        if !self.template.has_packages() {
            return Ok(Done::refused(
                "no_packages",
                None,
                "this project is plain HTML, CSS and JavaScript, and takes no packages",
            ));
        }

        if let Some(refusal) = self
            .forbids(&ProjectPath::known(PACKAGE_JSON))
            .filter(|_| !packages.is_empty())
        {
            return Ok(refusal);
        }

        let before = self.draft.clone();
        let added = async {
            let problems = self
                .agent
                .toolchain
                .add_packages(self.template, &mut self.draft, packages)
                .await?;

            // Where every package was refused, there is nothing to install.
            if problems.is_empty() || self.draft != before {
                self.install(&format!("install-{call}"), Some(step), None)
                    .await?;
            }

            Ok(problems)
        };

        match added.await {
            Ok(problems) => Ok(Done::with(problems, "Installed.")),
            Err(BuildError::Project(why)) => {
                self.draft = before;
                Ok(Done::refused("install_failed", None, why))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// An install, as a step of its own.
    pub(super) async fn install(
        &mut self,
        step: &str,
        parent: Option<&str>,
        after: Option<&str>,
    ) -> Result<(), BuildError> {
        let log = self.log;
        log.start_step(step, "Install", parent, after);
        let installed = self
            .agent
            .toolchain
            .install(self.template, &mut self.draft, &mut |text| {
                log.push(
                    Body::Log {
                        text: text.to_owned(),
                    }
                    .in_step(step),
                )
            })
            .await;
        log.end_step(step, State::ended(installed.is_ok()));

        installed
    }

    /// The same under `parent`, unless the draft's packages are installed or it takes none.
    pub(super) async fn install_missing(
        &mut self,
        step: &str,
        parent: &str,
    ) -> Result<(), BuildError> {
        if self.template.has_packages()
            && self
                .agent
                .toolchain
                .installed(self.template, &self.draft)
                .await?
                .is_none()
        {
            self.install(step, Some(parent), None).await?;
        }
        Ok(())
    }

    async fn command(&mut self, line: &str, step: &str, call: &str) -> Result<Done, Halt> {
        let command = match CommandLine::parse(line) {
            Ok(command) => command,
            Err(why) => {
                return Ok(Done::new(
                    Verdict::Unanswered,
                    format!("The command was not run: {why}."),
                ));
            }
        };

        let log = self.log;
        let toolchain = &self.agent.toolchain;
        let mut said = String::new();
        let ran = async {
            if command.needs_packages() {
                self.install_missing(&format!("install-{call}"), step)
                    .await?;
            }

            let mut both = |text: &str| {
                said.push_str(text);
                log.push(
                    Body::Log {
                        text: text.to_owned(),
                    }
                    .in_step(step),
                );
            };

            toolchain
                .run_command(self.target(), &self.draft, &command, &mut both)
                .await
        };

        let ran = ran.await;
        let mut text = excerpt(&said, self.result_chars);
        let Ran { exit, changes } = match ran {
            Ok(ran) => ran,
            Err(BuildError::Project(why)) => {
                return Ok(Done::new(
                    Verdict::Unanswered,
                    format!("The command failed, and no change of it was kept: {why}.\n{text}"),
                ));
            }
            Err(error) => return Err(error.into()),
        };

        if exit.omitted > 0 {
            let note = format!("\n[{} bytes of output left out]\n", exit.omitted);
            text.push_str(&note);
            log.push(Body::Log { text: note }.in_step(step));
        }

        match exit.code {
            Some(0) if !text.is_empty() => {}
            Some(code) => text.push_str(&format!("[exit code {code}]")),
            None => text.push_str("[killed, perhaps for using too much memory or disk]"),
        }

        let verdict = if exit.code == Some(0) {
            Verdict::Answered
        } else {
            Verdict::Unanswered
        };

        Ok(Done {
            problems: self.take_changes(changes, step).await?,
            exit_code: exit.code,
            ..Done::new(verdict, text)
        })
    }
}
