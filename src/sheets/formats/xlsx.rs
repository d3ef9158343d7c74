//! Reads one sheet of an xlsx workbook, a cell at a time, so that empty space costs nothing.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};
use chrono::{NaiveDateTime, NaiveTime};
use serde_json::Value;

use super::package::{check_size, unreadable};
use crate::protocol::data::ExactJson;
use crate::sheets::error::{quoted, quoted_list};
use crate::sheets::grid::{Budget, Cell, Row, check_rows};
use crate::sheets::header::SPARE_ROWS;
use crate::sheets::{Outline, SheetError};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The serial number of the day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;
/// How many sheets are searched for a table, if none was chosen.
const SEARCHED_SHEETS: usize = 10;

/// Reads the chosen sheet, or else the first visible one that holds a table.
pub fn read_rows(
    bytes: &[u8],
    chosen: Option<&str>,
    outline: &mut Outline,
) -> Result<Vec<Row>, SheetError> {
    check_size(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(unreadable)?;

    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    outline.sheets = sheets.iter().map(|sheet| sheet.name.clone()).collect();

    match chosen {
        Some(chosen) => sheets.retain(|sheet| sheet.name.to_lowercase() == chosen.to_lowercase()),
        None => sheets.retain(|sheet| sheet.visible == SheetVisible::Visible),
    }
    if sheets.is_empty() {
        let message = format!(
            "The workbook has no sheet {}. Set `sheet` to one of {}.",
            chosen.map_or("that is visible".to_owned(), quoted),
            quoted_list(&outline.sheets)
        );
        return Err(SheetError::new(message).settled_by("sheet"));
    }

    // A sheet of notes has one column. It is read only if no other sheet has more.
    let mut narrow = None;
    for sheet in sheets.into_iter().take(SEARCHED_SHEETS) {
        outline.sheet = Some(sheet.name.clone());
        let rows = read_sheet(&mut workbook, &sheet.name)?;

        if rows.iter().filter(|row| row.cells.len() > 1).count() > 1 {
            return Ok(rows);
        }
        if narrow.is_none() && !rows.is_empty() {
            narrow = Some((sheet.name, rows));
        }
    }

    let Some((name, rows)) = narrow else {
        return Ok(Vec::new());
    };
    outline.sheet = Some(name);
    Ok(rows)
}

fn read_sheet(workbook: &mut Workbook, name: &str) -> Result<Vec<Row>, SheetError> {
    let mut found = FoundCells::default();
    let mut has_empty_cells = false;

    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some((stored, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        has_empty_cells |= *stored.get_value() == DataRef::Empty;
        if let Some(cell) = cell(stored.get_value(), reader.styles().get(style)) {
            found.add(stored.get_position(), cell)?;
        }
    }
    drop(reader);

    // A program that writes formulas may leave their results for a spreadsheet to work out.
    if has_empty_cells {
        let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(stored) = reader
            .next_cell_with_formula_metadata()
            .map_err(unreadable)?
        {
            if stored.formula.is_some() && stored.value == DataRef::Empty {
                let cause = "the formula's result is not in the file. Open the file in a \
                             spreadsheet and save it";
                found.add(stored.pos, Cell::Fault(cause.to_owned()))?;
            }
        }
    }

    Ok(found.into_rows())
}

/// A sheet's cells, by row and column.
#[derive(Default)]
struct FoundCells {
    rows: BTreeMap<usize, Vec<(usize, Cell)>>,
    budget: Budget,
}

impl FoundCells {
    fn add(&mut self, (row, column): (u32, u32), cell: Cell) -> Result<(), SheetError> {
        self.budget.count(column as usize, &cell)?;

        let cells = self.rows.entry(row as usize + 1).or_default();
        cells.push((column as usize, cell));
        check_rows(self.rows.len().saturating_sub(SPARE_ROWS))
    }

    fn into_rows(self) -> Vec<Row> {
        let rows = self.rows.into_iter().map(|(line, mut cells)| {
            cells.sort_by_key(|(column, _)| *column);
            Row {
                line,
                cells,
                length: None,
            }
        });
        rows.filter(|row| row.filled().next().is_some()).collect()
    }
}

fn cell(stored: &DataRef, style: Option<&Style>) -> Option<Cell> {
    let text = |text: &str| (!text.is_empty()).then(|| Cell::Text(text.to_owned()));

    match stored {
        DataRef::Empty => None,
        DataRef::String(stored) | DataRef::DurationIso(stored) => text(stored),
        DataRef::SharedString(stored) => text(stored),
        DataRef::DateTimeIso(date) => Some(Cell::Raw(date.clone())),
        DataRef::Bool(value) => Some(Cell::Value(Value::Bool(*value).into())),
        DataRef::Int(number) => Some(number_cell(*number as f64, style)),
        DataRef::Float(number) => Some(number_cell(*number, style)),
        DataRef::DateTime(date) => Some(date_cell(date)),
        DataRef::Error(error) => Some(Cell::Fault(format!(
            "the cell holds the error {}. Correct or clear it",
            quoted(&error.to_string())
        ))),
    }
}

fn number_cell(stored: f64, style: Option<&Style>) -> Cell {
    let Some(number) = shown_number(stored) else {
        return Cell::Fault("the cell's number is not finite. Correct or clear it".to_owned());
    };

    let format = style.and_then(|style| style.number_format.as_ref());
    match format.and_then(|format| pad(number.as_str(), &format.format_code)) {
        Some(code) => Cell::Text(code),
        None => Cell::Value(number),
    }
}

/// Returns a number with the 15 digits that a spreadsheet shows, so that 0.1 + 0.2 is 0.3. A whole
/// number that a double holds exactly keeps all of its digits.
pub fn shown_number(stored: f64) -> Option<ExactJson> {
    const EXACT_WHOLES: f64 = (1u64 << 53) as f64;

    let shown: f64 = if stored.fract() == 0.0 && stored.abs() <= EXACT_WHOLES {
        stored
    } else {
        format!("{stored:.14e}").parse().ok()?
    };

    if shown == 0.0 || (1e-7..1e21).contains(&shown.abs()) {
        serde_json::from_str(&shown.to_string()).ok()
    } else {
        serde_json::from_str(&format!("{shown:e}")).ok()
    }
}

/// Writes a whole number in a format such as `00000` or `000\-0000`, which is how a spreadsheet
/// keeps the leading zeros of a code.
fn pad(digits: &str, format: &str) -> Option<String> {
    let is_code = format.starts_with("00") && format.chars().all(|c| "0-\\\" ".contains(c));
    if !is_code || format.len() > 40 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }

    let mut digits = digits.chars().rev();
    let mut reversed = Vec::new();
    for place in format.chars().rev() {
        match place {
            '0' => reversed.push(digits.next().unwrap_or('0')),
            '-' | ' ' => reversed.push(place),
            _ => {}
        }
    }

    reversed.extend(digits);
    Some(reversed.into_iter().rev().collect())
}

/// Reads a date as ISO 8601, and a time of day or a duration as text such as `09:30`.
fn date_cell(stored: &ExcelDateTime) -> Cell {
    let days = stored.as_f64();
    let fault = || Cell::Fault("the cell's date is out of range. Correct or clear it".to_owned());
    if !(0.0..END_OF_DATES).contains(&days) {
        return fault();
    }

    if stored.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        let clock = format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
        return Cell::Text(match seconds % 60 {
            0 => clock,
            seconds => format!("{clock}:{seconds:02}"),
        });
    }

    stored
        .as_datetime()
        .map_or_else(fault, |date| Cell::Raw(shown_date(date)))
}

/// Writes a workbook's date, which has no time zone. Midnight is written as the day alone.
pub fn shown_date(date: NaiveDateTime) -> String {
    if date.time() == NaiveTime::MIN {
        date.date().to_string()
    } else {
        format!("{}T{}", date.date(), date.time())
    }
}
