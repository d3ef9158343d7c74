//! Takes secrets out of text: the values of secret-looking variables, well-known key shapes, and authorization headers.

mod json;
mod shapes;
mod stream;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};

use crate::protocol::text::to_json;

pub use self::shapes::{holds_key, mask_keys};
pub use self::stream::Stream;

pub const MARK: &str = "[redacted]";
/// A shorter value, such as `true` or `1`, would be found everywhere.
const SHORTEST_SECRET: usize = 6;

#[derive(Clone)]
pub struct Redactor(Arc<Secrets>);

struct Secrets {
    /// None spans lines.
    values: Vec<String>,
    finder: AhoCorasick,
}

impl Redactor {
    /// For this process's environment.
    pub fn shared() -> Self {
        static SHARED: LazyLock<Redactor> = LazyLock::new(|| {
            let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
            Redactor::new(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
        });
        SHARED.clone()
    }

    pub fn new(variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut values = Vec::new();
        for (_, value) in variables.filter(|(name, value)| is_secret(name, value)) {
            // A key's first and last lines stay, so that its shape is still found whole.
            for line in value
                .lines()
                .map(str::trim)
                .filter(|line| line.len() >= SHORTEST_SECRET && !line.starts_with("-----"))
            {
                let escaped = to_json(&line);
                let in_url =
                    url::form_urlencoded::byte_serialize(line.as_bytes()).collect::<String>();
                values.extend([
                    line.to_owned(),
                    escaped[1..escaped.len() - 1].to_owned(),
                    in_url.replace('+', "%20"),
                    in_url,
                ]);
            }
        }

        values.sort();
        values.dedup();
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&values);

        Self(Arc::new(Secrets {
            finder: finder.expect("an environment is far below the automaton's limits"),
            values,
        }))
    }

    /// For text that may come from a terminal: its escapes go too.
    pub fn whole(&self, text: &str) -> String {
        self.text(&stream::ESCAPES.replace_all(text, ""))
    }

    /// A line that is JSON stays JSON.
    pub fn text(&self, text: &str) -> String {
        let mut copy = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            self.copy_line(line, &mut copy);
        }

        let secrets = self.find(&copy);
        if secrets.is_empty() {
            return copy;
        }

        replace_with_marks(&copy, secrets)
    }

    /// By where they start. They may overlap.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<_> = self
            .0
            .finder
            .find_iter(text)
            .map(|value| value.range())
            .chain(shapes::find(text))
            .collect();
        found.sort_by_key(|secret| secret.start);
        found
    }
}

/// Puts a mark in the place of each secret. They come in the order in which they start, and may overlap.
fn replace_with_marks(text: &str, secrets: Vec<Range<usize>>) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut done = 0;

    for secret in secrets {
        if secret.start >= done {
            clean.extend([&text[done..secret.start], MARK]);
        }
        done = done.max(secret.end);
    }

    clean + &text[done..]
}

/// Not those that only say where a secret is, as `SSH_AUTH_SOCK` and `TOKEN_FILE` do.
fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name
        .split(['_', '-', '.'])
        .map(|word| word.trim_end_matches(char::is_numeric))
        .filter(|word| !word.is_empty())
        .collect();
    let secret = |word: &&str| {
        [
            "KEY",
            "TOKEN",
            "SECRET",
            "PASSWORD",
            "PASSWD",
            "PASSPHRASE",
            "CREDENTIAL",
        ]
        .iter()
        .any(|end| word.trim_end_matches('S').ends_with(end))
            || [
                "PASS",
                "PAT",
                "AUTH",
                "AUTHORIZATION",
                "COOKIE",
                "DSN",
                "JWT",
                "WEBHOOK",
            ]
            .contains(word)
    };

    let names_a_place = matches!(
        words.last(),
        Some(&("FILE" | "PATH" | "DIR" | "SOCK" | "ENV"))
    );
    let is_a_count = name.ends_with("TOKENS") && value.parse::<u32>().is_ok();

    // As in `STEP_KEY=deploy` and `AUTH_PROVIDER=github`.
    let is_a_word = value.len() < 12
        && value.bytes().all(|c| c.is_ascii_lowercase())
        && !["PASS", "PWD", "SECRET", "TOKEN", "API"]
            .iter()
            .any(|word| name.contains(word));
    (words.iter().any(secret) || name.ends_with("_PWD"))
        && !names_a_place
        && !is_a_count
        && !is_a_word
}
