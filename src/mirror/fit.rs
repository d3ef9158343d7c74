//! Makes an event small enough to publish: text is split, and the rest is cut with a count. It must be redacted first.

use serde::Serialize;

use crate::limits;
use crate::protocol::log::{Body, Event};
use crate::protocol::text::{clip, shorten, title, to_json};

/// With room for the longest step id and the other fields.
const TEXT_BYTES: usize = 3500;
/// How much of a text its headline is made from.
const HEADLINE_BYTES: usize = 64 * 1024;

#[derive(Serialize)]
struct Timed<'a> {
    at: i64,
    #[serde(flatten)]
    event: &'a Event,
}

/// In pieces that each fit an event, at line ends where there are any.
pub fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut size = 0;
        let over = text.bytes().position(|byte| {
            size += match byte {
                b'"' | b'\\' | b'\n' | b'\t' | b'\r' => 2,
                ..0x20 => 6,
                _ => 1,
            };
            size > TEXT_BYTES
        });
        let end = over.map(|over| text.floor_char_boundary(over));
        let piece;
        (piece, text) = text.split_at(end.map_or(text.len(), |end| {
            text[..end].rfind('\n').map_or(end, |line| line + 1)
        }));

        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// The [`title`] of a text that may have millions of words, of which only the first are looked at.
fn headline(text: &str, chars: usize) -> String {
    let text = text.trim_start();
    title(&text[..text.floor_char_boundary(HEADLINE_BYTES)], chars)
}

/// As JSON.
pub fn fit(at: i64, mut event: Event) -> String {
    match &mut event.body {
        Body::Progress { text } => *text = headline(text, limits::PROGRESS_CHARS),
        Body::Usage(usage) => usage.model = headline(&usage.model, limits::NAME_CHARS),
        Body::Step(step) => step.name = headline(&step.name, limits::TOOL_DETAIL_CHARS),
        Body::Tool(tool) => {
            (tool.id, tool.name) = (
                headline(&tool.id, limits::NAME_CHARS),
                headline(&tool.name, limits::EVENT_TYPE_CHARS),
            );
            tool.detail = headline(&tool.detail, limits::TOOL_DETAIL_CHARS);
        }
        _ => {}
    }

    let whole = event.clone();
    let mut room = limits::PUBLISHED_BYTES;

    loop {
        match (&mut event.body, &whole.body) {
            (Body::Tool(tool), Body::Tool(whole)) => {
                tool.command = whole
                    .command
                    .as_ref()
                    .map(|command| clip(command, room / 3));
                tool.output = whole.output.as_ref().map(|output| clip(output, room));
            }
            (Body::Step(step), Body::Step(whole)) if room < limits::PUBLISHED_BYTES => {
                step.labels = whole
                    .labels
                    .iter()
                    .take(room / 100)
                    .map(|(name, value)| (shorten(name, 50), shorten(value, room / 8)))
                    .collect();

                step.depends_on.truncate(room / 10);
                let omitted = whole.labels.len() + whole.depends_on.len()
                    - step.labels.len()
                    - step.depends_on.len();
                step.labels.extend((omitted > 0).then(|| {
                    (
                        "left out".to_owned(),
                        format!("{omitted} labels and dependencies"),
                    )
                }));
            }
            _ => {}
        }

        let json = to_json(&Timed { at, event: &event });
        if json.len() <= limits::PUBLISHED_BYTES || room == 0 {
            return json;
        }

        room = room * 3 / 4;
    }
}
