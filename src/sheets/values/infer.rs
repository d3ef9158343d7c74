//! Infers the type of a column that has no declared one. It is text unless every cell agrees.

use super::convention::Convention;
use super::{boolean, date, is_number_or_date, is_placeholder, number};
use crate::protocol::data::{DateOrder, DecimalMark, ExactJson, FieldKind, parse_moment};
use crate::sheets::grid::{Cell, Column};

/// Returns the type that a column's cells are written as.
pub fn infer_type(column: &Column) -> FieldKind {
    let mut cells: Vec<_> = column.cells.values().collect();
    cells.retain(|cell| {
        !cell.is_blank() && !is_placeholder(cell) && !matches!(cell, Cell::Fault(_))
    });

    let all_are = |kind: FieldKind, fits: &dyn Fn(&str) -> bool| {
        cells.iter().all(|cell| match cell.value() {
            Some(value) => type_of(value) == Some(kind),
            None => fits(&cell.text()),
        })
    };
    let is_date = |text: &str| {
        DateOrder::BOTH
            .iter()
            .any(|o| date::parse(text, *o).is_some())
    };

    if cells.is_empty() {
        FieldKind::Text
    } else if are_amounts(&cells) {
        FieldKind::Number
    } else if all_are(FieldKind::Boolean, &|text| {
        boolean::parse_word(text).is_some()
    }) && !cells.iter().all(|cell| cell.text() == "NO")
    {
        // A column that has only `NO` may as well be about Norway.
        FieldKind::Boolean
    } else if all_are(FieldKind::Date, &is_date) {
        FieldKind::Date
    } else if all_are(FieldKind::Json, &|text| parse_nested(text).is_some()) {
        FieldKind::Json
    } else {
        FieldKind::Text
    }
}

/// Returns the first cell that is no number or date, if at least two in three are.
pub fn odd_one_out(column: &Column) -> Option<(usize, &Cell)> {
    let tolerated = column.cells.len() / 3;
    let mut odd = column.cells.iter().filter(|(_, cell)| {
        !cell.is_blank() && !is_placeholder(cell) && !is_number_or_date(&cell.text())
    });

    let (line, first) = odd.next()?;
    (odd.take(tolerated).count() < tolerated).then_some((*line, first))
}

/// Returns the type that a column's stated values share, which is `json` if they differ.
pub fn shared_type(column: &Column) -> FieldKind {
    let values = column.cells.values().filter_map(Cell::value);

    let shared = values.filter_map(type_of).reduce(|a, b| match (a, b) {
        _ if a == b => a,
        (FieldKind::Text | FieldKind::Date, FieldKind::Text | FieldKind::Date) => FieldKind::Text,
        _ => FieldKind::Json,
    });
    shared.unwrap_or(FieldKind::Text)
}

/// Returns a value's type, or `None` for null.
pub fn type_of(value: &ExactJson) -> Option<FieldKind> {
    let json = value.as_str();

    Some(match json.as_bytes().first()? {
        b'n' => return None,
        b't' | b'f' => FieldKind::Boolean,
        b'[' | b'{' => FieldKind::Json,
        b'"' if parse_moment(json.trim_matches('"')).is_some() => FieldKind::Date,
        b'"' => FieldKind::Text,
        _ => FieldKind::Number,
    })
}

/// Reads a text that is a JSON list or object.
pub fn parse_nested(text: &str) -> Option<ExactJson> {
    if !text.starts_with(['[', '{']) {
        return None;
    }
    serde_json::from_str(text).ok()
}

/// Returns whether the cells are all numbers of one unit, and none is a code. Digits that a
/// workbook stores as text throughout were meant as text.
fn are_amounts(cells: &[&Cell]) -> bool {
    let mut unit = None;

    for cell in cells {
        if let Some(value) = cell.value() {
            if type_of(value) != Some(FieldKind::Number) {
                return false;
            }
            continue;
        }

        let text = cell.text();
        let mut readings = DecimalMark::BOTH.into_iter();
        let Some(number) = readings.find_map(|mark| number::parse(&text, mark)) else {
            return false;
        };
        unit = unit.or(number.unit);
        if number.is_code || number.unit.is_some_and(|own| Some(own) != unit) {
            return false;
        }
    }

    let is_kept_as_text = |cell: &&Cell| {
        matches!(cell, Cell::Text(_)) && cell.text().bytes().all(|byte| byte.is_ascii_digit())
    };
    !cells.iter().all(is_kept_as_text)
}
