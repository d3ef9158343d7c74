//! Notices and decodes code that a model wrote with HTML entities in place of `<`, `>` and `&`.

use super::is_code;
use crate::protocol::projects::ProjectPath;

/// `&amp;` comes last, so that `&amp;lt;` is decoded only once.
const ENTITIES: [(&str, &str); 7] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&#x27;", "'"),
    ("&apos;", "'"),
    ("&amp;", "&"),
];

const ENCODED_OPERATORS: [&[u8]; 5] = [
    b"=&gt;",
    b" &gt; ",
    b" &gt;= ",
    b" &amp;&amp; ",
    b"&lt;&gt;",
];

/// Replaces each entity with its character.
pub fn decode(text: &str) -> String {
    let mut text = text.to_owned();
    for (entity, character) in ENTITIES {
        text = text.replace(entity, character);
    }

    text
}

/// Returns the decoded file if its entities cannot be intended.
pub(super) fn decode_if_encoded(path: &ProjectPath, content: &str) -> Option<String> {
    let is_encoded = match path.extension() {
        "html" | "htm" | "svg" | "xml" => content.trim_start().starts_with("&lt;"),
        // Beside a real tag, an entity may be JSX text.
        extension => is_code(extension) && !has_closing_tag(content) && has_entity_in_code(content),
    };

    is_encoded.then(|| decode(content))
}

fn has_closing_tag(content: &str) -> bool {
    content
        .split("</")
        .skip(1)
        .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '>'))
}

/// Returns whether an entity stands where only an operator or a tag could: outside strings, regular
/// expressions and comments.
fn has_entity_in_code(content: &str) -> bool {
    let bytes = content.as_bytes();
    let mut position = 0;

    while let Some(&byte) = bytes.get(position) {
        let rest = &bytes[position..];
        if starts_with_encoded_syntax(rest) {
            return true;
        }

        position = match byte {
            b'/' if rest.starts_with(b"//") => skip_past(content, position, "\n"),
            b'/' if rest.starts_with(b"/*") => skip_past(content, position, "*/"),
            b'/' if can_start_regex(&bytes[..position]) => skip_literal(bytes, position),
            b'"' | b'\'' | b'`' => skip_literal(bytes, position),
            _ => position + 1,
        };
    }

    false
}

fn starts_with_encoded_syntax(code: &[u8]) -> bool {
    if let Some([next, ..]) = code.strip_prefix(b"&lt;")
        && (next.is_ascii_alphabetic() || b" =".contains(next))
    {
        return true;
    }

    ENCODED_OPERATORS
        .iter()
        .any(|operator| code.starts_with(operator))
}

/// Returns whether a slash that follows `code` starts a regular expression, and is not a division.
fn can_start_regex(code: &[u8]) -> bool {
    code.trim_ascii_end()
        .last()
        .is_some_and(|last| b"(,=:[!|?".contains(last))
}

/// Returns the position after the first `end` from `start` on.
fn skip_past(content: &str, start: usize, end: &str) -> usize {
    match content[start..].find(end) {
        Some(offset) => start + offset + end.len(),
        None => content.len(),
    }
}

/// Returns the position after the string or regular expression that opens at `start`. Only a
/// template string can span lines.
fn skip_literal(bytes: &[u8], start: usize) -> usize {
    let delimiter = bytes[start];
    let mut position = start + 1;

    while let Some(&byte) = bytes.get(position) {
        if byte == delimiter || (byte == b'\n' && delimiter != b'`') {
            break;
        }
        position += if byte == b'\\' { 2 } else { 1 };
    }

    position + 1
}
