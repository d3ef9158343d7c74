//! Shows the model the project: a list of the files, and the text of those that it is likeliest to
//! need.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt::Write;

use super::instructions::AGENTS_FILE;
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::text::count_fitting;
use crate::agent::tools::Action;
use crate::agent::turn::Exchange;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;

const MAX_LISTED_FILES: usize = 300;

/// The paths of the files where an app starts, without their extensions.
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

/// A file that the model may be shown.
struct RankedFile<'a> {
    path: &'a ProjectPath,
    size: usize,
    relevance: Relevance,
}

/// The reasons to show a file. The order of the fields is their order of importance.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Relevance {
    is_in_report: bool,
    is_in_request: bool,
    was_read: bool,
    was_changed: bool,
    is_entry_point: bool,
}

/// Describes the files as they stood after `exchanges`, in at most about `room` bytes.
pub async fn describe(
    conversation: &Conversation<'_>,
    exchanges: &[Exchange<'_>],
    room: usize,
) -> Result<String, RunError> {
    let files = conversation.context.files;
    let start = files.tree(&conversation.draft.start).await?;
    let current = exchanges
        .last()
        .map_or(&conversation.draft.start, |last| last.after);
    let tree = files.tree(current).await?;
    let tree = files.without_secrets(&tree).await?;

    let ranked = rank_files(conversation, exchanges, &start, &tree);
    let mut text = list_files(&ranked, room / 2);

    let data_client = conversation.draft.template.data_client();
    let is_client = |file: &RankedFile<'_>| {
        data_client
            .iter()
            .any(|(path, _)| *path == file.path.as_str())
    };
    let own_files = ranked.iter().filter(|file| !is_client(file));
    let total_size: usize = own_files.map(|file| file.size).sum();
    let is_small_project = total_size <= 2 * room && ranked.len() <= MAX_LISTED_FILES / 3;

    for file in &ranked {
        let path = file.path.as_str();
        let relevance = file.relevance;

        let is_wanted = if is_client(file) {
            // The data skill explains the client in far fewer words than its source has.
            relevance.is_in_report || relevance.was_read
        } else {
            // In a large project, a file that nothing points to is not worth its tokens.
            path != AGENTS_FILE && (is_small_project || relevance != Relevance::default())
        };
        let fits = text.len() + file.size + path.len() + 16 <= room;

        if is_wanted
            && fits
            && let Some(content) = files.read_screened(&tree, path).await?
        {
            let _ = write!(text, "\n## {path}\n````\n{}\n````\n", content.trim_end());
        }
    }

    text.push('\n');
    Ok(text)
}

/// Returns the files that are not the toolchain's, the most relevant first and then the smallest.
fn rank_files<'t>(
    conversation: &Conversation<'_>,
    exchanges: &[Exchange<'_>],
    start: &Tree,
    tree: &'t Tree,
) -> Vec<RankedFile<'t>> {
    let request = conversation.request().to_lowercase();
    let request_words: HashSet<_> = request.split(|c: char| !c.is_alphanumeric()).collect();
    let report = exchanges
        .last()
        .and_then(|last| last.report)
        .unwrap_or_default();

    let mut read_paths = HashSet::new();
    for call in exchanges.iter().flat_map(|exchange| &exchange.reply.calls) {
        if let Action::Read(read) = &call.action {
            read_paths.insert(read.path.as_str());
        }
    }

    let mut ranked = Vec::new();
    for (path, entry) in tree.iter() {
        if conversation.draft.template.protects(path) {
            continue;
        }

        let full_path = path.as_str();
        let stem = full_path
            .rsplit_once('.')
            .map_or(full_path, |(stem, _)| stem);
        let name = stem.rsplit('/').next().unwrap_or_default().to_lowercase();
        let relevance = Relevance {
            is_in_report: report.contains(full_path),
            is_in_request: request_words.contains(name.as_str()),
            was_read: read_paths.contains(full_path),
            was_changed: start.get(full_path) != Some(entry),
            is_entry_point: ENTRY_POINTS.contains(&stem),
        };
        ranked.push(RankedFile {
            path,
            size: entry.size as usize,
            relevance,
        });
    }

    ranked.sort_by_key(|file| (Reverse(file.relevance), file.size));
    ranked
}

/// Lists, by path, as many of the most relevant files as fit in `room`.
fn list_files(ranked: &[RankedFile<'_>], room: usize) -> String {
    let mut lines: Vec<_> = ranked
        .iter()
        .take(MAX_LISTED_FILES)
        .map(|file| format!("- {} ({} bytes)\n", file.path, file.size))
        .collect();
    lines.truncate(count_fitting(lines.iter().map(String::len), room));
    lines.sort();

    let mut text = format!("# The project's files\n\n{}", lines.concat());
    let omitted = ranked.len() - lines.len();
    if omitted > 0 {
        let _ = writeln!(text, "- and {omitted} more: search to find them");
    }

    text
}
