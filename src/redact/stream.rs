//! Redacts text that arrives in pieces, by holding back whatever the next piece could turn into a
//! secret.

use std::sync::LazyLock;

use regex::Regex;

use super::{Redactor, shapes};

/// The most that is held back. No secret is longer.
const HELD_BYTES: usize = 64 * 1024;

/// Matches colours and cursor moves, which could split a secret and mean nothing outside a
/// terminal.
pub static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
        .expect("it is a pattern")
});

/// The redaction of one text that arrives in pieces.
pub struct RedactingStream {
    redactor: Redactor,
    held: String,
}

impl RedactingStream {
    pub fn new(redactor: Redactor) -> Self {
        Self {
            redactor,
            held: String::new(),
        }
    }

    /// Adds a piece, and returns the redacted text that can be shown now.
    pub fn push(&mut self, piece: &str) -> String {
        self.held.push_str(piece);
        if self.held.contains('\x1b') {
            self.held = ESCAPES.replace_all(&self.held, "").into_owned();
        }
        let rest = self.held.split_off(self.releasable_len());
        self.redactor
            .redact(&std::mem::replace(&mut self.held, rest))
    }

    /// Returns whether any text is being held back.
    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    /// Returns the rest of the text, redacted. Call it when no more will come.
    pub fn finish(&mut self) -> String {
        self.redactor.redact(&std::mem::take(&mut self.held))
    }

    /// Returns the length of the held text whose meaning no later piece can change.
    fn releasable_len(&self) -> usize {
        let text = self.held.as_str();
        let last_line = line_start(text);

        let mut end = last_word_start(text);
        if may_start_json(&text[last_line..]) {
            end = end.min(last_line);
        }
        if let Some(start) = shapes::incomplete_secret_start(text) {
            end = end.min(start);
        }
        for value in &self.redactor.0.values {
            if let Some(start) = partial_match_start(text, last_line, value) {
                end = end.min(start);
            }
        }
        end = end.max(text.floor_char_boundary(text.len().saturating_sub(HELD_BYTES)));

        if end < text.len() {
            end = self.move_out_of_secrets(end);
        }
        end
    }

    /// Moves a cut so that it neither splits a secret, nor parts one from the text before it on its
    /// line, which may be what shows it to be a secret.
    fn move_out_of_secrets(&self, mut cut: usize) -> usize {
        let text = self.held.as_str();
        for secret in self.redactor.find(text).into_iter().rev() {
            let context = text.floor_char_boundary(secret.start.saturating_sub(1024));
            let start = line_start(&text[..secret.start]).max(context);
            if start < cut && cut < secret.end {
                let is_too_long_to_hold = text.len() - start > 2 * HELD_BYTES;
                cut = if is_too_long_to_hold {
                    secret.end
                } else {
                    start
                };
            }
        }
        cut
    }
}

/// Returns where the last line of `text` starts.
fn line_start(text: &str) -> usize {
    text.rfind('\n').map_or(0, |end| end + 1)
}

/// Returns where the last word starts, or the length of `text` if that word can begin no secret.
fn last_word_start(text: &str) -> usize {
    let start = text
        .trim_end_matches(|c: char| c.is_ascii_graphic() || c == '\x1b')
        .len();

    // A test runner's dots and a progress bar should be shown as they come.
    let is_progress = text[start..].bytes().all(|byte| b".#=*".contains(&byte));
    if is_progress { text.len() } else { start }
}

/// Returns whether `line` could be the start of JSON. A prefix such as `[1/3]` does not count.
fn may_start_json(line: &str) -> bool {
    let line = line.trim_start();
    match line.strip_prefix('[') {
        Some(rest) => {
            let rest = rest.trim_start();
            rest.is_empty() || rest.starts_with(['{', '[', '"'])
        }
        None => line.starts_with('{'),
    }
}

/// Returns where `text` ends in a beginning of `value`, looking no further back than `earliest`.
fn partial_match_start(text: &str, earliest: usize, value: &str) -> Option<usize> {
    let from = text.ceil_char_boundary(text.len().saturating_sub(value.len()).max(earliest));
    text[from..]
        .char_indices()
        .map(|(offset, _)| from + offset)
        .find(|&start| value.starts_with(&text[start..]))
}
