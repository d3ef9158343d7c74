//! Removes secrets from text: the values of secret-looking environment variables, keys of
//! well-known shapes, and authorization headers.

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
pub use self::stream::RedactingStream;

/// What replaces each secret.
pub const REDACTED: &str = "[redacted]";
/// The shortest value that is redacted. A shorter one, such as `true`, would be found everywhere.
const MIN_SECRET_BYTES: usize = 6;
/// A variable is a secret if a word of its name ends in one of these, or in its plural.
const SECRET_SUFFIXES: [&str; 7] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
];
/// A variable is a secret if a whole word of its name is one of these.
const SECRET_WORDS: [&str; 8] = [
    "PASS",
    "PAT",
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "DSN",
    "JWT",
    "WEBHOOK",
];

/// Redacts text. It knows the secrets of one environment, and is cheap to clone.
#[derive(Clone)]
pub struct Redactor(Arc<Secrets>);

struct Secrets {
    /// Every spelling of every secret value. None of them spans lines.
    values: Vec<String>,
    finder: AhoCorasick,
}

impl Redactor {
    /// Returns the redactor for this process's environment.
    pub fn shared() -> Self {
        static SHARED: LazyLock<Redactor> = LazyLock::new(|| {
            let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
            Redactor::new(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
        });
        SHARED.clone()
    }

    /// Creates a redactor for the secrets among these environment variables. Each is also found
    /// when it is escaped for JSON or for a URL.
    pub fn new(variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut values = Vec::new();
        for (_, value) in variables.filter(|(name, value)| is_secret_variable(name, value)) {
            for line in value.lines().map(str::trim) {
                // A private key's first and last lines stay, so that its shape is still found
                // whole.
                if line.len() < MIN_SECRET_BYTES || line.starts_with("-----") {
                    continue;
                }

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

    /// Redacts text that may come from a terminal, and removes its escape sequences.
    pub fn redact_terminal_output(&self, text: &str) -> String {
        self.redact(&stream::ESCAPES.replace_all(text, ""))
    }

    /// Redacts text. A line that is JSON stays JSON.
    pub fn redact(&self, text: &str) -> String {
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

    /// Returns where the secrets are, sorted by their start. They may overlap.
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

/// Replaces each secret with the placeholder. `secrets` must be sorted by their start, and may
/// overlap.
fn replace_with_marks(text: &str, secrets: Vec<Range<usize>>) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut copied = 0;

    for secret in secrets {
        if secret.start >= copied {
            clean.extend([&text[copied..secret.start], REDACTED]);
        }
        copied = copied.max(secret.end);
    }

    clean + &text[copied..]
}

/// Returns whether a variable holds a secret. One that only says where a secret is, such as
/// `SSH_AUTH_SOCK` or `TOKEN_FILE`, does not.
fn is_secret_variable(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name
        .split(['_', '-', '.'])
        .map(|word| word.trim_end_matches(char::is_numeric))
        .filter(|word| !word.is_empty())
        .collect();
    let is_secret_word = |word: &&str| {
        let singular = word.trim_end_matches('S');
        SECRET_WORDS.contains(word)
            || SECRET_SUFFIXES
                .iter()
                .any(|suffix| singular.ends_with(suffix))
    };
    let has_secret_name = words.iter().any(is_secret_word) || name.ends_with("_PWD");

    let names_a_place = matches!(
        words.last(),
        Some(&("FILE" | "PATH" | "DIR" | "SOCK" | "ENV"))
    );
    let is_a_count = name.ends_with("TOKENS") && value.parse::<u32>().is_ok();

    // A short plain word is no secret, as in `STEP_KEY=deploy` and `AUTH_PROVIDER=github`.
    let is_a_word = value.len() < 12
        && value.bytes().all(|c| c.is_ascii_lowercase())
        && !["PASS", "PWD", "SECRET", "TOKEN", "API"]
            .iter()
            .any(|word| name.contains(word));

    has_secret_name && !names_a_place && !is_a_count && !is_a_word
}
