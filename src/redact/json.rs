//! Redacts a line of JSON token by token, so that it stays JSON and no tree of its values is ever
//! in memory.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::{MIN_SECRET_BYTES, REDACTED, Redactor, shapes};
use crate::protocol::text::to_json;

/// A line that is nested deeper is taken for plain text.
const MAX_DEPTH: usize = 128;
/// In a longer line, only the strings with escapes are searched one by one, since searching
/// millions would take too long. The others read the same in the whole line, which the caller
/// searches afterwards.
const SHORT_LINE_BYTES: usize = 1024 * 1024;

/// A list or an object that is being copied.
#[derive(Default)]
struct Container {
    /// What the name of the current field says about its value.
    field: Field,
    /// Where that value starts in the output.
    value_start: usize,
    /// Whether its field `name` names a credential header, as in `{"name": "Authorization",
    /// "value": "…"}`.
    names_credential: bool,
    /// Where its field `value` is in the output.
    value: Option<Range<usize>>,
}

/// What a field's name says about its value.
#[derive(Default)]
enum Field {
    /// The name is that of a credential header.
    Credential,
    Name,
    Value,
    #[default]
    Other,
}

impl Redactor {
    /// Appends `line` to `output`. If it is JSON, the secrets that only JSON's escapes or structure
    /// show are taken out.
    pub(super) fn copy_line(&self, line: &str, output: &mut String) {
        let start = output.len();
        let is_json = line.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(line).is_ok();

        if !is_json || self.copy_json(line, output).is_none() {
            output.truncate(start);
            output.push_str(line);
        }
    }

    /// Appends `line`, which must be valid JSON, to `output`. Returns `None` if it is nested too
    /// deeply.
    fn copy_json(&self, line: &str, output: &mut String) -> Option<()> {
        let mut open: Vec<Container> = Vec::new();
        let mut last_string = Cow::Borrowed("");
        let mut rest = line;

        while !rest.is_empty() {
            let (token, after) = rest.split_at(token_length(rest.as_bytes()));
            rest = after;

            match token.as_bytes()[0] {
                b'"' => {
                    last_string = decode_string(token);
                    let is_searched =
                        line.len() <= SHORT_LINE_BYTES || matches!(last_string, Cow::Owned(_));
                    if is_searched && last_string.len() >= MIN_SECRET_BYTES {
                        let clean = self.redact(&last_string);
                        if clean != last_string {
                            output.push_str(&to_json(&clean));
                            continue;
                        }
                    }
                }
                b'-' | b'0'..=b'9'
                    if token.len() >= MIN_SECRET_BYTES && self.0.finder.is_match(token) =>
                {
                    output.push_str(&to_json(&REDACTED));
                    continue;
                }
                b'{' | b'[' if open.len() == MAX_DEPTH => return None,
                b'{' | b'[' => open.push(Container::default()),
                b':' => open.last_mut()?.start_field(&last_string, output.len() + 1),
                b',' => open.last_mut()?.end_field(&last_string, output),
                b'}' | b']' => open.pop()?.close(&last_string, output),
                _ => {}
            }

            output.push_str(token);
        }

        Some(())
    }
}

impl Container {
    fn start_field(&mut self, name: &str, value_start: usize) {
        self.value_start = value_start;
        self.field = match name {
            "name" => Field::Name,
            "value" => Field::Value,
            _ if name.len() >= MIN_SECRET_BYTES && shapes::is_credential_header(name) => {
                Field::Credential
            }
            _ => Field::Other,
        };
    }

    fn end_field(&mut self, last_string: &str, output: &mut String) {
        let value = self.value_start..output.len();
        match std::mem::take(&mut self.field) {
            Field::Credential => redact_value(value, output),
            Field::Name => self.names_credential = shapes::is_credential_header(last_string),
            Field::Value => self.value = Some(value),
            Field::Other => {}
        }
    }

    fn close(mut self, last_string: &str, output: &mut String) {
        self.end_field(last_string, output);
        if let Some(value) = self.value.filter(|_| self.names_credential) {
            redact_value(value, output);
        }
    }
}

/// Redacts the value at `range` in `output`, if it is a string, a number or a list.
fn redact_value(range: Range<usize>, output: &mut String) {
    let value = output[range.clone()].trim_start();
    if value.starts_with(|first: char| "\"[-".contains(first) || first.is_ascii_digit()) {
        let start = range.end - value.len();
        let end = start + value.trim_end().len();
        output.replace_range(start..end, &to_json(&REDACTED));
    }
}

/// Returns the length of the string or the number that `json` starts with. Anything else is taken
/// byte by byte.
fn token_length(json: &[u8]) -> usize {
    let mut end = 1;
    match json[0] {
        b'"' => {
            while json[end] != b'"' {
                end += if json[end] == b'\\' { 2 } else { 1 };
            }
            end + 1
        }
        b'-' | b'0'..=b'9' => {
            while matches!(
                json.get(end),
                Some(b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
            ) {
                end += 1;
            }
            end
        }
        _ => end,
    }
}

/// Returns the text of a string token. One with half a surrogate pair keeps its escapes.
fn decode_string(token: &str) -> Cow<'_, str> {
    let inner = &token[1..token.len() - 1];
    if inner.contains('\\') {
        serde_json::from_str(token).map_or(Cow::Borrowed(inner), Cow::Owned)
    } else {
        Cow::Borrowed(inner)
    }
}
