//! Describes the conversation before this run: the latest requests in some detail, and older ones
//! in a line each.
//!
//! It is a summary, and not a series of replies. Replies with their files left out would teach the
//! model to leave files out.

use crate::agent::attached;
use crate::agent::conversation::history::{DETAILED_REQUESTS, EarlierRequest, History};
use crate::agent::text::clip_fairly;
use crate::protocol::text::{clip, single_line};

/// Returns the section on earlier requests, in about `room` bytes. Pending requests may take up to
/// `spare` bytes more.
pub fn describe(history: &History, room: usize, spare: usize) -> String {
    let pending_count = history
        .earlier
        .iter()
        .take_while(|earlier| earlier.is_pending)
        .count();
    let (pending, finished) = history.earlier.split_at(pending_count);

    let in_full = pending
        .iter()
        .map(|earlier| describe_in_detail(earlier, usize::MAX))
        .collect();
    let mut entries = clip_fairly(in_full, room / 2 + spare);
    let pending_len: usize = entries.iter().map(String::len).sum();
    let left = room.saturating_sub(pending_len.saturating_sub(spare));

    entries.extend(describe_finished(finished, room, left));
    entries.reverse();

    if !history.manual_runs.is_empty() {
        let runs = clip(&history.manual_runs.join("; "), 300);
        entries.push(format!("Since then, by the user's own hand: {runs}"));
    }
    if entries.is_empty() {
        return String::new();
    }

    format!("# Earlier requests\n\n{}\n\n", entries.join("\n\n"))
}

/// Describes `requests`, newest first, in the `left` bytes that remain of the section's `room`.
fn describe_finished(requests: &[EarlierRequest], room: usize, mut left: usize) -> Vec<String> {
    let mut entries = Vec::new();
    let Some((first, later)) = requests.split_last() else {
        return entries;
    };

    // The first request says what the app is for, so it is never left out.
    let first = describe_in_detail(first, if later.is_empty() { left } else { left / 4 });
    left = left.saturating_sub(first.len());

    for (age, earlier) in later.iter().enumerate() {
        let entry = if age < DETAILED_REQUESTS && left > room / 3 {
            describe_in_detail(earlier, room / 3)
        } else {
            format!("User: {}", single_line(&earlier.request, 100))
        };

        if entry.len() + 2 > left {
            entries.push(format!("[{} requests are left out.]", later.len() - age));
            break;
        }
        left -= entry.len() + 2;
        entries.push(entry);
    }

    entries.push(first);
    entries
}

fn describe_in_detail(earlier: &EarlierRequest, room: usize) -> String {
    let images = earlier.images.iter().map(|image| image.path.clone());
    let paths: Vec<_> = images
        .chain(earlier.files.iter().map(attached::path_of))
        .collect();
    let parts = [
        ("User", &earlier.request),
        ("Attached", &paths.join(", ")),
        ("You", &earlier.answer),
        ("Notes", &earlier.notes),
    ];

    let mut lines = Vec::new();
    for (label, text) in parts {
        if !text.is_empty() {
            lines.push(format!("{label}: {text}"));
        }
    }

    clip_fairly(lines, room).join("\n")
}
