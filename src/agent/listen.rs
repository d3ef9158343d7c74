//! Follows one reply as it streams: shows it to viewers at once, and decodes its calls.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::action::Action;
use super::ahead::Ahead;
use super::arguments::PartialWrite;
use super::recover::{self, Situation};
use super::tags::{Parser, Piece};
use super::turn::{Call, Reply};
use super::{runaway, tools};
use crate::config::Limits;
use crate::events::Writer;
use crate::files::is_named_secret;
use crate::llm::{self, Block, Delta};
use crate::protocol::log::{Body, FileState};
use crate::protocol::models::Finish;
use crate::protocol::projects::ProjectPath;

/// The text that viewers have been sent for each file that is not yet written or discarded.
pub type Shown = HashMap<ProjectPath, String>;

/// Tags are read whatever the model was told to use: small models write them even when offered tools.
pub struct Listener<'a> {
    log: &'a Writer,
    step: &'a str,
    ahead: Arc<Ahead>,
    /// The arguments so far of each call that installs.
    installs: BTreeMap<usize, String>,
    parser: Parser,
    prose: String,
    actions: Vec<Action>,
    after_action: bool,
    /// The file that the tags are in, if its path is valid.
    file: Option<ProjectPath>,
    writes: BTreeMap<usize, PartialWrite>,
    shown: Shown,
    /// The reply so far, of every kind.
    recent: String,
    looped: bool,
    /// How many native calls have begun.
    native_calls: usize,
    /// A reply with more calls than this is past the run's caps, whatever their kinds.
    most_calls: usize,
}

impl<'a> Listener<'a> {
    pub fn new(log: &'a Writer, step: &'a str, ahead: Arc<Ahead>, limits: &Limits) -> Self {
        let most_calls = match (
            limits.file_calls_per_run.get(),
            limits.tool_calls_per_run.get(),
        ) {
            (Some(files), Some(tools)) => files as usize + tools as usize,
            (Some(files), None) => 2 * files as usize,
            (None, _) => usize::MAX,
        };

        let (parser, writes, installs) = Default::default();
        Self {
            log,
            step,
            ahead,
            installs,
            parser,
            prose: String::new(),
            actions: Vec::new(),
            after_action: false,
            file: None,
            writes,
            shown: Shown::new(),
            recent: String::new(),
            looped: false,
            native_calls: 0,
            most_calls,
        }
    }

    /// Breaks off a reply that has run into a loop, or past the caps on calls.
    pub fn hear(&mut self, delta: Delta) -> ControlFlow<()> {
        let (Delta::Text(text) | Delta::Thinking(text) | Delta::ToolArguments { text, .. }) =
            &delta;
        let added = text.len();
        self.recent.push_str(text);
        self.show(delta);
        self.looped = runaway::loops(&self.recent, added);

        if self.looped || self.is_past_caps() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn is_past_caps(&self) -> bool {
        self.actions.len() + self.native_calls > self.most_calls
    }

    pub fn show(&mut self, delta: Delta) {
        if self.is_past_caps() {
            return;
        }
        if let Delta::ToolArguments { call, .. } = &delta {
            self.native_calls = self.native_calls.max(call + 1);
        }

        match delta {
            Delta::Text(text) => self
                .parser
                .feed(&text)
                .into_iter()
                .for_each(|piece| self.piece(piece)),
            Delta::Thinking(text) => self.piece(Piece::Thinking(text)),
            Delta::ToolArguments { call, name, text } if name == tools::WRITE_FILE => {
                let write = self.writes.entry(call).or_default();
                let started = write.path.is_some();
                let text = write.feed(&text);

                if let Some(Ok(path)) = write.path.as_deref().map(ProjectPath::new) {
                    if !started {
                        self.start_file(&path);
                    }
                    self.extend_file(&path, text);
                }
            }
            Delta::ToolArguments { call, name, text } if name == tools::INSTALL => {
                let arguments = self.installs.entry(call).or_default();
                arguments.push_str(&text);

                if text.trim_end().ends_with('}')
                    && let Action::Install { packages } =
                        tools::action(&name, arguments, false, None)
                {
                    self.ahead.install(&packages);
                }
            }
            Delta::ToolArguments { .. } => {}
        }
    }

    pub fn finish(
        mut self,
        llm::Reply { blocks, finish }: llm::Reply,
        situation: &Situation<'_>,
    ) -> (Reply, Shown) {
        let cut = finish == Finish::Length;
        std::mem::take(&mut self.parser)
            .finish(cut)
            .into_iter()
            .for_each(|piece| self.piece(piece));
        let native = blocks.iter().filter_map(|block| match block {
            Block::ToolCall {
                id,
                name,
                arguments,
            } => Some((id, name, arguments)),
            _ => None,
        });
        let native = native.enumerate().map(|(index, (id, name, arguments))| {
            let path = self
                .writes
                .get(&index)
                .and_then(|write| write.path.as_deref());
            Call {
                id: Some(id.clone()),
                action: tools::action(name, arguments, cut, path),
            }
        });

        let native: Vec<_> = native.collect();
        if native.is_empty()
            && self
                .actions
                .iter()
                .all(|action| matches!(action, Action::Done | Action::Malformed { path: None, .. }))
        {
            let recovered = recover::actions(
                &self.prose,
                &Situation {
                    settled: situation.settled || self.actions.contains(&Action::Done),
                    ..*situation
                },
                cut,
            );
            if !recovered.is_empty() {
                self.actions = recovered;
            }
        } else if situation.new_project {
            let tagged = |file: &Action| {
                self.actions
                    .iter()
                    .any(|action| action.edited_path() == file.edited_path())
            };

            let untagged: Vec<_> = recover::named_files(&self.prose)
                .into_iter()
                .filter(|file| !tagged(file))
                .collect();
            self.actions.extend(untagged);
        }

        let calls = self
            .actions
            .into_iter()
            .map(|action| Call { id: None, action })
            .chain(native)
            .collect();
        (
            Reply {
                blocks,
                finish,
                prose: self.prose.trim().to_owned(),
                calls,
                model: None,
                looped: self.looped,
            },
            self.shown,
        )
    }

    /// For a reply that broke off.
    pub fn discard(&mut self) {
        for (path, _) in self.shown.drain() {
            self.log
                .push(Body::file(path, FileState::Discarded).in_step(self.step));
        }
    }

    fn piece(&mut self, piece: Piece) {
        // One delta can hold any number of files.
        if self.is_past_caps() {
            return;
        }
        match piece {
            Piece::Prose(text) => self.say(text),
            Piece::Thinking(text) => self.log.push(Body::Thinking { text }.in_step(self.step)),
            Piece::FileStart(path) => {
                self.file = ProjectPath::new(&path)
                    .ok()
                    .inspect(|path| self.start_file(path))
            }
            Piece::FileText(text) => self
                .file
                .clone()
                .into_iter()
                .for_each(|path| self.extend_file(&path, text.clone())),
            Piece::Action(action) => {
                if let Action::Install { packages } = &action {
                    self.ahead.install(packages);
                }
                self.actions.push(action);
                self.after_action = true;
            }
            Piece::Retraction => {
                (self.actions, self.prose) = Default::default();
                self.discard();
            }
            Piece::Markup(_) => {}
        }
    }

    /// The white space between tags is not prose: one paragraph break stands for all of it.
    fn say(&mut self, mut text: String) {
        if self.after_action {
            if text.trim().is_empty() {
                return;
            }

            let gap = if self.prose.is_empty() || self.prose.ends_with("\n\n") {
                ""
            } else if self.prose.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            (text, self.after_action) = (format!("{gap}{}", text.trim_start()), false);
        }

        self.prose.push_str(&text);
        self.log.push(Body::Text { text }.in_step(self.step));
    }

    fn start_file(&mut self, path: &ProjectPath) {
        self.shown.insert(path.clone(), String::new());
        self.log
            .push(Body::progress(&format!("Writing {path}")).in_step(self.step));
        self.log
            .push(Body::file(path, FileState::Writing).in_step(self.step));
    }

    fn extend_file(&mut self, path: &ProjectPath, text: String) {
        // Whoever has a share link reads the log.
        if is_named_secret(path) {
            return;
        }

        self.shown.entry(path.clone()).or_default().push_str(&text);
        self.log.push(
            Body::File {
                path: path.to_string(),
                state: FileState::Writing,
                text: Some(text),
            }
            .in_step(self.step),
        );
    }
}
