//! A batch of events as an outside producer sends it. Only what the rules need is read: every value keeps its spelling.

use std::borrow::{Borrow, Cow};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{RawEvent, Status};
use crate::limits;
use crate::protocol::text::to_json;

/// They say what the server did, so only the server writes them to a run. A `snapshot` could hold any of them.
const SERVERS_OWN: [&str; 10] = [
    "status", "message", "build", "site", "assets", "file", "problem", "report", "expired",
    "snapshot",
];

/// What a producer's `usage` has where it is silent, or gives what no call can have used.
const USAGE_DEFAULTS: [(&str, &str); 7] = [
    ("model", r#""unknown""#),
    ("purpose", r#""work""#),
    ("input", "0"),
    ("output", "0"),
    ("cacheRead", "0"),
    ("cacheWrite", "0"),
    ("costMicros", "null"),
];

pub struct Batch<'a>(Vec<Published<'a>>);

struct Published<'a> {
    kind: String,
    /// Each value as JSON on one line. Of two equal names the last counts, as it would for a reader.
    fields: IndexMap<Name<'a>, Field<'a>>,
}

/// Borrowed unless it is spelt with an escape.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(from = "&'a RawValue", bound = "'de: 'a")]
struct Field<'a>(Cow<'a, str>);

impl Borrow<str> for Name<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'a> From<&'a RawValue> for Field<'a> {
    fn from(json: &'a RawValue) -> Self {
        Self(without_spaces(json))
    }
}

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
    #[error("events[{0}] is more than {max} bytes of JSON", max = limits::PUBLISHED_BYTES)]
    TooLarge(usize),
    #[error("the type of events[{0}] has more than {max} characters", max = limits::EVENT_TYPE_CHARS)]
    LongType(usize),
    #[error("only the server can add an event of type `{0}` to one of its runs")]
    Reserved(String),
}

impl BatchError {
    /// In HTTP.
    pub fn status(&self) -> u16 {
        match self {
            Self::Syntax(_) | Self::NoEvents | Self::Untyped(_) => 400,
            Self::Reserved(_) => 403,
            Self::TooMany | Self::TooLarge(_) | Self::LongType(_) => 413,
        }
    }
}

impl<'a> Batch<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, BatchError> {
        let body: IndexMap<Name, &RawValue> =
            serde_json::from_slice(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body)).map_err(
                |error| BatchError::Syntax(crate::protocol::text::shorten(&error.to_string(), 200)),
            )?;
        let events: Option<Vec<&RawValue>> = body
            .get("events")
            .and_then(|list| serde_json::from_str(list.get()).ok());
        match events.unwrap_or_default() {
            events if events.is_empty() => Err(BatchError::NoEvents),
            events if events.len() > limits::BATCH_EVENTS => Err(BatchError::TooMany),
            events => events
                .into_iter()
                .enumerate()
                .map(Published::parse)
                .collect::<Result<_, _>>()
                .map(Self),
        }
    }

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

    /// Holds the events to what readers of a run rely on.
    pub fn for_run(mut self) -> Result<Self, BatchError> {
        for Published { kind, fields } in &mut self.0 {
            if SERVERS_OWN.contains(&kind.as_str()) {
                return Err(BatchError::Reserved(kind.clone()));
            }

            fields.retain(|name, value| {
                name.0 != "at"
                    || value
                        .0
                        .parse()
                        .is_ok_and(|at| limits::EVENT_TIMES.contains(&at))
            });

            if kind == "usage" {
                for (name, value) in USAGE_DEFAULTS {
                    let Field(given) = fields.entry(Name(name.into())).or_default();
                    if !(if value.starts_with('"') {
                        given.starts_with('"')
                    } else {
                        given.parse().is_ok_and(|count: i64| count >= 0)
                    }) {
                        *given = value.into();
                    }
                }
                fields.insert(Name("source".into()), Field(r#""agent""#.into()));
            }
        }
        Ok(self)
    }

    pub fn into_events(self) -> Vec<RawEvent> {
        self.0.into_iter().map(Published::into_raw).collect()
    }
}

impl<'a> Published<'a> {
    fn parse((index, json): (usize, &'a RawValue)) -> Result<Self, BatchError> {
        let fields: IndexMap<Name, Field> =
            serde_json::from_str(json.get()).map_err(|_| BatchError::Untyped(index))?;
        let kind = fields
            .get("type")
            .and_then(|kind| serde_json::from_str::<String>(&kind.0).ok());
        let kind = kind.ok_or(BatchError::Untyped(index))?;
        if kind.chars().count() > limits::EVENT_TYPE_CHARS {
            return Err(BatchError::LongType(index));
        }

        if json.get().len() > limits::PUBLISHED_BYTES
            && without_spaces(json).len() > limits::PUBLISHED_BYTES
        {
            return Err(BatchError::TooLarge(index));
        }

        Ok(Self { kind, fields })
    }

    /// `seq` is the channel's to give. The producer's `at` goes first, where [`super::StoredEvent`] looks for it.
    fn into_raw(self) -> RawEvent {
        let fields = || {
            self.fields
                .iter()
                .map(|(Name(name), Field(value))| (name, value))
                .filter(|(name, _)| *name != "seq")
        };
        let named = |first| fields().filter(move |(name, _)| (*name == "at") == first);
        let mut json = String::with_capacity(
            fields()
                .map(|(name, value)| name.len() + value.len() + 4)
                .sum::<usize>()
                + 1,
        );

        for (name, value) in named(true).chain(named(false)) {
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

/// Valid JSON on one line, as an SSE frame needs it. A parser would round large numbers and refuse half a surrogate pair.
fn without_spaces(json: &RawValue) -> Cow<'_, str> {
    let mut in_text = false;
    let mut escaped = false;
    let keep = |c: &char| {
        in_text ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_text || !c.is_ascii_whitespace()
    };

    if json.get().starts_with(['{', '[']) {
        json.get().chars().filter(keep).collect()
    } else {
        json.get().into()
    }
}
