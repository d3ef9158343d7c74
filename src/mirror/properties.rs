//! Property tests of the whole path from a source's bytes to the events that the server is sent.

use proptest::prelude::*;
use serde_json::Value;

use super::command::{OutputBuffer, STDOUT};
use super::events::TextKind;
use super::reader::{SourceReader, Sources, Until};
use crate::fuzz;
use crate::protocol::log::{Batch, Event};
use crate::protocol::runs::Ending;

const JOURNAL: &str = include_str!("../../tests/samples/journal.jsonl");
const AGENTS: &str = include_str!("../../tests/samples/agents.jsonl");

/// What a mirror would send, without the times at which the events were read.
struct Mirrored {
    events: Vec<Event>,
    ending: Ending,
}

/// Mirrors a journal, and then output that arrives in chunks of `chunk_size`. It panics if the
/// server would reject one of the events.
fn mirror(journal: &[u8], output: &[u8], chunk_size: usize) -> Mirrored {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, journal).unwrap();

    let buffer = OutputBuffer::default();
    let mut reader = SourceReader::new(Sources {
        output: Some(buffer.clone()),
        journal: file.path().to_owned(),
        journal_offset: 0,
        format: None,
        transcript_bytes: 1 << 20,
        until: Until::EndOfFile,
    });

    while reader.read_pass(true) {}
    for chunk in output.chunks(chunk_size) {
        buffer.push(STDOUT, chunk);
        reader.read_pass(false);
    }
    let ending = reader.finish(Ending::default());

    let mut events = Vec::new();
    for event in reader.sink.drain() {
        let body = format!(r#"{{"events":[{}]}}"#, event.json);
        let error = Batch::parse(body.as_bytes()).and_then(Batch::for_run).err();
        assert_eq!(error, None, "the server would reject {body}");
        events.push(serde_json::from_str(&event.json).unwrap());
    }

    Mirrored { events, ending }
}

fn to_jsonl(values: &[Value]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| format!("{value}\n").into_bytes())
        .collect()
}

/// Drops the text events, whose boundaries depend on how the input was chunked.
fn without_text(mut events: Vec<Event>) -> Vec<Event> {
    events.retain(|event| TextKind::of(&event.body).is_none());
    events
}

proptest! {
    #![proptest_config(fuzz::config(300))]

    #[test]
    fn a_damaged_journal_gives_only_events_that_the_server_takes(
        journal in fuzz::damaged(&[JOURNAL, AGENTS].concat()),
    ) {
        mirror(&to_jsonl(&journal), b"", 1);
    }

    #[test]
    fn damaged_output_gives_the_same_steps_tools_and_verdict_however_it_is_split(
        output in fuzz::damaged(AGENTS),
        chunk_size in 1..300usize,
    ) {
        let whole = mirror(b"", &to_jsonl(&output), usize::MAX);
        let split = mirror(b"", &to_jsonl(&output), chunk_size);

        prop_assert_eq!(without_text(split.events), without_text(whole.events));
        prop_assert_eq!(split.ending.verdict, whole.ending.verdict);
    }
}

#[test]
fn a_journal_as_people_and_windows_save_it_gives_the_same_events() {
    let clean = mirror(JOURNAL.as_bytes(), b"", 1);
    assert_eq!(clean.ending.reason.as_deref(), Some("Prêt"));

    let untidy = JOURNAL.replace('\n', " \t\r\n\r\n  ");
    let utf8 = format!("\u{feff}\r\n\r\n{untidy}\r\n");
    let utf16: Vec<u8> = utf8.encode_utf16().flat_map(u16::to_le_bytes).collect();

    for bytes in [utf8.as_bytes(), &utf16, JOURNAL.trim_end().as_bytes()] {
        let mirrored = mirror(bytes, b"", 1);
        assert_eq!(mirrored.events, clean.events);
        assert_eq!(mirrored.ending.reason, clean.ending.reason);
    }
}
