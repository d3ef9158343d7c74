//! Writes to the terminal: data to stdout, and progress and advice to stderr.
//!
//! Text from a model or a program may hold escape sequences, so all text is sanitized first.

pub mod describe;
pub mod list;
mod preview;
mod progress;
pub mod prompt;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;

use super::args::Format;

pub use self::preview::print_preview_link;
pub use self::progress::{FinishedRun, watch_run};
pub use self::table::table;

/// Removes the control characters that could move the cursor, retitle the window or fill the
/// clipboard. Newlines and tabs stay.
pub fn sanitize(text: &str) -> String {
    text.chars()
        .filter(|&c| !c.is_control() || c == '\n' || c == '\t')
        .collect()
}

/// Prints a line to stderr. It takes one write, so a mirrored command's output cannot split it.
pub fn note(text: &str) {
    let line = sanitize(text) + "\n";
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Prints a line of data to stdout.
pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", sanitize(text))
}

/// Prints a value to stdout as indented JSON.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
}

/// Prints `value` if JSON was asked for, and otherwise `text`.
pub fn json_or_line(format: Format, value: &impl Serialize, text: &str) -> io::Result<()> {
    if format.json { json(value) } else { line(text) }
}

/// Writes bytes to stdout unchanged. It is meant for downloads, which are usually redirected.
pub fn bytes(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes)
}

/// Returns exit code 0 for a success, and 1 otherwise.
pub fn exit_code(success: bool) -> ExitCode {
    if success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
