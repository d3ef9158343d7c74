//! Parses a batch of events from an outside producer.
//!
//! Only the fields that the rules need are read, so every number and escape keeps its spelling.

use std::borrow::{Borrow, Cow};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{RawEvent, Status};
use crate::limits;
use crate::protocol::text::{shorten, to_json};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// The event types that say what the server did, so that only the server may add them to a run. A
/// `snapshot` could hold any of the others.
const RESERVED_TYPES: [&str; 11] = [
    "status", "message", "build", "site", "access", "assets", "file", "problem", "report",
    "expired", "snapshot",
];

/// The JSON that a producer's `usage` event gets for each field that is missing or invalid.
const USAGE_DEFAULTS: [(&str, &str); 7] = [
    ("model", r#""unknown""#),
    ("purpose", r#""work""#),
    ("input", "0"),
    ("output", "0"),
    ("cacheRead", "0"),
    ("cacheWrite", "0"),
    ("costMicros", "null"),
];

/// A batch that is within the limits. It borrows from the request's body.
pub struct Batch<'a>(Vec<PublishedEvent<'a>>);

struct PublishedEvent<'a> {
    kind: String,
    /// Each value as one line of JSON. If a name occurs twice, the last value counts, as it would
    /// for a reader.
    fields: IndexMap<FieldName<'a>, FieldValue<'a>>,
}

/// A field's name. It is borrowed unless it was written with an escape.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

/// A field's value, as one line of JSON.
#[derive(Default, Deserialize)]
#[serde(from = "&'a RawValue", bound = "'de: 'a")]
struct FieldValue<'a>(Cow<'a, str>);

impl Borrow<str> for FieldName<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'a> From<&'a RawValue> for FieldValue<'a> {
    fn from(json: &'a RawValue) -> Self {
        Self(compact(json))
    }
}

/// Why a batch is refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BatchError {
    #[error("the body is not a JSON object: {0}")]
    Syntax(String),
    #[error("`events` must be a list of at least one event")]
    NoEvents,
    #[error("events[{0}] is not an object with a string `type`")]
    Untyped(usize),
    #[error("a batch has at most {} events", limits::BATCH_EVENTS)]
    TooMany,
    #[error("events[{0}] is more than {max} bytes of JSON", max = limits::PUBLISHED_EVENT_BYTES)]
    TooLarge(usize),
    #[error(
        "the type of events[{0}] has more than {max} characters",
        max = limits::EVENT_TYPE_CHARS
    )]
    LongType(usize),
    #[error("only the server can add an event of type `{0}` to one of its runs")]
    Reserved(String),
}

impl BatchError {
    /// Returns the HTTP status code for this error.
    pub fn status(&self) -> u16 {
        match self {
            Self::Syntax(_) | Self::NoEvents | Self::Untyped(_) => 400,
            Self::Reserved(_) => 403,
            Self::TooMany | Self::TooLarge(_) | Self::LongType(_) => 413,
        }
    }
}

impl<'a> Batch<'a> {
    /// Parses a request body of the form `{"events": [...]}`.
    pub fn parse(body: &'a [u8]) -> Result<Self, BatchError> {
        let body = body.strip_prefix(UTF8_BOM).unwrap_or(body);
        let body: IndexMap<FieldName, &RawValue> = serde_json::from_slice(body)
            .map_err(|error| BatchError::Syntax(shorten(&error.to_string(), 200)))?;

        let events: Vec<&RawValue> = body
            .get("events")
            .and_then(|list| serde_json::from_str(list.get()).ok())
            .unwrap_or_default();
        if events.is_empty() {
            return Err(BatchError::NoEvents);
        }
        if events.len() > limits::BATCH_EVENTS {
            return Err(BatchError::TooMany);
        }

        let mut parsed = Vec::with_capacity(events.len());
        for (index, json) in events.into_iter().enumerate() {
            parsed.push(PublishedEvent::parse(index, json)?);
        }
        Ok(Self(parsed))
    }

    /// Returns whether any of the events is a `status` event that ends a run.
    pub fn has_terminal_status(&self) -> bool {
        let statuses = self
            .0
            .iter()
            .filter(|event| event.kind == "status")
            .filter_map(|event| event.fields.get("status"));
        statuses
            .filter_map(|status| serde_json::from_str(&status.0).ok())
            .any(Status::is_terminal)
    }

    /// Applies the stricter rules of a run's channel, which its readers rely on. Reserved types are
    /// refused, implausible times are dropped, and `usage` events are completed.
    pub fn for_run(mut self) -> Result<Self, BatchError> {
        for event in &mut self.0 {
            if RESERVED_TYPES.contains(&event.kind.as_str()) {
                return Err(BatchError::Reserved(event.kind.clone()));
            }

            event.drop_implausible_time();
            if event.kind == "usage" {
                event.complete_usage();
            }
        }
        Ok(self)
    }

    /// Returns the events in the form in which they are stored.
    pub fn into_events(self) -> Vec<RawEvent> {
        self.0.into_iter().map(PublishedEvent::into_raw).collect()
    }
}

impl<'a> PublishedEvent<'a> {
    fn parse(index: usize, json: &'a RawValue) -> Result<Self, BatchError> {
        let fields: IndexMap<FieldName, FieldValue> =
            serde_json::from_str(json.get()).map_err(|_| BatchError::Untyped(index))?;
        let kind = fields
            .get("type")
            .and_then(|kind| serde_json::from_str::<String>(&kind.0).ok());
        let kind = kind.ok_or(BatchError::Untyped(index))?;
        if kind.chars().count() > limits::EVENT_TYPE_CHARS {
            return Err(BatchError::LongType(index));
        }

        if json.get().len() > limits::PUBLISHED_EVENT_BYTES
            && compact(json).len() > limits::PUBLISHED_EVENT_BYTES
        {
            return Err(BatchError::TooLarge(index));
        }

        Ok(Self { kind, fields })
    }

    fn drop_implausible_time(&mut self) {
        if let Some(FieldValue(time)) = self.fields.get("at")
            && !time
                .parse()
                .is_ok_and(|time| limits::EVENT_TIMES.contains(&time))
        {
            self.fields.shift_remove("at");
        }
    }

    /// Gives a `usage` event every field that readers expect, and marks it as the agent's count.
    fn complete_usage(&mut self) {
        for (name, default) in USAGE_DEFAULTS {
            let FieldValue(value) = self.fields.entry(FieldName(name.into())).or_default();
            let is_valid = if default.starts_with('"') {
                value.starts_with('"')
            } else {
                value.parse().is_ok_and(|count: i64| count >= 0)
            };
            if !is_valid {
                *value = default.into();
            }
        }

        self.fields
            .insert(FieldName("source".into()), FieldValue(r#""agent""#.into()));
    }

    /// Writes the event as one JSON object.
    ///
    /// `seq` is dropped, because the channel assigns it. The producer's `at` goes first, where
    /// [`super::StoredEvent`] looks for it.
    fn into_raw(mut self) -> RawEvent {
        self.fields.shift_remove("seq");
        if let Some(index) = self.fields.get_index_of("at") {
            self.fields.move_index(index, 0);
        }

        // Each field adds two quotes, a colon and a separator.
        let size: usize = self
            .fields
            .iter()
            .map(|(FieldName(name), FieldValue(value))| name.len() + value.len() + 4)
            .sum();
        let mut json = String::with_capacity(size + 1);
        for (FieldName(name), FieldValue(value)) in &self.fields {
            json.push(if json.is_empty() { '{' } else { ',' });
            match name {
                Cow::Borrowed(plain) => json.extend(["\"", plain, "\""]),
                Cow::Owned(escaped) => json += &to_json(escaped),
            }
            json.extend([":", value]);
        }

        // PostgreSQL's text cannot hold a NUL. The JSON has the type as it was sent.
        RawEvent {
            kind: self.kind.replace('\0', "\u{fffd}"),
            json: (json + "}").into(),
        }
    }
}

/// Removes the white space between values, because an SSE frame needs its JSON on one line.
///
/// It does not parse the JSON: a parser would round large numbers, and refuse half a surrogate
/// pair.
fn compact(json: &RawValue) -> Cow<'_, str> {
    let mut in_string = false;
    let mut escaped = false;
    let keep = |c: &char| {
        in_string ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    };

    if json.get().starts_with(['{', '[']) {
        json.get().chars().filter(keep).collect()
    } else {
        json.get().into()
    }
}
