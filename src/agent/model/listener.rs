//! Follows one reply as it streams: shows it to viewers at once, and decodes its calls.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::repetition;
use crate::agent::conversation::Conversation;
use crate::agent::parse::partial_write::PartialWrite;
use crate::agent::parse::tags::{Parser, Segment};
use crate::agent::parse::untagged::{self, Situation};
use crate::agent::tools::install_packages::InstallPackages;
use crate::agent::tools::write_file::WriteFile;
use crate::agent::tools::{self, Action, Tool};
use crate::agent::turn::{Call, Exchange, Reply};
use crate::config::Limits;
use crate::events::Writer;
use crate::files::is_named_secret;
use crate::llm::{self, Block, Delta};
use crate::pipeline::{Preparer, StreamedFiles};
use crate::protocol::log::{EventBody, FileState};
use crate::protocol::projects::ProjectPath;

/// The state of a reply that is arriving.
///
/// Tags are read even if the model was told to call tools, since small models write them anyway.
pub struct Listener<'a> {
    log: &'a Writer,
    step: &'a str,
    preparer: Arc<Preparer>,
    /// A reply with more calls than this is past the run's limits, whatever their kinds.
    max_calls: usize,

    /// All that has arrived, of every kind, for noticing a loop.
    received: String,
    looped: bool,
    streamed: StreamedFiles,

    parser: Parser,
    prose: String,
    tag_actions: Vec<Action>,
    printed_call: bool,
    /// Whether no prose has come since the last tag's action.
    is_after_action: bool,
    /// The file whose tag is open, if its path is valid.
    open_file: Option<ProjectPath>,

    /// How many native calls have begun.
    native_calls: usize,
    /// The native calls that write a file, by their index.
    writes: BTreeMap<usize, PartialWrite>,
    /// The arguments so far of the native calls that install, by their index.
    installs: BTreeMap<usize, String>,
}

impl<'a> Listener<'a> {
    /// Creates a listener that logs in `step`.
    pub fn new<'run: 'a>(conversation: &Conversation<'run>, step: &'a str) -> Self {
        Self {
            log: conversation.context.log,
            step,
            preparer: conversation.pipeline.preparer().clone(),
            max_calls: max_calls(&conversation.context.config.limits),
            received: String::new(),
            looped: false,
            streamed: StreamedFiles::new(),
            parser: Parser::default(),
            prose: String::new(),
            tag_actions: Vec::new(),
            printed_call: false,
            is_after_action: false,
            open_file: None,
            native_calls: 0,
            writes: BTreeMap::new(),
            installs: BTreeMap::new(),
        }
    }

    /// Shows a delta, and breaks off a reply that has run into a loop or past the limits on calls.
    pub fn on_delta(&mut self, delta: Delta) -> ControlFlow<()> {
        let (Delta::Text(text) | Delta::Thinking(text) | Delta::ToolArguments { text, .. }) =
            &delta;
        self.received.push_str(text);
        self.looped = repetition::ends_in_loop(&self.received, text.len());
        self.show(delta);

        if self.looped || self.has_too_many_calls() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Shows a delta to viewers, and notes the actions in it.
    pub fn show(&mut self, delta: Delta) {
        if self.has_too_many_calls() {
            return;
        }

        match delta {
            Delta::Text(text) => {
                for segment in self.parser.feed(&text) {
                    self.on_segment(segment);
                }
            }
            Delta::Thinking(text) => self.on_segment(Segment::Thinking(text)),
            Delta::ToolArguments { call, name, text } => {
                self.native_calls = self.native_calls.max(call + 1);
                if name == WriteFile::NAME {
                    self.on_write_arguments(call, &text);
                } else if name == InstallPackages::NAME {
                    self.on_install_arguments(call, &text);
                }
            }
        }
    }

    /// Returns the finished reply with its calls, and tells the draft which files viewers have
    /// seen.
    pub fn finish(mut self, reply: llm::Reply, conversation: &mut Conversation<'_>) -> Reply {
        let was_cut = reply.finish.is_cut();
        for segment in std::mem::take(&mut self.parser).finish(was_cut) {
            self.on_segment(segment);
        }

        let native_calls = self.decode_native_calls(&reply.blocks, was_cut);
        self.recover_untagged_files(situation(conversation), !native_calls.is_empty(), was_cut);

        let mut calls = Vec::new();
        for action in self.tag_actions {
            // A server may pass on the text of a call that it has also decoded.
            if native_calls.iter().all(|call| call.action != action) {
                calls.push(Call { id: None, action });
            }
        }
        calls.extend(native_calls);

        conversation.draft.streamed = self.streamed;
        Reply {
            blocks: reply.blocks,
            finish: reply.finish,
            prose: self.prose.trim().to_owned(),
            calls,
            model: None,
            prompt: None,
            looped: self.looped,
            printed_call: self.printed_call,
        }
    }

    /// Tells viewers to drop the files that have been streamed, as when the reply has broken off.
    pub fn discard_files(&mut self) {
        for (path, _) in self.streamed.drain() {
            self.log
                .push(EventBody::file(path, FileState::Discarded).in_step(self.step));
        }
    }

    fn has_too_many_calls(&self) -> bool {
        self.tag_actions.len() + self.native_calls > self.max_calls
    }

    fn on_write_arguments(&mut self, call: usize, json: &str) {
        let write = self.writes.entry(call).or_default();
        let had_path = write.path.is_some();
        let content = write.feed(json);
        let Some(Ok(path)) = write.path.as_deref().map(ProjectPath::new) else {
            return;
        };

        if !had_path {
            self.start_file(&path);
        }
        self.extend_file(&path, content);
    }

    /// Starts an install in the background as soon as its arguments are complete.
    fn on_install_arguments(&mut self, call: usize, json: &str) {
        let arguments = self.installs.entry(call).or_default();
        arguments.push_str(json);

        if json.trim_end().ends_with('}')
            && let Action::Install(install) =
                tools::decode_call(InstallPackages::NAME, arguments, false, None)
        {
            self.preparer.expect_install(&install.packages);
        }
    }

    fn on_segment(&mut self, segment: Segment) {
        // One delta can hold any number of files, so the limit is checked for each segment.
        if self.has_too_many_calls() {
            return;
        }

        match segment {
            Segment::Prose(text) => self.on_prose(text),
            Segment::Thinking(text) => self
                .log
                .push(EventBody::Thinking { text }.in_step(self.step)),
            Segment::FileStart(path) => {
                self.open_file = ProjectPath::new(&path).ok();
                if let Some(path) = self.open_file.clone() {
                    self.start_file(&path);
                }
            }
            Segment::FileText(text) => {
                if let Some(path) = self.open_file.clone() {
                    self.extend_file(&path, text);
                }
            }
            Segment::Action(action) => {
                if let Action::Install(install) = &action {
                    self.preparer.expect_install(&install.packages);
                }
                self.tag_actions.push(action);
                self.is_after_action = true;
            }
            Segment::PrintedCall => self.printed_call = true,
            Segment::Retraction => {
                self.printed_call = false;
                self.tag_actions.clear();
                self.prose.clear();
                self.discard_files();
            }
            Segment::Markup(_) => {}
        }
    }

    /// Logs prose. The white space between tags is not prose: one paragraph break stands for it
    /// all.
    fn on_prose(&mut self, mut text: String) {
        if self.is_after_action {
            if text.trim().is_empty() {
                return;
            }

            let paragraph_break = if self.prose.is_empty() || self.prose.ends_with("\n\n") {
                ""
            } else if self.prose.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            text = format!("{paragraph_break}{}", text.trim_start());
            self.is_after_action = false;
        }

        self.prose.push_str(&text);
        self.log.push(EventBody::Text { text }.in_step(self.step));
    }

    fn start_file(&mut self, path: &ProjectPath) {
        self.streamed.insert(path.clone(), String::new());
        self.log
            .push(EventBody::progress(&format!("Writing {path}")).in_step(self.step));
        self.log
            .push(EventBody::file(path, FileState::Writing).in_step(self.step));
    }

    fn extend_file(&mut self, path: &ProjectPath, text: String) {
        // Anyone with a share link can read the log.
        if is_named_secret(path) {
            return;
        }

        self.streamed
            .entry(path.clone())
            .or_default()
            .push_str(&text);
        let event = EventBody::File {
            path: path.to_string(),
            state: FileState::Writing,
            text: Some(text),
        };
        self.log.push(event.in_step(self.step));
    }

    fn decode_native_calls(&self, blocks: &[Block], was_cut: bool) -> Vec<Call> {
        let mut calls = Vec::new();

        for block in blocks {
            if let Block::ToolCall {
                id,
                name,
                arguments,
            } = block
            {
                let write = self.writes.get(&calls.len());
                let path = write.and_then(|write| write.path.as_deref());
                calls.push(Call {
                    id: Some(id.clone()),
                    action: tools::decode_call(name, arguments, was_cut, path),
                });
            }
        }

        calls
    }

    /// Adds actions for the code that the model put in its prose, where it meant that as files.
    fn recover_untagged_files(
        &mut self,
        mut situation: Situation<'_>,
        has_native_calls: bool,
        was_cut: bool,
    ) {
        let has_tag_calls = self
            .tag_actions
            .iter()
            .any(|action| !matches!(action, Action::Done | Action::Malformed { path: None, .. }));

        if !has_native_calls && !has_tag_calls {
            situation.has_finished |= self.tag_actions.contains(&Action::Done);
            let recovered = untagged::recover_actions(&self.prose, &situation, was_cut);
            if !recovered.is_empty() {
                self.tag_actions = recovered;
            }
        } else if situation.is_new_project {
            let mut files = untagged::named_files(&self.prose);
            files.retain(|file| {
                self.tag_actions
                    .iter()
                    .all(|action| action.edited_path() != file.edited_path())
            });
            self.tag_actions.extend(files);
        }
    }
}

/// Returns the number of calls past which one reply is sure to break the run's limits.
fn max_calls(limits: &Limits) -> usize {
    match (
        limits.file_calls_per_run.get(),
        limits.tool_calls_per_run.get(),
    ) {
        (Some(files), Some(tools)) => files as usize + tools as usize,
        (Some(files), None) => 2 * files as usize,
        (None, _) => usize::MAX,
    }
}

/// Gathers what is needed to judge whether the code in a reply's prose is meant as files.
fn situation<'c>(conversation: &'c Conversation<'_>) -> Situation<'c> {
    let exchanges = conversation.exchanges();
    let head = &conversation.draft.project.tree;
    let is_unchanged = conversation
        .turns
        .last()
        .is_some_and(|turn| turn.draft == *head);

    let has_finished = exchanges
        .iter()
        .rev()
        .take_while(|exchange| exchange.report.is_none())
        .any(Exchange::edited);
    let was_asked = exchanges
        .iter()
        .flat_map(|exchange| &exchange.reply.calls)
        .any(|call| untagged::is_question(&call.action));

    Situation {
        is_new_project: conversation.is_new_project() && is_unchanged,
        draft: &conversation.draft.tree,
        has_finished,
        was_asked,
    }
}
