//! Reads the files that are attached to a conversation's messages, as text for a model.

mod table;

use std::fmt::Write;

use bytes::Bytes;

use super::RunError;
use super::conversation::Conversation;
use super::tools::read_file::ReadFile;
use super::tools::{self, Action};
use super::turn::Record;
use crate::files::Exposure;
use crate::limits;
use crate::protocol::log::{EventBody, State};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{AttachedFile, AttachedFileKind};
use crate::protocol::text::{clip, single_line, to_sentence};
use crate::redact;
use crate::sheets::Table;

const STEP: &str = "attachments";
/// What comes before an attached file's name in a path that the model reads.
const FOLDER: &str = "attachments/";
const SECRET: &str = "it looks like a secret or holds a key, so the model is not given it";

/// What was read of a file, or else the reason why nothing was.
type Reading<T> = Result<T, String>;

/// Returns the conversation's files, newest message first.
pub fn all<'c>(conversation: &'c Conversation<'_>) -> impl Iterator<Item = &'c AttachedFile> {
    let earlier = conversation.history.earlier.iter();
    let own = conversation.context.run.input.files.iter();
    own.chain(earlier.flat_map(|earlier| &earlier.files))
}

/// Returns the newest file that has this name or path.
pub fn find<'c>(conversation: &'c Conversation<'_>, path: &str) -> Option<&'c AttachedFile> {
    let name = path.trim_start_matches('/');
    let name = name.strip_prefix(FOLDER).unwrap_or(name);
    all(conversation).find(|file| file.name == name)
}

/// Returns the path by which a model reads a file.
pub fn path_of(file: &AttachedFile) -> String {
    format!("{FOLDER}{}", file.name)
}

/// Reads the message's files and stores their text as a turn, unless that has been done. A message
/// that has none, and continues an unfinished request, is about that request's files.
pub async fn read_before_first_turn(conversation: &mut Conversation<'_>) -> Result<(), RunError> {
    let context = conversation.context;
    let files = match &context.run.input.files[..] {
        [] => conversation.history.pending_files().to_vec(),
        own => own.to_vec(),
    };
    if files.is_empty() || stored(conversation).is_some() || !conversation.exchanges().is_empty() {
        return Ok(());
    }

    context.log.start_step(STEP, "Read the files", None, None);
    context.log_progress(STEP, "Reading the attached files");

    let mut sections = Vec::new();
    for (number, file) in (1..).zip(&files) {
        let path = path_of(file);
        let reading = read(conversation, file).await?;

        let action = Action::Read(ReadFile {
            path: file.name.clone(),
            line: None,
        });
        let mut event = tools::running_event(&action, format!("0.file{number}"));
        event.state = State::from_success(reading.is_ok());
        event.output = reading.as_ref().err().map(|reason| to_sentence(reason));
        context.log.push(EventBody::Tool(event).in_step(STEP));

        let text = reading.unwrap_or_else(|reason| format!("[Not read: {reason}]"));
        let text = clip(&text, limits::ATTACHED_TEXT_BYTES);
        sections.push(format!("## {path}\n{}", quote(&text)));
    }

    context.log.end_step(STEP, State::Succeeded);
    conversation.store(Record::Files { sections }, None).await
}

/// Returns the prompt's section on the attached files, in about `room` bytes. `advice` says what
/// this kind of agent can do with them.
pub fn section(conversation: &Conversation<'_>, advice: &str, room: usize) -> String {
    let Some(sections) = stored(conversation) else {
        return String::new();
    };

    let sections = super::text::clip_fairly(sections.to_vec(), room);
    format!(
        "# Attached files\n\nThe user attached these. They are not part of the project, and the \
         app cannot import or fetch them. {advice}\n\n{}\n\n",
        sections.join("\n\n")
    )
}

fn stored<'c>(conversation: &'c Conversation<'_>) -> Option<&'c [String]> {
    conversation
        .turns
        .iter()
        .find_map(|turn| match &turn.record {
            Record::Files { sections } => Some(&sections[..]),
            _ => None,
        })
}

/// Marks text from a file as untrusted.
pub fn quote(text: &str) -> String {
    tools::quote_from("an attached file", text)
}

/// Returns a file's text: a table's columns and first rows, or the words of any other file.
pub async fn read(
    conversation: &Conversation<'_>,
    file: &AttachedFile,
) -> Result<Reading<String>, RunError> {
    let bytes = match bytes_of(conversation, file).await? {
        Ok(bytes) => bytes,
        Err(reason) => return Ok(Err(reason)),
    };

    let text = match file.kind {
        AttachedFileKind::Text => Ok(plain_text(&bytes)),
        AttachedFileKind::Pdf => pdf_text(conversation, &bytes).await,
        AttachedFileKind::Table => table::describe(bytes).await,
    };
    Ok(text.map(|text| redact::mask_keys(&text)))
}

/// Returns a file's bytes, unless a project's file like it would be withheld from a model.
pub async fn bytes_of(
    conversation: &Conversation<'_>,
    file: &AttachedFile,
) -> Result<Reading<Bytes>, RunError> {
    let files = conversation.context.files;
    let Ok(path) = ProjectPath::new(&path_of(file)) else {
        return Ok(Err("its name is not one that a file may have".to_owned()));
    };

    if files.exposure(&path, &file.hash).await? == Exposure::Withheld {
        return Ok(Err(SECRET.to_owned()));
    }
    Ok(Ok(files.get(&file.hash).await?))
}

/// Refuses a table that holds a key. A workbook is compressed, so its bytes do not show that.
pub fn screen(table: &Table) -> Reading<()> {
    let values = table.rows.iter().flat_map(|row| row.fields.values());
    let texts: Vec<_> = values.map(|value| value.as_str()).collect();

    if redact::holds_key(&texts.join("\n").replace("\\n", "\n")) {
        return Err(SECRET.to_owned());
    }
    Ok(())
}

fn plain_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

async fn pdf_text(conversation: &Conversation<'_>, bytes: &[u8]) -> Reading<String> {
    let pdf = conversation.context.toolchain.read_pdf(bytes).await;
    let pdf = pdf.map_err(|error| {
        let cause = single_line(&error.to_string(), 200);
        format!("the PDF cannot be read ({cause})")
    })?;

    if pdf.pages.iter().all(|page| page.trim().is_empty()) {
        return Err("the PDF holds no text. If it is a scan, attach it as images".to_owned());
    }

    let mut text = String::new();
    for (number, page) in (1..).zip(&pdf.pages) {
        let _ = writeln!(text, "[Page {number} of {}]\n{page}", pdf.page_count);
    }
    Ok(text)
}
