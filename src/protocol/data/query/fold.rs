//! Folds text for searching, so that case and accents make no difference.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::protocol::data::{Document, ExactJson};

/// Returns text in lower case and without accents. Each control character becomes a space.
///
/// The store keeps folded text, and `templates/data` folds the same way.
pub fn fold(text: &str) -> String {
    let letters = text.nfkd().filter(|letter| !is_combining_mark(*letter));

    let mut folded = String::with_capacity(text.len());
    for letter in letters.flat_map(char::to_lowercase) {
        // Unicode does not take these letters apart.
        match letter {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            control if control.is_control() => folded.push(' '),
            other => folded.push(other),
        }
    }
    folded
}

/// Returns all that a search looks at in a stored document, folded: each text, alone or in a list,
/// on a line of its own. A file stands there by its name.
pub fn searchable_text(document: &Document) -> String {
    let mut lines = Vec::new();
    for (name, field) in &document.fields {
        match document.files.get(name) {
            Some(file) => lines.push(fold(&file.name)),
            None => lines.extend(texts_of(field)),
        }
    }
    lines.join("\n")
}

/// Returns a value's text, or the texts in its list, folded.
pub(super) fn texts_of(value: &ExactJson) -> Vec<String> {
    match value.value() {
        Value::String(text) => vec![fold(&text)],
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(fold).collect(),
        _ => Vec::new(),
    }
}
