//! Helpers that turn values into text, and that cut text to a limit and show the cut.

use serde::Serialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The bytes that [`clip`] keeps free for its note about what was left out.
const NOTE_BYTES: usize = 40;

/// Cuts `text` to at most `max` characters. The last one is an ellipsis if anything was cut.
pub fn shorten(text: &str, max: usize) -> String {
    if text.chars().nth(max).is_none() {
        return text.to_owned();
    }

    let mut short: String = text.chars().take(max.saturating_sub(1)).collect();
    short.push('…');
    short
}

/// Turns `text` into one line of at most `max` characters, with no control characters.
pub fn single_line(text: &str, max: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    shorten(&words.join(" "), max)
}

/// Returns the first `max` characters of `text`, followed by a count of those left out.
pub fn excerpt(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        None => text.to_owned(),
        Some((end, _)) => format!(
            "{}\n[{} more characters left out]",
            &text[..end],
            text[end..].chars().count()
        ),
    }
}

/// Returns an [`excerpt`] of at most `max` bytes, including the note about what was left out.
pub fn clip(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }

    let end = text.floor_char_boundary(max.saturating_sub(NOTE_BYTES));
    excerpt(text, text[..end].chars().count())
}

/// Returns the end of `text` in at most `max` bytes. It starts at the start of a line, unless the
/// last line alone is too long.
pub fn tail(text: &str, max: usize) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(max));
    let (before, rest) = text.split_at(start);
    let starts_mid_line = !before.is_empty() && !before.ends_with('\n');

    match rest.split_once('\n') {
        Some((_, lines)) if starts_mid_line && !lines.is_empty() => lines,
        _ => rest,
    }
}

/// Returns the name under which serde writes a unit variant, such as `queued`.
pub fn wire_name(value: impl Serialize) -> String {
    to_json(&value).trim_matches('"').to_owned()
}

/// Turns an error message into a sentence, with a capital and a full stop. A first word that is
/// more than letters, such as a path, keeps its case.
pub fn to_sentence(text: &str) -> String {
    let mut sentence = text.trim().to_owned();
    if sentence
        .split_once(' ')
        .is_some_and(|(word, _)| word.bytes().all(|byte| byte.is_ascii_lowercase()))
    {
        sentence[..1].make_ascii_uppercase();
    }

    if !sentence.ends_with(['.', '!', '?', '…']) && !sentence.contains('\n') {
        sentence.push('.');
    }

    sentence
}

/// Returns the message of the innermost cause. In a network error, that is the part that says what
/// happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut cause = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

/// Serializes one of our own types. That cannot fail, because they have string keys and no fallible
/// custom serializer.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types always serialize")
}

/// Turns `name` into a file or folder name of a-z, 0-9 and hyphens, or `app` if nothing is left.
pub fn slug(name: &str) -> String {
    let unaccented: String = name.nfd().filter(|c| !is_combining_mark(*c)).collect();
    let name = unaccented.to_ascii_lowercase();
    let words: Vec<_> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "app".to_owned()
    } else {
        words.join("-")
    }
}

/// Turns a number such as `3.0` into an integer, in `value` and in the objects nested in it.
///
/// JSON Schema counts `3.0` as an integer, so clients generated from the OpenAPI document may send
/// one that way. So do scripts.
pub fn with_whole_numbers(value: Value) -> Value {
    if value.is_f64()
        && let Some(number) = value.as_f64()
        && number.fract() == 0.0
        && number.abs() < i64::MAX as f64
    {
        return Value::from(number as i64);
    }

    match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, field)| (name, with_whole_numbers(field)))
            .collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_count_characters_and_say_so() {
        assert_eq!(shorten("héllo", 5), "héllo");
        assert_eq!(shorten("héllo!", 5), "héll…");
        assert_eq!(excerpt("ééééé", 2), "éé\n[3 more characters left out]");
    }
}
