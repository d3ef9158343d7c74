//! Composes a request: instructions, the project as the run found it, earlier requests, and the run's own turns.
//!
//! Within a run each request extends the one before, so providers can cache it.

use std::fmt::Write;

use super::action::Action;
use super::turn::{self, Exchange, Verdict};
use super::{Halt, Work, tools};
use crate::build::PACKAGE_JSON;
use crate::config::Limit;
use crate::files::Tree;
use crate::llm::{Block, Message, Request, Role};
use crate::protocol::{Edits, ModelSettings, Status, excerpt, title};
use crate::store::RunFilter;

/// Code takes more tokens than prose, so this errs on the safe side.
const BYTES_PER_TOKEN: usize = 3;
/// Models with no more context than this get the short instructions, and files only on demand.
const SMALL_CONTEXT: u32 = 8192;
const INLINE_BYTES: usize = 60_000;
const MAPPED_FILES: usize = 300;
const EARLIER_RUNS: usize = 20;

const CUT_NOTICE: &str = "Your reply was cut off by the output limit. Finished files were saved; an unfinished one was discarded. \
    Go on from there with shorter files, and do not repeat what was saved.";
const REPORT_NOTICE: &str =
    "The app fails its checks, so the user cannot see it yet. Mend the cause with the smallest change that does it.";

impl Work<'_> {
    pub(super) async fn prompt(&self, model: &ModelSettings) -> Result<Request, Halt> {
        let small = model.context_tokens() <= SMALL_CONTEXT;
        let room = (model.context_tokens() - model.output_tokens()) as usize * BYTES_PER_TOKEN;
        let system = self.instructions(model.edits, small);
        let start = self.agent.files.tree(&self.turns[0].draft).await?;

        let mut opening = self
            .describe_project(
                &start,
                (room / 4).min(INLINE_BYTES),
                small && self.turns[0].draft == self.project.tree && self.project.version.is_none(),
            )
            .await?;
        opening.push_str(&self.earlier_runs(room / 8).await?);
        if self.turns[0].draft != self.project.tree {
            opening.push_str("These files hold the unfinished work of an earlier request, which the user has not seen yet. If they need no change, reply with <done/>.\n\n");
        }
        if !opening.is_empty() {
            opening.push_str("# The request\n\n");
        }
        opening.push_str(&self.run.input.content);

        let mut messages = vec![Message::text(Role::User, opening)];
        for exchange in turn::exchanges(&self.turns) {
            messages.push(Message { role: Role::Assistant, blocks: exchange.reply.blocks.clone() });
            messages.push(Message { role: Role::User, blocks: feedback(&exchange) });
        }
        drop_old_results(&mut messages, room.saturating_sub(system.len()));
        let tools = if model.edits == Edits::Tools { tools::offered(self.template.has_packages()) } else { Vec::new() };
        Ok(Request { system, messages, tools, output_tokens: model.output_tokens() })
    }

    fn instructions(&self, edits: Edits, small: bool) -> String {
        let sections = match (small, edits, self.template.has_packages()) {
            (true, Edits::Tags, true) => {
                vec![include_str!("../../prompts/small.md"), include_str!("../../prompts/small-vite-react.md")]
            }
            (true, Edits::Tags, false) => {
                vec![include_str!("../../prompts/small.md"), include_str!("../../prompts/small-vanilla.md")]
            }
            (_, edits, packages) => vec![
                include_str!("../../prompts/role.md"),
                if packages {
                    include_str!("../../prompts/vite-react.md")
                } else {
                    include_str!("../../prompts/vanilla.md")
                },
                include_str!("../../prompts/design.md"),
                if edits == Edits::Tags {
                    include_str!("../../prompts/tags.md")
                } else {
                    include_str!("../../prompts/tools.md")
                },
                include_str!("../../prompts/commands.md"),
            ],
        };
        let limits = &self.agent.config.limits;
        let count = |limit: Limit| limit.get().map_or("any number".to_owned(), |limit| limit.to_string());
        sections
            .join("\n")
            .replace("{per_turn}", &count(limits.tool_calls_per_turn))
            .replace("{per_run}", &count(limits.tool_calls_per_run))
    }

    /// A map of the files, and the text of as many as fit, the smallest first.
    async fn describe_project(&self, tree: &Tree, mut room: usize, skip: bool) -> Result<String, Halt> {
        if skip {
            return Ok(String::new());
        }
        let mut files: Vec<_> = tree.iter().filter(|(path, _)| !self.template.protects(path)).collect();
        let mut text = "# The project's files\n\n".to_owned();
        let mapped = files.len().min(MAPPED_FILES).min(room / 64);
        for (path, entry) in &files[..mapped] {
            let _ = writeln!(text, "- {path} ({} bytes)", entry.size);
        }
        if files.len() > mapped {
            let _ = writeln!(text, "- and {} more: search to find them", files.len() - mapped);
        }
        room = room.saturating_sub(text.len());
        files.sort_by_key(|(path, entry)| (path.as_str() != PACKAGE_JSON, entry.size));
        for (path, entry) in files {
            let Some(left) = room.checked_sub(entry.size as usize + path.as_str().len() + 16) else { continue };
            if let Some(content) = self.agent.files.read_text(tree, path.as_str()).await? {
                let _ = write!(text, "\n## {path}\n````\n{}\n````\n", content.trim_end());
                room = left;
            }
        }
        Ok(text + "\n")
    }

    /// As a summary: shown as replies with their files left out, they would teach the model to leave files out.
    async fn earlier_runs(&self, mut room: usize) -> Result<String, Halt> {
        let store = &self.agent.store;
        let mut entries = Vec::new();
        let earlier =
            RunFilter { project: Some(&self.project.id), before: Some(self.run.id.as_str()), ..RunFilter::default() };
        for run in store.runs(&self.run.user, &earlier, EARLIER_RUNS).await? {
            let turns = turn::load(store, &run.id).await?;
            let exchanges = turn::exchanges(&turns);
            let mut entry = format!("User: {}\n", excerpt(&run.input.content, (room / 3).clamp(100, 2000)));
            if let Some(last) = exchanges.iter().rfind(|exchange| !exchange.reply.prose.is_empty()) {
                let _ = writeln!(entry, "You: {}", title(&last.reply.prose, (room / 6).clamp(100, 800)));
            }
            if entries.is_empty() {
                let notes: Vec<_> = exchanges
                    .iter()
                    .flat_map(|exchange| &exchange.outcomes)
                    .flat_map(|outcome| &outcome.notes)
                    .map(String::as_str)
                    .collect();
                if !notes.is_empty() {
                    let _ = writeln!(entry, "Notes on your changes:\n{}", excerpt(&notes.join("\n"), room / 6));
                }
            }
            if run.summary.status != Status::Succeeded {
                let why = run.summary.error.unwrap_or_else(|| "The user stopped it.".to_owned());
                let _ = writeln!(entry, "It did not finish. {}", excerpt(&why, room / 6));
            }
            let Some(left) = room.checked_sub(entry.len()) else {
                entries.push("[Older requests are left out.]\n".to_owned());
                break;
            };
            room = left;
            entries.push(entry);
        }
        entries.reverse();
        Ok(if entries.is_empty() { String::new() } else { format!("# Earlier requests\n\n{}\n", entries.join("\n")) })
    }
}

/// Native results come first, as providers demand.
fn feedback(exchange: &Exchange<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut texts = Vec::new();
    for (call, outcome) in exchange.results() {
        match &call.id {
            Some(id) => {
                blocks.push(Block::ToolResult { id: id.clone(), text: outcome.in_full(), failed: outcome.failed() })
            }
            None if outcome.verdict == Verdict::Accepted && outcome.notes.is_empty() && exchange.report.is_some() => {}
            None if matches!(call.action, Action::Cut { path: None } | Action::Malformed { path: None, .. }) => {
                texts.push(outcome.in_full())
            }
            None => texts.push(format!("[{}]\n{}", title(&call.action.describe().1, 200), outcome.in_full())),
        }
    }
    texts.extend(exchange.was_cut().then(|| CUT_NOTICE.to_owned()));
    texts.extend(exchange.reminder.map(str::to_owned));
    texts.extend(exchange.report.map(|report| format!("{REPORT_NOTICE}\n\n{report}")));
    blocks.extend(texts.into_iter().map(|text| Block::Text { text }));
    blocks
}

/// Makes room by emptying long results, the oldest first. The newest stay, since the model has not seen them yet.
fn drop_old_results(messages: &mut [Message], room: usize) {
    let mut size: usize = messages.iter().flat_map(|message| &message.blocks).map(Block::size).sum();
    let [_, old @ .., _] = messages else { return };
    for block in old.iter_mut().filter(|message| message.role == Role::User).flat_map(|message| &mut message.blocks) {
        if let Block::Text { text } | Block::ToolResult { text, .. } = block
            && size > room
        {
            let short = excerpt(text, 200);
            size = size + short.len() - text.len();
            *text = short;
        }
    }
}
