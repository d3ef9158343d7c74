//! The recording format: a header line, then one line for each reply of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::protocol::models::FinishReason;
use crate::protocol::projects::ProjectPath;
use crate::protocol::text::to_json;

const FORMAT: &str = "appkiln-recording";
const VERSION: u32 = 1;

/// A run's model replies, which can be replayed with no model.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    pub header: RecordingHeader,
    pub replies: Vec<RecordedReply>,
}

/// The first line of a recording: what the run was asked, and what it started from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordingHeader {
    format: String,
    version: u32,
    pub prompt: String,
    pub template: String,
    /// A note that is shown when the replay starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// How the project differed from its template when the run began. Null is a deleted file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<ProjectPath, Option<String>>,
}

/// One reply of the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedReply {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<RecordedCall>,
    #[serde(default)]
    pub finish: FinishReason,
}

/// One tool call in a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCall {
    pub name: String,
    /// The model's JSON as it wrote it, which may be cut off.
    pub arguments: String,
}

/// Why a file cannot be read as a recording.
#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("the recording is larger than {} MiB", limits::RECORDING_BYTES >> 20)]
    TooLarge,
    #[error("the recording is not UTF-8 text; save it as UTF-8")]
    Encoding,
    #[error(
        "this is no recording: its first line must be a header with \"format\": \"{FORMAT}\", \
         as `appkiln runs record` writes"
    )]
    NoHeader,
    #[error(
        "the recording has format version {0}, and this release reads version {VERSION}; \
         upgrade appkiln"
    )]
    Version(u32),
    #[error("line {0} of the recording is not valid: {1}")]
    Line(usize, String),
}

impl RecordingHeader {
    pub fn new(prompt: String, template: String) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            prompt,
            template,
            note: None,
            files: BTreeMap::new(),
        }
    }
}

impl Recording {
    /// Parses a recording. Blank lines, Windows line endings and a byte order mark are accepted.
    pub fn parse(bytes: &[u8]) -> Result<Self, RecordingError> {
        if bytes.len() > limits::RECORDING_BYTES {
            return Err(RecordingError::TooLarge);
        }
        let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
        if had_errors {
            return Err(RecordingError::Encoding);
        }

        let mut lines = (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.trim().is_empty());
        let first = lines
            .next()
            .filter(|(_, line)| line.contains(FORMAT))
            .ok_or(RecordingError::NoHeader)?;
        let header: RecordingHeader = parse_line(first)?;
        if header.version != VERSION {
            return Err(RecordingError::Version(header.version));
        }

        Ok(Self {
            header,
            replies: lines.map(parse_line).collect::<Result<_, _>>()?,
        })
    }

    /// Writes the recording as JSON lines.
    pub fn to_lines(&self) -> String {
        let mut text = to_json(&self.header) + "\n";
        for reply in &self.replies {
            text += &to_json(reply);
            text.push('\n');
        }
        text
    }
}

/// Parses one numbered line. serde sees only that line, so its own "line 1" is taken out of errors.
fn parse_line<T: serde::de::DeserializeOwned>(
    (number, line): (usize, &str),
) -> Result<T, RecordingError> {
    serde_json::from_str(line)
        .map_err(|error| RecordingError::Line(number, error.to_string().replace(" line 1 ", " ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = concat!(
        r#"{"format":"appkiln-recording","version":1,"prompt":"un café","#,
        r#""template":"vanilla","files":{"a.js":null}}"#,
        "\n",
        r#"{"text":"Voilà","toolCalls":[{"name":"read_file","arguments":"{}"}],"finish":"tools"}"#,
        "\n"
    );

    #[test]
    fn version_one_reads_and_writes_unchanged() {
        assert_eq!(
            Recording::parse(CLEAN.as_bytes()).unwrap().to_lines(),
            CLEAN
        );
    }

    #[test]
    fn a_file_saved_on_windows_is_the_same_recording() {
        let saved = format!("\u{feff}\r\n{}\r\n  \r\n", CLEAN.replace('\n', "\r\n"));
        let wide: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [saved.as_bytes(), &wide] {
            assert_eq!(Recording::parse(bytes).unwrap().to_lines(), CLEAN);
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        let error = |text: &str| Recording::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(
            error(&format!("{CLEAN}\n{{\"txet\":\"\"}}"))
                .starts_with("line 4 of the recording is not valid: missing field `text`")
        );
        assert!(error("{\"text\":\"\"}").starts_with("this is no recording"));
        assert!(
            error(&CLEAN.replace("\"version\":1", "\"version\":2")).contains("upgrade appkiln")
        );
        assert!(error(&CLEAN.replace("a.js", "../a.js")).contains("could leave the project"));
    }
}
