//! Turns a column's cells into values of its type.

mod boolean;
mod convention;
mod date;
mod infer;
mod number;

use serde_json::Value;

pub use self::convention::Conventions;
use self::convention::{Convention, Evidence};
pub use self::infer::parse_nested;
use self::infer::{infer_type, odd_one_out, shared_type, type_of};
use super::SheetError;
use super::error::quoted;
use super::grid::{Cell, Column};
use crate::protocol::data::{DateOrder, DecimalMark, ExactJson, FieldKind, FieldSpec, FieldType};

/// What people and programs write for a number, a date or a boolean that is missing.
const PLACEHOLDERS: [&str; 10] = [
    "-", "–", "—", "n/a", "na", "#n/a", "null", "none", "nan", "\\n",
];

/// Returns whether a text is a number or a date under any convention.
pub fn is_number_or_date(text: &str) -> bool {
    let mut evidence = Evidence::default();
    evidence.add::<DecimalMark>(0, text) || evidence.add::<DateOrder>(0, text)
}

fn is_placeholder(cell: &Cell) -> bool {
    let text = cell.text();
    PLACEHOLDERS
        .iter()
        .any(|placeholder| placeholder.eq_ignore_ascii_case(&text))
}

/// Reads one column.
pub struct ColumnReader<'a> {
    pub kind: FieldKind,
    column: &'a Column,
    /// The values that a declared choice allows.
    choices: &'a [Value],
    evidence: Evidence,
    /// The first cell that kept a column of mostly numbers or dates from being inferred as such.
    odd_one_out: Option<(usize, &'a Cell)>,
}

/// The conventions under which a column is read, and what was met on the way.
struct Reading {
    decimal: DecimalMark,
    dates: DateOrder,
    unit: Option<&'static str>,
    has_short_years: bool,
}

impl<'a> ColumnReader<'a> {
    /// Takes the column's type from its declared field, or else from the user's choice, or else
    /// from its cells.
    pub fn new(
        column: &'a Column,
        spec: Option<&'a FieldSpec>,
        chosen: Option<FieldKind>,
        is_exact: bool,
    ) -> Self {
        let mut choices: &[Value] = &[];
        let kind = match (spec.map(|spec| &spec.kind), chosen) {
            (Some(FieldType::OneOf(values)), _) => {
                choices = values;
                FieldKind::Choice
            }
            (Some(FieldType::Text), _) => FieldKind::Text,
            (Some(FieldType::Number), _) => FieldKind::Number,
            (Some(FieldType::Boolean), _) => FieldKind::Boolean,
            (Some(FieldType::Date), _) => FieldKind::Date,
            (Some(FieldType::File), _) => FieldKind::File,
            (Some(FieldType::Json), _) => FieldKind::Json,
            (None, Some(FieldKind::Choice | FieldKind::File)) => FieldKind::Text,
            (None, Some(chosen)) => chosen,
            (None, None) if is_exact => shared_type(column),
            (None, None) => infer_type(column),
        };

        let is_inferred = spec.is_none() && chosen.is_none() && !is_exact;
        let mut reader = Self {
            odd_one_out: match kind {
                FieldKind::Text if is_inferred => odd_one_out(column),
                _ => None,
            },
            kind,
            column,
            choices,
            evidence: Evidence::default(),
        };
        for (line, cell) in &column.cells {
            match kind {
                _ if reader.stated_value(cell).is_some() => false,
                FieldKind::Number => reader.evidence.add::<DecimalMark>(*line, &cell.text()),
                FieldKind::Date => reader.evidence.add::<DateOrder>(*line, &cell.text()),
                _ => false,
            };
        }
        reader
    }

    /// Returns the values, each with its row. A cell that is empty has none.
    pub fn read(
        &self,
        file: &Conventions,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(usize, ExactJson)>, SheetError> {
        let header = &self.column.header;
        let mut reading = Reading {
            decimal: DecimalMark::Point,
            dates: DateOrder::Dmy,
            unit: None,
            has_short_years: false,
        };
        match self.kind {
            FieldKind::Number => reading.decimal = self.evidence.settle(header, file.decimal)?,
            FieldKind::Date => reading.dates = self.evidence.settle(header, file.dates)?,
            _ => {}
        }

        let mut values = Vec::new();
        let mut placeholder = None;
        for (line, cell) in &self.column.cells {
            if let Some(value) = self.stated_value(cell) {
                values.push((*line, value.clone()));
                continue;
            }
            if cell.text().is_empty() {
                continue;
            }

            match self.convert(cell, &mut reading) {
                Ok(value) => values.push((*line, value)),
                Err(_) if is_placeholder(cell) => placeholder = placeholder.or(Some(cell)),
                Err(cause) => {
                    let cause = format!("{cause}, or use `columns` to leave the column out.");
                    return Err(SheetError::at(*line, header, cause).settled_by("columns"));
                }
            }
        }

        let mut note = |what: String| notes.push(format!("In {}, {what}.", quoted(header)));
        if let Some((line, cell)) = self.odd_one_out {
            let text = quoted(&cell.text());
            note(format!(
                "all cells are read as text, since {text} in row {line} is no number or date"
            ));
        }
        if let Some(cell) = placeholder {
            note(format!("{} is read as an empty cell", quoted(&cell.text())));
        }
        match reading.unit {
            Some("%") => note("percentages are read as fractions, so 50% is 0.5".to_owned()),
            Some(currency) => note(format!("amounts are stored without their {currency}")),
            None => {}
        }
        if reading.has_short_years {
            let first = 1900 + date::CENTURY_PIVOT;
            let last = first + 99;
            note(format!("years of two digits are read as {first} to {last}"));
        }

        Ok(values)
    }

    /// Returns the cell's value, if the file states one that needs no converting.
    fn stated_value<'c>(&self, cell: &'c Cell) -> Option<&'c ExactJson> {
        cell.value().filter(|value| match self.kind {
            _ if value.as_str() == "null" => true,
            FieldKind::Json => true,
            FieldKind::Text | FieldKind::File => value.as_str().starts_with('"'),
            FieldKind::Choice => self.choices.contains(&value.value()),
            kind => type_of(value) == Some(kind),
        })
    }

    /// Converts a cell that is not empty. The error says what is wrong, and what to do.
    fn convert(&self, cell: &Cell, reading: &mut Reading) -> Result<ExactJson, String> {
        if let Cell::Fault(cause) = cell {
            return Err(cause.clone());
        }

        let text = cell.text();
        let refusal = |kind: FieldType| format!("{} is not {kind}. Correct it", quoted(&text));
        let as_text = || Value::from(text.replace("\r\n", "\n")).into();

        match self.kind {
            FieldKind::Text | FieldKind::File => Ok(as_text()),
            FieldKind::Json => Ok(serde_json::from_str(&text).unwrap_or_else(|_| as_text())),
            FieldKind::Boolean => {
                let value = boolean::parse(&text).ok_or_else(|| refusal(FieldType::Boolean))?;
                Ok(Value::from(value).into())
            }
            FieldKind::Choice => {
                let choice = self.find_choice(&text).cloned().map(ExactJson::from);
                choice.ok_or_else(|| refusal(FieldType::OneOf(self.choices.to_vec())))
            }
            FieldKind::Date => {
                let date = date::parse(&text, reading.dates);
                let date = date.ok_or_else(|| refusal(FieldType::Date))?;
                reading.has_short_years |= date.has_short_year;
                Ok(Value::from(date.iso).into())
            }
            FieldKind::Number => {
                let number = number::parse(&text, reading.decimal);
                let number = number.ok_or_else(|| refusal(FieldType::Number))?;

                reading.unit = reading.unit.or(number.unit);
                if let (Some(own), Some(earlier)) = (number.unit, reading.unit)
                    && own != earlier
                {
                    let text = quoted(&text);
                    return Err(format!(
                        "{text} is not in {earlier}, as earlier rows are. Correct it"
                    ));
                }
                serde_json::from_str(&number.json).map_err(|_| refusal(FieldType::Number))
            }
        }
    }

    /// Returns the allowed value that a text names: exactly, or else in any case or as a number.
    fn find_choice(&self, text: &str) -> Option<&Value> {
        let lower = text.to_lowercase();
        let numbers = DecimalMark::BOTH.map(|mark| mark.reading(text)?.parse::<f64>().ok());

        let exact = self.choices.iter().find(|choice| **choice == *text);
        exact.or_else(|| {
            self.choices.iter().find(|choice| match choice {
                Value::String(choice) => choice.to_lowercase() == lower,
                Value::Number(choice) => numbers.contains(&choice.as_f64()),
                _ => false,
            })
        })
    }
}
