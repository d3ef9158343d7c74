//! Redacts text that comes in pieces, by holding back whatever the next piece could make a secret of.

use std::sync::LazyLock;

use regex::Regex;

use super::{Redactor, shapes};

/// No secret is longer, so nothing needs to wait behind more.
const HELD_BYTES: usize = 64 * 1024;

/// Colours and cursor moves, which could stand inside a secret and mean nothing off a terminal.
pub static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
        .expect("it is a pattern")
});

pub struct Stream {
    redactor: Redactor,
    held: String,
}

impl Stream {
    pub fn new(redactor: Redactor) -> Self {
        Self {
            redactor,
            held: String::new(),
        }
    }

    /// What can be shown now.
    pub fn push(&mut self, piece: &str) -> String {
        self.held.push_str(piece);
        if self.held.contains('\x1b') {
            self.held = ESCAPES.replace_all(&self.held, "").into_owned();
        }
        let rest = self.held.split_off(self.settled());
        self.redactor.text(&std::mem::replace(&mut self.held, rest))
    }

    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    /// The rest, when no more of this text will come.
    pub fn finish(&mut self) -> String {
        self.redactor.text(&std::mem::take(&mut self.held))
    }

    /// The length of what no later piece can change the meaning of.
    fn settled(&self) -> usize {
        let text = self.held.as_str();
        let line = text.rfind('\n').map_or(0, |end| end + 1);
        let word = text
            .trim_end_matches(|c: char| c.is_ascii_graphic() || c == '\x1b')
            .len();

        // A test runner's dots begin no secret, and `[1/3]` no JSON.
        let word = if text[word..].bytes().all(|c| b".#=*".contains(&c)) {
            text.len()
        } else {
            word
        };

        let start = text[line..].trim_start();
        let json = start
            .strip_prefix('[')
            .map_or(start.starts_with('{'), |rest| {
                rest.trim_start()
                    .chars()
                    .next()
                    .is_none_or(|c| "{[\"".contains(c))
            })
            .then_some(line);

        let begun = self.redactor.0.values.iter().filter_map(|value| {
            let from = text.ceil_char_boundary(text.len().saturating_sub(value.len()).max(line));
            text[from..]
                .char_indices()
                .map(|(at, _)| from + at)
                .find(|&at| value.starts_with(&text[at..]))
        });
        let mut end = begun
            .chain(json)
            .chain(shapes::open_from(text))
            .fold(word, usize::min);
        end = end.max(text.floor_char_boundary(text.len().saturating_sub(HELD_BYTES)));

        if end < text.len() {
            // A secret is not cut in two, and neither is it parted from what shows it to be one.
            for secret in self.redactor.find(text).into_iter().rev() {
                let start = text[..secret.start].rfind('\n').map_or(0, |end| end + 1);
                let start = start.max(text.floor_char_boundary(secret.start.saturating_sub(1024)));
                if start < end && end < secret.end {
                    end = if text.len() - start > 2 * HELD_BYTES {
                        secret.end
                    } else {
                        start
                    };
                }
            }
        }

        end
    }
}
