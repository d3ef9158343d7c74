//! Parses a line of JSON in bounded memory.
//!
//! A parsed value takes about a hundred bytes however short its text is, so a long line of small
//! values would fill the memory. Only a limited number of values are kept. Strings are never cut,
//! because half of a secret could not be redacted.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// How many values of one line are kept, at any depth.
const KEPT_VALUES: usize = 20_000;

/// Matches an escaped backslash, a surrogate pair or, as group 1, a surrogate on its own.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("the pattern is valid")
});

/// A line that holds a JSON object.
pub struct ParsedLine {
    pub value: Value,
    /// How many items and fields were left out of its arrays and objects.
    pub omitted: usize,
}

/// Parses a line, or returns `None` if it is not a JSON object.
pub fn parse_line(line: &str) -> Option<ParsedLine> {
    if !line.trim_start().starts_with('{') {
        return None;
    }

    parse_bounded(line).or_else(|| parse_bounded(&replace_lone_surrogates(line)))
}

/// Replaces each half of a surrogate pair that stands alone. JavaScript writes one wherever it has
/// cut a string inside a character, and serde rejects it.
fn replace_lone_surrogates(line: &str) -> Cow<'_, str> {
    ESCAPE.replace_all(line, |escape: &Captures| match escape.get(1) {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => escape[0].to_owned(),
    })
}

fn parse_bounded(line: &str) -> Option<ParsedLine> {
    let counts = Counts::default();
    let root = Bounded {
        counts: &counts,
        limit: KEPT_VALUES,
    };

    let mut reader = serde_json::Deserializer::from_str(line);
    let value = root.deserialize(&mut reader).ok()?;
    reader.end().ok()?;

    Some(ParsedLine {
        value,
        omitted: counts.omitted.get(),
    })
}

/// How many values of a line have been kept and left out so far.
#[derive(Default)]
struct Counts {
    kept: Cell<usize>,
    omitted: Cell<usize>,
}

/// Reads one value, keeping its items and fields until the line has `limit` kept values.
#[derive(Clone, Copy)]
struct Bounded<'a> {
    counts: &'a Counts,
    limit: usize,
}

impl Bounded<'_> {
    /// Returns the reader for the next item or field, if there is room for one. It holds back a
    /// third of the room, so that the fields which follow a huge one are still read.
    fn child(self) -> Option<Self> {
        let room = self.limit.saturating_sub(self.counts.kept.get());
        (room > 0).then_some(Self {
            limit: self.limit - room / 3,
            ..self
        })
    }

    fn omit_one(self) {
        self.counts.omitted.set(self.counts.omitted.get() + 1);
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        self.counts.kept.set(self.counts.kept.get() + 1);
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(child) = self.child() {
            let Some(item) = list.next_element_seed(child)? else {
                return Ok(items.into());
            };
            items.push(item);
        }

        while list.next_element::<IgnoredAny>()?.is_some() {
            self.omit_one();
        }

        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(child) = self.child() {
            let Some(name) = object.next_key()? else {
                return Ok(fields.into());
            };
            fields.insert(name, object.next_value_seed(child)?);
        }

        while object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
            self.omit_one();
        }

        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ordinary_line_is_read_whole() {
        let value = json!({
            "a": [1, -2, 0.5, null, true, {"b": "é\n"}],
            "c": {},
            "d": vec![json!({"e": []}); 1000],
        });
        let parsed = parse_line(&value.to_string()).unwrap();

        assert_eq!(parsed.value, value);
        assert_eq!(parsed.omitted, 0);
    }

    #[test]
    fn a_line_with_two_objects_is_rejected() {
        assert!(parse_line("{} {}").is_none());
    }

    #[test]
    fn a_huge_list_is_cut_and_counted_and_the_fields_after_it_are_kept() {
        let value = json!({"data": vec![1; 100_000], "message": {"content": ["Hi"]}});
        let parsed = parse_line(&value.to_string()).unwrap();
        let kept = parsed.value["data"].as_array().unwrap().len();

        assert!(kept < KEPT_VALUES);
        assert_eq!(kept + parsed.omitted, 100_000);
        assert_eq!(parsed.value["message"], json!({"content": ["Hi"]}));
    }
}
