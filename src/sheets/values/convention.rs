//! Settles which of two conventions a column's numbers or dates follow. It never guesses.

use super::{ColumnReader, date, number};
use crate::protocol::data::{DateOrder, DecimalMark, FieldKind, ImportOptions};
use crate::sheets::SheetError;
use crate::sheets::error::quoted;

/// One of the two ways to write a kind of value.
pub trait Convention: Copy + PartialEq {
    const BOTH: [Self; 2];
    /// The import option that chooses one.
    const OPTION: &'static str;
    /// The option's values, in the order of `BOTH`.
    const NAMES: [&'static str; 2];

    /// Returns what a text means under this convention.
    fn reading(self, text: &str) -> Option<String>;
}

impl Convention for DecimalMark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];
    const OPTION: &'static str = "decimal";
    const NAMES: [&'static str; 2] = ["point", "comma"];

    fn reading(self, text: &str) -> Option<String> {
        number::parse(text, self).map(|number| number.json)
    }
}

impl Convention for DateOrder {
    const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];
    const OPTION: &'static str = "dates";
    const NAMES: [&'static str; 2] = ["dmy", "mdy"];

    fn reading(self, text: &str) -> Option<String> {
        date::parse(text, self).map(|date| date.iso)
    }
}

/// What a column's texts show of their convention. Each is the first such cell, with its row.
#[derive(Default)]
pub struct Evidence {
    /// For each convention, a text that only it can read.
    only: [Option<(usize, String)>; 2],
    /// A text that means one thing under each.
    ambiguous: Option<(usize, String)>,
}

impl Evidence {
    /// Takes in one text, and returns whether either convention can read it.
    pub fn add<C: Convention>(&mut self, line: usize, text: &str) -> bool {
        let slot = match C::BOTH.map(|convention| convention.reading(text)) {
            [None, None] => return false,
            [Some(_), None] => &mut self.only[0],
            [None, Some(_)] => &mut self.only[1],
            [first, second] if first == second => return true,
            _ => &mut self.ambiguous,
        };

        slot.get_or_insert_with(|| (line, text.to_owned()));
        true
    }

    /// Returns the convention that the column's own texts prove, or else `fallback`.
    pub fn settle<C: Convention>(
        &self,
        header: &str,
        fallback: Option<C>,
    ) -> Result<C, SheetError> {
        match (&self.only, &self.ambiguous, fallback) {
            ([Some(first), Some(second)], ..) => {
                let ((earlier_line, earlier), (line, text)) =
                    (first.min(second), first.max(second));
                let cause = format!(
                    "{} is written another way than {} in row {earlier_line}. Write them alike, \
                     or use `columns` to read the column as text.",
                    quoted(text),
                    quoted(earlier)
                );
                Err(SheetError::at(*line, header, cause).settled_by("columns"))
            }
            ([None, Some(_)], ..) => Ok(C::BOTH[1]),
            ([None, None], Some(_), Some(fallback)) => Ok(fallback),
            ([None, None], Some((line, text)), None) => {
                let [first, second] = C::BOTH.map(|c| c.reading(text).unwrap_or_default());
                let cause = format!(
                    "{} may be {first} or {second}. Set `{}` to `{}` for the first, or to `{}` for \
                     the second.",
                    quoted(text),
                    C::OPTION,
                    C::NAMES[0],
                    C::NAMES[1]
                );
                Err(SheetError::at(*line, header, cause).settled_by(C::OPTION))
            }
            _ => Ok(C::BOTH[0]),
        }
    }
}

/// The conventions of the columns whose own texts prove none.
pub struct Conventions {
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
}

impl Conventions {
    /// Takes them from the options, or else from the file's other columns, if those agree.
    pub fn of_file<'a>(
        options: &ImportOptions,
        columns: impl Iterator<Item = &'a ColumnReader<'a>> + Clone,
    ) -> Self {
        let proofs = |kind: FieldKind| {
            [0, 1].map(|index| {
                let mut of_kind = columns.clone().filter(|column| column.kind == kind);
                of_kind.any(|column| column.evidence.only[index].is_some())
            })
        };

        Self {
            decimal: options.decimal.or(agreed(proofs(FieldKind::Number))),
            dates: options.dates.or(agreed(proofs(FieldKind::Date))),
        }
    }
}

fn agreed<C: Convention>(proofs: [bool; 2]) -> Option<C> {
    match proofs {
        [true, false] => Some(C::BOTH[0]),
        [false, true] => Some(C::BOTH[1]),
        _ => None,
    }
}
