//! Reads JSON: a list of objects, an object that wraps one such list, or an object on each line.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::limits;
use crate::sheets::SheetError;
use crate::sheets::error::{quoted, quoted_list};
use crate::sheets::grid::{Budget, Cell, Column, Grid, check_rows};

/// Returns whether a text is meant as JSON. A CSV header such as `[Name]` is not.
pub fn is_json(text: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*(\{|\[\s*([\[\]{"0-9]|$))"#).expect("it is a regular expression")
    });
    START.is_match(text)
}

/// Reads the objects as a table. A row's number is its object's place in the list.
pub fn read_grid(text: &str) -> Result<Grid, SheetError> {
    let mut grid = Grid {
        is_exact: true,
        ..Grid::default()
    };
    let mut columns: IndexMap<String, Column> = IndexMap::new();
    let mut budget = Budget::default();

    for (line, item) in (1..).zip(items(text, &mut grid.notes)?) {
        grid.lines.push(line);

        for (name, value) in members(item, line)? {
            let value = serde_json::from_str(value.get())
                .map_err(|error| SheetError::at(line, &name, format!("{error}.")))?;
            let cell = Cell::Value(value);

            let entry = columns.entry(name);
            budget.count(entry.index(), &cell)?;
            entry.or_default().cells.insert(line, cell);
        }
    }

    for (header, column) in columns {
        grid.columns.push(Column { header, ..column });
    }
    Ok(grid)
}

/// Finds the items that are the rows.
fn items<'a>(text: &'a str, notes: &mut Vec<String>) -> Result<Vec<&'a RawValue>, SheetError> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let values: Result<Vec<_>, _> = values.take(limits::SHEET_ROWS + 1).collect();
    let mut items = values.map_err(invalid)?;

    if let [only] = items[..] {
        if only.get().starts_with('[') {
            items = list(only)?;
        } else if let Some((name, wrapped)) = wrapped_list(only)? {
            let name = quoted(&name);
            notes.push(format!("The rows are those of the list {name}."));
            items = list(wrapped)?;
        }
    }

    check_rows(items.len())?;
    Ok(items)
}

/// Returns an object's list of objects, if it has exactly one.
fn wrapped_list(object: &RawValue) -> Result<Option<(String, &RawValue)>, SheetError> {
    let mut lists = members(object, 1)?;
    lists.retain(|_, value| {
        let inside = value.get().strip_prefix('[');
        inside.is_some_and(|inside| inside.trim_start().starts_with('{'))
    });

    if lists.len() > 1 {
        let names = quoted_list(lists.keys());
        return Err(SheetError::new(format!(
            "The file has several lists: {names}. Save the one to import as a file of its own."
        )));
    }
    Ok(lists.pop())
}

fn list(value: &RawValue) -> Result<Vec<&RawValue>, SheetError> {
    match serde_json::from_str(value.get()).map_err(invalid)? {
        Parts::Items(items) => Ok(items),
        Parts::Members(_) => Ok(vec![value]),
    }
}

fn members(item: &RawValue, line: usize) -> Result<IndexMap<String, &RawValue>, SheetError> {
    match serde_json::from_str(item.get()) {
        Ok(Parts::Members(members)) => Ok(members),
        Err(error) if item.get().starts_with('{') => {
            Err(SheetError::new(format!("Row {line}: {error}.")))
        }
        _ => Err(SheetError::new(format!(
            "Row {line} is not an object. The file must be a list of objects, such as \
             [{{\"name\": \"Milk\"}}]."
        ))),
    }
}

fn invalid(error: serde_json::Error) -> SheetError {
    SheetError::new(format!("The file is not valid JSON: {error}."))
}

/// The parts of a list or an object, still as text. No more are kept than the limits allow, so a
/// file of millions of tiny values takes no memory.
enum Parts<'a> {
    /// A list's items, up to one more than the limit on rows.
    Items(Vec<&'a RawValue>),
    Members(IndexMap<String, &'a RawValue>),
}

impl<'de> Deserialize<'de> for Parts<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PartsVisitor)
    }
}

struct PartsVisitor;

impl<'de> Visitor<'de> for PartsVisitor {
    type Value = Parts<'de>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            if items.len() <= limits::SHEET_ROWS {
                items.push(item);
            }
        }
        Ok(Parts::Items(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = IndexMap::new();
        while let Some((name, value)) = object.next_entry()? {
            if members.len() == limits::SHEET_COLUMNS {
                return Err(A::Error::custom("the object has too many fields"));
            }
            members.insert(name, value);
        }
        Ok(Parts::Members(members))
    }
}
