//! Why a file is refused.

use std::fmt::Display;

use serde::Serialize;

use crate::protocol::data::ImportColumn;
use crate::protocol::text::single_line;

/// A refusal, in whole sentences that name the row, the column and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SheetError {
    pub message: String,
    /// The import option that settles the matter, if one does.
    pub option: Option<&'static str>,
    /// Whether the file is past a limit.
    pub is_too_large: bool,
    pub outline: Box<Outline>,
}

/// What was learned of a file before it was refused, from which a user can choose its options.
#[derive(Debug, Default, Serialize)]
pub struct Outline {
    pub columns: Vec<ImportColumn>,
    pub sheets: Vec<String>,
    pub sheet: Option<String>,
}

impl SheetError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            option: None,
            is_too_large: false,
            outline: Box::default(),
        }
    }

    /// Refuses one cell.
    pub(super) fn at(line: usize, header: &str, cause: impl Display) -> Self {
        Self::new(format!("Row {line}, column {}: {cause}", quoted(header)))
    }

    /// Refuses a file that has more than `limit` of something.
    pub(super) fn too_large(limit: impl Display) -> Self {
        let message = format!("The file has more than {limit}. Split it into smaller files.");
        Self {
            is_too_large: true,
            ..Self::new(message)
        }
    }

    pub(super) fn settled_by(mut self, option: &'static str) -> Self {
        self.option = Some(option);
        self
    }
}

/// Quotes a text from the file, for a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", single_line(text, 60))
}

/// Quotes the first of some texts, with commas between them.
pub fn quoted_list<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    let texts: Vec<_> = texts
        .into_iter()
        .take(30)
        .map(|text| quoted(text))
        .collect();
    texts.join(", ")
}
