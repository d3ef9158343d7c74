//! Spreadsheets, PDFs and text files that come with a message.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::image::decode_base64;
use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::text::single_line;

const TABLE_EXTENSIONS: [&str; 5] = ["csv", "tsv", "json", "jsonl", "ndjson"];
const WORKBOOK_EXTENSIONS: [&str; 2] = ["xlsx", "xlsm"];

/// A CSV, xlsx, JSON, PDF or text file.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewFile {
    /// The file's name, with its extension.
    pub name: String,
    /// Its bytes, in base64 or as a `data:` URL.
    pub data: String,
}

/// A file that was attached to a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AttachedFile {
    pub name: String,
    pub hash: Digest,
    /// Its size in bytes.
    pub size: usize,
    pub kind: AttachedFileKind,
}

/// How an attached file is shown to a model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AttachedFileKind {
    /// A CSV, xlsx or JSON file, of which it sees the columns and a few rows.
    Table,
    Pdf,
    Text,
}

/// Why a file is refused. Each message is written to follow the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    #[error("is larger than {} MiB", limits::ATTACHED_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is not in base64, nor a data: URL")]
    Encoding,
    #[error("has no name")]
    Nameless,
    #[error("is empty")]
    Empty,
    #[error("is no xlsx workbook, PDF or UTF-8 text. Save it as one of those")]
    Kind,
}

impl NewFile {
    /// Encodes a file for a request.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self {
            name: name.to_owned(),
            data: BASE64_STANDARD.encode(bytes),
        }
    }

    /// Decodes and checks the file. Returns its description and its bytes.
    pub fn decode(&self) -> Result<(AttachedFile, Vec<u8>), FileError> {
        let bytes = decode_base64(&self.data).ok_or(FileError::Encoding)?;
        Ok((AttachedFile::from_bytes(&self.name, &bytes)?, bytes))
    }
}

impl AttachedFile {
    /// Checks and describes a file, without parsing it.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, FileError> {
        // A model repeats the name in a tag's attribute.
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = single_line(&name.replace(['"', '<', '>'], " "), usize::MAX);
        let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();

        if name.is_empty() {
            return Err(FileError::Nameless);
        } else if bytes.is_empty() {
            return Err(FileError::Empty);
        } else if bytes.len() > limits::ATTACHED_FILE_BYTES {
            return Err(FileError::TooLarge);
        }

        let is_text = || {
            let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
            !is_malformed && !text.contains('\0')
        };
        let kind = if bytes.starts_with(b"%PDF-") {
            AttachedFileKind::Pdf
        } else if bytes.starts_with(b"PK\x03\x04") && WORKBOOK_EXTENSIONS.contains(&&*extension) {
            AttachedFileKind::Table
        } else if !is_text() {
            return Err(FileError::Kind);
        } else if TABLE_EXTENSIONS.contains(&&*extension) {
            AttachedFileKind::Table
        } else {
            AttachedFileKind::Text
        };

        // The end is kept, since the extension says whether the file is a secret.
        let excess = name.chars().count().saturating_sub(limits::NAME_CHARS);
        Ok(Self {
            name: name.chars().skip(excess).collect(),
            hash: Digest::of(bytes),
            size: bytes.len(),
            kind,
        })
    }
}
