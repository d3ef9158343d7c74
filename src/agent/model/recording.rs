//! Makes a recording from a run's turns, and replays a recorded reply as a model would stream it.

use std::fmt::Write;
use std::time::Duration;

use bytes::Bytes;
use include_dir::{Dir, include_dir};

use super::listener::Listener;
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::text::chunks;
use crate::agent::tools::delete_file::DeleteFile;
use crate::agent::tools::write_file::WriteFile;
use crate::agent::turn::{self, Call, Record};
use crate::files::{Files, FilesError};
use crate::llm::{self, Block, Delta};
use crate::protocol::ids::Digest;
use crate::protocol::runs::{RecordedCall, RecordedReply, Recording, RecordingHeader, RunSource};
use crate::store::{RunRow, Store, StoreError};
use crate::toolchain::{Template, embedded_files};

static EXAMPLE: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/examples/pomodoro");

/// A reply is played in about this many chunks, so that it can be watched, but a long one takes no
/// longer than a short one.
const CHUNKS_PER_REPLY: usize = 150;
const MIN_CHUNK_BYTES: usize = 32;
const PAUSE_BETWEEN_CHUNKS: Duration = Duration::from_millis(5);

/// Why a recording could not be made.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Files(#[from] FilesError),
}

/// Returns the bundled example. Its reply is scripted: no model was asked for it.
pub fn example() -> Recording {
    let template = Template::default().name.to_owned();
    let mut header = RecordingHeader::new("a pomodoro timer".to_owned(), template);
    let note = "This is the bundled example, a scripted reply that builds a pomodoro timer.";
    header.note = Some(note.to_owned());

    let mut text = String::from(
        "I'll build a pomodoro timer with focus and break periods, a progress ring and a count of \
         finished rounds.\n\n",
    );
    for (path, bytes) in &embedded_files(&EXAMPLE) {
        let content = String::from_utf8_lossy(bytes);
        let _ = writeln!(text, "<file path=\"{path}\">\n{content}</file>");
    }
    text.push_str(
        "\nThe timer is ready. It keeps time in a background tab, and shows what is left in the \
         tab's title.",
    );

    let reply = RecordedReply {
        text,
        ..RecordedReply::default()
    };
    Recording {
        header,
        replies: vec![reply],
    }
}

/// Returns the text of a recording of the replies that `run` has had so far.
pub async fn record(
    store: &Store,
    files: &Files,
    run: &RunRow,
    template: &'static Template,
) -> Result<Bytes, RecordError> {
    if let RunSource::Recording(digest) = &run.input.source {
        return Ok(files.get(digest).await.map_err(FilesError::from)?);
    }

    let turns = turn::load(store, &run.id).await?;
    let mut header = RecordingHeader::new(run.input.content.clone(), template.name.to_owned());
    if let Some(first) = turns.first() {
        add_starting_files(&mut header, files, template, &first.draft).await?;
    }

    let mut replies = Vec::new();
    for turn in turns {
        if let Record::Reply(reply) = turn.record {
            replies.push(to_recorded(reply));
        }
    }

    Ok(Recording { header, replies }.to_lines().into())
}

/// Replays and stores reply number `turn` of a recording.
pub async fn replay(
    conversation: &mut Conversation<'_>,
    recording: &Recording,
    turn: usize,
) -> Result<(), RunError> {
    let step = conversation.start_turn_step(turn, &format!("Turn {turn}"));
    let note = match &recording.header.note {
        Some(note) if turn == 1 => note,
        _ => "",
    };
    let progress = format!("Replaying a recording; no model is called. {note}");
    conversation
        .context
        .log_progress(&step, progress.trim_end());

    // Past the recording's end the reply is empty, and the loop ends as for any reply with no
    // calls.
    let recorded = recording.replies.get(turn - 1).cloned().unwrap_or_default();
    let mut listener = Listener::new(conversation, &step);
    stream(&recorded, &mut listener).await;
    let mut reply = listener.finish(from_recorded(recorded), conversation);

    if turn == 1 && conversation.is_new_project() {
        reply.calls.splice(..0, starting_calls(&recording.header));
    }
    conversation.store(Record::Reply(reply), None).await
}

/// Sends a recorded reply to `listener` in small deltas.
async fn stream(recorded: &RecordedReply, listener: &mut Listener<'_>) {
    let arguments_len: usize = recorded
        .tool_calls
        .iter()
        .map(|call| call.arguments.len())
        .sum();
    let chunk_len = ((recorded.text.len() + arguments_len) / CHUNKS_PER_REPLY).max(MIN_CHUNK_BYTES);

    let mut deltas = Vec::new();
    for chunk in chunks(&recorded.text, chunk_len) {
        deltas.push(Delta::Text(chunk.to_owned()));
    }
    for (call, RecordedCall { name, arguments }) in recorded.tool_calls.iter().enumerate() {
        for chunk in chunks(arguments, chunk_len) {
            deltas.push(Delta::ToolArguments {
                call,
                name: name.clone(),
                text: chunk.to_owned(),
            });
        }
    }

    listener.show(Delta::Thinking(recorded.thinking.clone()));
    for (index, delta) in deltas.into_iter().enumerate() {
        listener.show(delta);
        if index < 2 * CHUNKS_PER_REPLY {
            tokio::time::sleep(PAUSE_BETWEEN_CHUNKS).await;
        }
    }
}

fn from_recorded(recorded: RecordedReply) -> llm::Reply {
    let mut blocks = vec![
        Block::Thinking {
            text: recorded.thinking,
            signature: None,
        },
        Block::Text {
            text: recorded.text,
        },
    ];
    for (number, RecordedCall { name, arguments }) in (1..).zip(recorded.tool_calls) {
        let id = format!("call_{number}");
        blocks.push(Block::ToolCall {
            id,
            name,
            arguments,
        });
    }

    llm::Reply {
        blocks,
        finish: recorded.finish,
    }
}

fn to_recorded(reply: turn::Reply) -> RecordedReply {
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

/// Notes in `header` how the files that a run started with differ from the template. A follow-up's
/// edits make sense only on those files.
async fn add_starting_files(
    header: &mut RecordingHeader,
    files: &Files,
    template: &'static Template,
    start: &Digest,
) -> Result<(), FilesError> {
    let template_files = template.tree(files).await?;
    let start = files.tree(start).await?;
    let start = files.without_secrets(&start).await?;

    let mut binary_files = 0;
    for change in start.changes_since(&template_files) {
        if change.after.is_none() {
            header.files.insert(change.path, None);
        } else if !template.protects(&change.path) {
            if let Some(text) = files.read_text(&start, change.path.as_str()).await? {
                header.files.insert(change.path, Some(text));
            } else {
                binary_files += 1;
            }
        }
    }

    if binary_files > 0 {
        header.note = Some(format!(
            "{binary_files} starting files are not text, and are left out."
        ));
    }
    Ok(())
}

/// Returns the calls that turn the template into the files that the recorded run started with.
fn starting_calls(header: &RecordingHeader) -> Vec<Call> {
    let mut calls = Vec::new();
    for (path, content) in &header.files {
        let action = match content {
            Some(content) => WriteFile::action(path.as_str(), content),
            None => DeleteFile::action(path.as_str()),
        };
        calls.push(Call { id: None, action });
    }

    calls
}
