//! Checks that a workbook can be opened in bounded memory, before its parser sees it.

use std::io::{Cursor, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use zip::ZipArchive;

use crate::limits;
use crate::sheets::SheetError;

/// About what the parser keeps for a style or a sheet, beside its texts.
const ENTRY_BYTES: usize = 512;

/// Matches the tag of a style or a sheet.
static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[<:](xf|sheet)[\s/>]").expect("it is a regular expression"));

/// Unpacks every part, since the sizes that an archive states may be false.
pub fn check_size(bytes: &[u8]) -> Result<(), SheetError> {
    let too_large = || {
        let limit = limits::SHEET_UNPACKED_BYTES >> 20;
        SheetError::too_large(format!("{limit} MiB when it is unpacked"))
    };

    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    if archive.decompressed_size() > Some(limits::SHEET_UNPACKED_BYTES as u128) {
        return Err(too_large());
    }

    let mut left = limits::SHEET_UNPACKED_BYTES;
    let mut entries = 0;
    let mut longest = 0;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        let name = part.name_raw().to_ascii_lowercase();

        let mut content = Vec::new();
        let mut part = part.take(left as u64 + 1);
        part.read_to_end(&mut content).map_err(unreadable)?;
        left = left.checked_sub(content.len()).ok_or_else(too_large)?;

        entries += ENTRY.find_iter(&content).count();
        if name.ends_with(b"styles.xml") || name.ends_with(b".rels") {
            longest = longest.max(longest_attribute(&content));
        }
    }

    // The parser copies a font's name into each style that uses it, and a path into each sheet.
    if entries.saturating_mul(ENTRY_BYTES + longest) > limits::SHEET_UNPACKED_BYTES {
        return Err(too_large());
    }
    Ok(())
}

/// Returns a length that no attribute's value in the XML exceeds.
fn longest_attribute(xml: &[u8]) -> usize {
    let mut longest = 0;

    for quote in *b"\"'" {
        let mut is_value = false;
        for piece in xml.split(|byte| *byte == quote) {
            if is_value {
                longest = longest.max(piece.len());
            }
            is_value = piece.trim_ascii_end().ends_with(b"=");
        }
    }

    longest
}

/// Refuses an archive that is damaged, or is not a workbook.
pub fn unreadable(_: impl std::error::Error) -> SheetError {
    SheetError::new("The file cannot be read as an xlsx workbook. Save it as .xlsx or as CSV.")
}
