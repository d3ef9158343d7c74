//! Tells a file's format from its bytes, and reads its cells.

mod csv;
mod json;
mod package;
pub mod xlsx;

use super::export::{self, Medium};
use super::grid::Grid;
use super::{Outline, SheetError, header};
use crate::limits;
use crate::protocol::data::{ImportOptions, Schema};

const ZIP: &[u8] = b"PK\x03\x04";
/// How an .xls file starts, and an xlsx file that has a password.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

/// Reads the table in a file. The names of a workbook's sheets go into `outline`.
pub fn read_grid(
    bytes: &[u8],
    options: &ImportOptions,
    schema: &Schema,
    outline: &mut Outline,
) -> Result<Grid, SheetError> {
    if bytes.len() > limits::SHEET_BYTES {
        let limit = format!("{} MiB", limits::SHEET_BYTES >> 20);
        return Err(SheetError::too_large(limit));
    }

    if bytes.starts_with(COMPOUND_FILE) {
        return Err(SheetError::new(
            "The file is an old .xls workbook, or has a password. Save it as .xlsx, with no \
             password.",
        ));
    }

    if bytes.starts_with(ZIP) {
        let rows = xlsx::read_rows(bytes, options.sheet.as_deref(), outline)?;
        return export::restore(header::find_table(rows, schema)?, Medium::Xlsx, true);
    }

    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(SheetError::new(
            "The file is not UTF-8 text or an xlsx workbook. Save it as \"CSV UTF-8\" or as .xlsx.",
        ));
    }

    if json::is_json(&text) {
        return json::read_grid(&text);
    }

    let is_untouched = export::is_untouched_csv(&text);
    let rows = csv::read_rows(&text, is_untouched.then_some(b','))?;
    export::restore(header::find_table(rows, schema)?, Medium::Csv, is_untouched)
}
