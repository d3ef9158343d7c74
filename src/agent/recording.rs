//! Makes a recording from a run's turns, and plays a recorded reply as a model would stream it.

use std::time::Duration;

use include_dir::{Dir, include_dir};

use super::turn::{self, Piece};
use crate::blob::BlobError;
use crate::files::{Files, FilesError, Tree};
use crate::llm::{Block, Delta, Reply};
use crate::protocol::runs::{RecordedCall, RecordedReply, Recording, RecordingHeader, Source};
use crate::store::{RunRow, Store, StoreError};
use crate::toolchain::{Template, embedded_files};

static EXAMPLE: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/examples/pomodoro");

/// A reply plays in small pieces, so that it can be watched, but a long one takes no longer than a short one.
const PIECES: usize = 150;
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Files(#[from] FilesError),
}

/// The bundled example. Its reply is scripted: no model was asked for it.
pub fn example() -> Recording {
    let mut header = RecordingHeader::new(
        "a pomodoro timer".to_owned(),
        Template::default().name.to_owned(),
    );
    header.note = Some(
        "This is the bundled example, a scripted reply that builds a pomodoro timer.".to_owned(),
    );
    let files: String = embedded_files(&EXAMPLE)
        .iter()
        .map(|(path, bytes)| {
            format!(
                "<file path=\"{path}\">\n{}</file>\n",
                String::from_utf8_lossy(bytes)
            )
        })
        .collect();

    let text = format!(
        "I'll build a pomodoro timer with focus and break periods, a progress ring and a count of finished rounds.\n\n{files}\n\
         The timer is ready. It keeps time in a background tab, and shows what is left in the tab's title."
    );
    Recording {
        header,
        replies: vec![RecordedReply {
            text,
            ..RecordedReply::default()
        }],
    }
}

/// The text of a recording of the replies that the run has had so far.
pub async fn record(
    store: &Store,
    files: &Files,
    run: &RunRow,
    template: &'static Template,
) -> Result<bytes::Bytes, RecordError> {
    if let Source::Recording(digest) = &run.input.source {
        return Ok(files.get(digest).await.map_err(FilesError::from)?);
    }

    let turns = turn::load(store, &run.id).await?;
    let mut header = RecordingHeader::new(run.input.content.clone(), template.name.to_owned());

    if let Some(first) = turns.first() {
        let base = template.tree(files).await?;
        note_start(&mut header, files, template, &base, &first.draft)
            .await
            .map_err(FilesError::from)?;
    }

    let replies = turns.into_iter().filter_map(|turn| match turn.piece {
        Piece::Reply(reply) => Some(recorded(reply)),
        _ => None,
    });

    Ok(Recording {
        header,
        replies: replies.collect(),
    }
    .to_lines()
    .into())
}

pub(super) async fn play(recorded: RecordedReply, mut each: impl FnMut(Delta)) -> Reply {
    let RecordedReply {
        thinking,
        text,
        tool_calls,
        finish,
    } = recorded;
    let length = text.len()
        + tool_calls
            .iter()
            .map(|call| call.arguments.len())
            .sum::<usize>();
    let size = (length / PIECES).max(32);
    each(Delta::Thinking(thinking.clone()));
    let mut deltas: Vec<_> = pieces(&text, size).map(Delta::Text).collect();

    for (call, RecordedCall { name, arguments }) in tool_calls.iter().enumerate() {
        deltas.extend(pieces(arguments, size).map(|text| Delta::ToolArguments {
            call,
            name: name.clone(),
            text,
        }));
    }

    for (index, delta) in deltas.into_iter().enumerate() {
        each(delta);
        if index < 2 * PIECES {
            tokio::time::sleep(PAUSE).await;
        }
    }

    let calls = (1..)
        .zip(tool_calls)
        .map(|(n, RecordedCall { name, arguments })| Block::ToolCall {
            id: format!("call_{n}"),
            name,
            arguments,
        });

    Reply {
        blocks: [
            Block::Thinking {
                text: thinking,
                signature: None,
            },
            Block::Text { text },
        ]
        .into_iter()
        .chain(calls)
        .collect(),
        finish,
    }
}

pub(super) fn pieces(mut text: &str, size: usize) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(size));
        text = rest;
        (!piece.is_empty()).then(|| piece.to_owned())
    })
}

fn recorded(reply: turn::Reply) -> RecordedReply {
    let mut recorded = RecordedReply {
        finish: reply.finish,
        ..RecordedReply::default()
    };

    for block in reply.blocks {
        match block {
            Block::Text { text } => recorded.text.push_str(&text),
            Block::Thinking { text, .. } => recorded.thinking.push_str(&text),
            Block::ToolCall {
                name, arguments, ..
            } => recorded.tool_calls.push(RecordedCall { name, arguments }),
            Block::ToolResult { .. } | Block::Image(_) | Block::Opaque { .. } => {}
        }
    }

    recorded
}

/// A follow-up's edits only make sense on the files that it started from.
async fn note_start(
    header: &mut RecordingHeader,
    files: &Files,
    template: &Template,
    base: &Tree,
    start: &crate::protocol::ids::Digest,
) -> Result<(), BlobError> {
    let start = files.without_secrets(&*files.tree(start).await?).await?;
    header.files.extend(
        base.iter()
            .filter(|(path, _)| start.get(path.as_str()).is_none())
            .map(|(path, _)| (path.clone(), None)),
    );
    let changed: Vec<_> = start
        .iter()
        .filter(|(path, entry)| !template.protects(path) && base.get(path.as_str()) != Some(entry))
        .collect();
    let mut binary = 0;

    for (path, _) in changed {
        match files.read_text(&start, path.as_str()).await? {
            Some(text) => drop(header.files.insert(path.clone(), Some(text))),
            None => binary += 1,
        }
    }

    header.note =
        (binary > 0).then(|| format!("{binary} starting files are not text, and are left out."));
    Ok(())
}
