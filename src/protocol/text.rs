//! Turning values into text, and cutting text to a limit visibly.

use serde::Serialize;
use serde_json::Value;

/// At most `max` characters, the last being an ellipsis where something was cut.
pub fn shorten(text: &str, max: usize) -> String {
    if text.chars().nth(max).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(max.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// One short line, with no control characters.
pub fn title(text: &str, max: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    shorten(&words.join(" "), max)
}

/// The first `max` characters, followed by a count of those left out.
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

/// An [`excerpt`] of at most `max` bytes, the count included.
pub fn clip(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    excerpt(
        text,
        text[..text.floor_char_boundary(max.saturating_sub(40))]
            .chars()
            .count(),
    )
}

/// The end of the text in at most `max` bytes: whole lines, unless the last alone is longer.
pub fn tail(text: &str, max: usize) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(max));
    let (before, rest) = text.split_at(start);
    match rest.split_once('\n') {
        Some((_, lines)) if !before.is_empty() && !before.ends_with('\n') && !lines.is_empty() => {
            lines
        }
        _ => rest,
    }
}

/// How a unit variant is spelled on the wire.
pub fn word(value: impl Serialize) -> String {
    to_json(&value).trim_matches('"').to_owned()
}

/// An error's text as a sentence of its own. A first word that is more than letters, such as a path, keeps its case.
pub fn sentence(text: &str) -> String {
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

/// The innermost cause, which for a network error is the part that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// For our own types, which have string keys and no custom serializer that can fail.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types always serialize")
}

/// A name for a file or a folder, in a-z, 0-9 and hyphens.
pub fn slug(name: &str) -> String {
    let unaccented = unicode_normalization::UnicodeNormalization::nfd(name)
        .filter(|c| !unicode_normalization::char::is_combining_mark(*c));
    let name = unaccented.collect::<String>().to_ascii_lowercase();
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

/// To JSON Schema, and so to clients that are made from the OpenAPI document, 3.0 is an integer. Scripts write it so too.
pub fn with_whole_numbers(value: Value) -> Value {
    match (
        value.as_f64().filter(|number| {
            value.is_f64() && number.fract() == 0.0 && number.abs() < i64::MAX as f64
        }),
        value,
    ) {
        (Some(whole), _) => (whole as i64).into(),
        (_, Value::Object(fields)) => fields
            .into_iter()
            .map(|(name, field)| (name, with_whole_numbers(field)))
            .collect(),
        (_, other) => other,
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
