//! Makes events small enough to publish: text is split, and everything else is shortened.
//!
//! Events must be redacted first, because half of a secret can no longer be recognised.

use serde::Serialize;

use crate::limits;
use crate::protocol::log::{Event, EventBody, Step};
use crate::protocol::text::{clip, shorten, single_line, to_json};

/// The most text in one event, as escaped JSON. It leaves room for the longest step id and the
/// other fields.
const TEXT_BYTES: usize = 3500;
/// How much of a text its headline is made from.
const HEADLINE_BYTES: usize = 64 * 1024;

#[derive(Serialize)]
struct TimedEvent<'a> {
    at: i64,
    #[serde(flatten)]
    event: &'a Event,
}

/// Splits a text into pieces that each fit in an event, at line ends where possible.
pub fn split_text(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(first_piece_len(text));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Returns whether two texts fit in one event together, however much JSON escaping they need.
pub fn can_merge(first: &str, second: &str) -> bool {
    (first.len() + second.len()) * 8 < limits::PUBLISHED_EVENT_BYTES
}

/// Serializes an event with its time, shortening its fields until it is small enough to publish.
pub fn serialize_to_fit(at: i64, mut event: Event) -> String {
    shorten_headlines(&mut event.body);

    let original = event.body.clone();
    let mut room = limits::PUBLISHED_EVENT_BYTES;
    loop {
        match (&mut event.body, &original) {
            (EventBody::Tool(tool), EventBody::Tool(original)) => {
                tool.command = original.command.as_ref().map(|text| clip(text, room / 3));
                tool.output = original.output.as_ref().map(|text| clip(text, room));
            }
            // A step is first tried whole.
            (EventBody::Step(step), EventBody::Step(original))
                if room < limits::PUBLISHED_EVENT_BYTES =>
            {
                shrink_step(step, original, room);
            }
            _ => {}
        }

        let json = to_json(&TimedEvent { at, event: &event });
        if json.len() <= limits::PUBLISHED_EVENT_BYTES || room == 0 {
            return json;
        }
        room = room * 3 / 4;
    }
}

fn first_piece_len(text: &str) -> usize {
    let mut escaped_len = 0;
    for (index, byte) in text.bytes().enumerate() {
        escaped_len += match byte {
            b'"' | b'\\' | b'\n' | b'\t' | b'\r' => 2,
            ..0x20 => 6,
            _ => 1,
        };

        if escaped_len > TEXT_BYTES {
            let end = text.floor_char_boundary(index);
            return text[..end].rfind('\n').map_or(end, |newline| newline + 1);
        }
    }
    text.len()
}

/// Shortens the fields that are shown on one line.
fn shorten_headlines(body: &mut EventBody) {
    match body {
        EventBody::Progress { text } => *text = headline(text, limits::PROGRESS_CHARS),
        EventBody::Usage(usage) => usage.model = headline(&usage.model, limits::NAME_CHARS),
        EventBody::Step(step) => step.name = headline(&step.name, limits::TOOL_DETAIL_CHARS),
        EventBody::Tool(tool) => {
            tool.id = headline(&tool.id, limits::NAME_CHARS);
            tool.name = headline(&tool.name, limits::EVENT_TYPE_CHARS);
            tool.detail = headline(&tool.detail, limits::TOOL_DETAIL_CHARS);
        }
        _ => {}
    }
}

/// Returns the [`single_line`] of a text, looking only at its start, since it may have millions of words.
fn headline(text: &str, chars: usize) -> String {
    let text = text.trim_start();
    single_line(&text[..text.floor_char_boundary(HEADLINE_BYTES)], chars)
}

/// Cuts a step's labels and dependencies in proportion to `room`, and adds a label that says how
/// many were left out.
fn shrink_step(step: &mut Step, original: &Step, room: usize) {
    step.labels = original
        .labels
        .iter()
        .take(room / 100)
        .map(|(name, value)| (shorten(name, 50), shorten(value, room / 8)))
        .collect();
    step.depends_on.truncate(room / 10);

    let before = original.labels.len() + original.depends_on.len();
    let omitted = before - step.labels.len() - step.depends_on.len();
    if omitted > 0 {
        let note = format!("{omitted} labels and dependencies");
        step.labels.insert("left out".to_owned(), note);
    }
}
