//! Journals and agents' output, damaged, from their bytes to what the server is sent.

use proptest::prelude::*;
use serde_json::Value;

use super::pipeline::Reading;
use super::{Inbox, Sources, Until};
use crate::fuzz;
use crate::protocol::log::{Batch, Body, Event};
use crate::protocol::runs::Ending;

const JOURNAL: &str = include_str!("../../tests/samples/journal.jsonl");
const AGENTS: &str = include_str!("../../tests/samples/agents.jsonl");

/// The events, without the times at which they were read.
fn mirror(journal: &[u8], output: &[u8], size: usize) -> (Vec<Event>, Ending) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let inbox = Inbox::default();
    std::fs::write(&file, journal).unwrap();
    let mut reading = Reading::new(Sources {
        output: Some(inbox.clone()),
        journal: file.path().to_owned(),
        journal_from: 0,
        format: None,
        transcript_bytes: 1 << 20,
        until: Until::Read,
    });
    while reading.pass(true) {}

    for chunk in output.chunks(size) {
        inbox.add(0, chunk);
        reading.pass(false);
    }

    let ending = reading.finish(Ending::default());
    let taken = reading.outlet.drain().into_iter().map(|ready| {
        let body = format!(r#"{{"events":[{}]}}"#, ready.json);
        let refusal = Batch::parse(body.as_bytes()).and_then(Batch::for_run).err();
        assert_eq!(refusal, None, "the server would refuse {body}");
        serde_json::from_str(&ready.json).unwrap()
    });

    (taken.collect(), ending)
}

fn lines(values: &[Value]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| format!("{value}\n").into_bytes())
        .collect()
}

/// Everything but the text, whose deltas are joined as they happen to come.
fn outline(events: Vec<Event>) -> Vec<Event> {
    let is_delta = |body: &Body| {
        matches!(
            body,
            Body::Text { .. } | Body::Thinking { .. } | Body::Log { .. }
        )
    };
    events
        .into_iter()
        .filter(|event| !is_delta(&event.body))
        .collect()
}

proptest! {
    #![proptest_config(fuzz::config(300))]

    #[test]
    fn a_damaged_journal_gives_only_events_that_the_server_takes(journal in fuzz::damaged(&[JOURNAL, AGENTS].concat())) {
        mirror(&lines(&journal), b"", 1);
    }

    #[test]
    fn damaged_output_gives_the_same_steps_tools_and_verdict_however_it_is_split(output in fuzz::damaged(AGENTS), size in 1..300usize) {
        let (whole, split) = (mirror(b"", &lines(&output), usize::MAX), mirror(b"", &lines(&output), size));
        prop_assert_eq!((outline(split.0), split.1.verdict), (outline(whole.0), whole.1.verdict));
    }
}

#[test]
fn a_journal_as_people_and_windows_save_it_gives_the_same_events() {
    let saved = format!(
        "\u{feff}\r\n\r\n{}\r\n",
        JOURNAL.replace('\n', " \t\r\n\r\n  ")
    );
    let wide: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = mirror(JOURNAL.as_bytes(), b"", 1);
    assert_eq!(clean.1.reason.as_deref(), Some("Prêt"));

    for bytes in [saved.as_bytes(), &wide, JOURNAL.trim_end().as_bytes()] {
        let (events, ending) = mirror(bytes, b"", 1);
        assert_eq!((&events, &ending.reason), (&clean.0, &clean.1.reason));
    }
}
