//! Shows the model the project: a map of the files, and the text of those that it is likeliest to need.

use std::collections::HashSet;
use std::fmt::Write;

use super::instructions::AGENTS_FILE;
use crate::agent::action::Action;
use crate::agent::turn::Exchange;
use crate::agent::{Halt, Work};
use crate::protocol::projects::ProjectPath;

const MAPPED_FILES: usize = 300;
/// Without their extensions.
const ENTRY_POINTS: [&str; 8] = [
    "package",
    "index",
    "style",
    "script",
    "src/App",
    "src/index",
    "src/app/page",
    "src/app/layout",
];

impl Work<'_> {
    /// The files as they stood after `done`.
    pub(super) async fn describe_project(
        &self,
        done: &[Exchange<'_>],
        room: usize,
    ) -> Result<String, Halt> {
        let start = self.agent.files.tree(&self.turns[0].draft).await?;
        let tree = self
            .agent
            .files
            .tree(done.last().map_or(&self.turns[0].draft, |last| last.after))
            .await?;
        let tree = self.agent.files.without_secrets(&tree).await?;
        let request = self.run.input.content.to_lowercase();
        let words: HashSet<_> = request.split(|c: char| !c.is_alphanumeric()).collect();
        let trouble = done.last().and_then(|last| last.report).unwrap_or_default();
        let read = done
            .iter()
            .flat_map(|exchange| &exchange.reply.calls)
            .filter_map(|call| match &call.action {
                Action::Read { path, .. } => Some(path.as_str()),
                _ => None,
            });
        let read: HashSet<_> = read.collect();
        let remoteness = |path: &ProjectPath| {
            let stem = path
                .as_str()
                .rsplit_once('.')
                .map_or(path.as_str(), |(stem, _)| stem);
            let named = words.contains(
                stem.rsplit('/')
                    .next()
                    .unwrap_or_default()
                    .to_lowercase()
                    .as_str(),
            );
            [
                trouble.contains(path.as_str()),
                named,
                read.contains(path.as_str()),
                tree.get(path.as_str()) != start.get(path.as_str()),
                ENTRY_POINTS.contains(&stem),
            ]
            .map(|near| !near)
        };

        let mut files: Vec<_> = tree
            .iter()
            .filter(|(path, _)| !self.template.protects(path))
            .collect();
        files.sort_by_cached_key(|(path, entry)| (remoteness(path), entry.size));

        let mut left = room / 2;
        let lines = files
            .iter()
            .take(MAPPED_FILES)
            .map(|(path, entry)| format!("- {path} ({} bytes)\n", entry.size));
        let mut lines: Vec<_> = lines
            .take_while(|line| {
                left.checked_sub(line.len())
                    .map(|rest| left = rest)
                    .is_some()
            })
            .collect();
        lines.sort();
        let mut text = format!("# The project's files\n\n{}", lines.concat());

        if files.len() > lines.len() {
            let _ = writeln!(
                text,
                "- and {} more: search to find them",
                files.len() - lines.len()
            );
        }

        // In a large project, a file that nothing points to is not worth its tokens.
        let all_fit = files.iter().map(|(_, entry)| entry.size).sum::<u64>() <= 2 * room as u64
            && files.len() <= MAPPED_FILES / 3;
        files.retain(|(path, _)| {
            path.as_str() != AGENTS_FILE && (all_fit || remoteness(path).contains(&false))
        });

        // The skill pack says how to use the data client in far fewer words than it has.
        for (client, _) in self.template.data_client() {
            let is_in_play = read.contains(client)
                || trouble.contains(client)
                || tree.get(client) != start.get(client);
            files.retain(|(path, _)| path.as_str() != *client || is_in_play);
        }

        for (path, entry) in files {
            if text.len() + entry.size as usize + path.as_str().len() + 16 <= room
                && let Some(content) = self.agent.files.read_text(&tree, path.as_str()).await?
            {
                let _ = write!(text, "\n## {path}\n````\n{}\n````\n", content.trim_end());
            }
        }

        Ok(text + "\n")
    }
}
