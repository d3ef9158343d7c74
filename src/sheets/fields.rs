//! Gives each column the field that it fills.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

use super::SheetError;
use super::error::{quoted, quoted_list};
use super::grid::Grid;
use crate::limits;
use crate::protocol::data::{ImportOptions, Schema};

/// The field that holds a file's own ids, since `id` is the server's.
const SOURCE_ID: &str = "sourceId";

/// The field of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Field(String),
    /// The options leave the column out, or it has no declared field and no values.
    LeftOut,
    /// The collection declares its fields, and the header names none that is still free.
    Unmatched,
}

impl Target {
    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            _ => None,
        }
    }
}

/// Returns the target of each column. Chosen fields are given out first, and then exact names.
pub fn assign(grid: &Grid, options: &ImportOptions, schema: &Schema) -> Vec<Target> {
    let mut targets: Vec<_> = grid
        .columns
        .iter()
        .map(|column| match options.columns.get(&column.header) {
            Some(None) => Some(Target::LeftOut),
            Some(Some(choice)) => choice.field.clone().map(Target::Field),
            None => None,
        })
        .collect();
    let chosen = targets.iter().flatten().filter_map(Target::field);
    let mut taken: HashSet<_> = chosen.map(String::from).collect();

    for (column, target) in grid.columns.iter().zip(&mut targets) {
        let header = &column.header;
        let is_exact = match schema.fields {
            Some(_) => schema.field(header).is_some(),
            None => is_allowed(header) && (grid.is_exact || is_identifier(header)),
        };
        if target.is_none() && is_exact && taken.insert(header.clone()) {
            *target = Some(Target::Field(header.clone()));
        }
    }

    let rest = grid.columns.iter().zip(targets).map(|(column, target)| {
        target.unwrap_or_else(|| {
            if schema.fields.is_none() {
                return Target::Field(free_name(&column.header, &mut taken));
            }

            match declared_field(schema, &column.header) {
                Some(name) if taken.insert(name.clone()) => Target::Field(name.clone()),
                _ if column.cells.values().all(|cell| cell.is_blank()) => Target::LeftOut,
                _ => Target::Unmatched,
            }
        })
    });
    rest.collect()
}

/// Refuses options and columns that do not fit the file or the collection.
pub fn check(
    grid: &Grid,
    targets: &[Target],
    options: &ImportOptions,
    schema: &Schema,
) -> Result<(), SheetError> {
    let refuse = |message: String| Err(SheetError::new(message).settled_by("columns"));
    let declared = || quoted_list(schema.declared().map(|(name, _)| name));

    let mut chosen = options.columns.keys();
    if let Some(header) = chosen.find(|header| grid.position(header).is_none()) {
        let headers = quoted_list(grid.columns.iter().map(|column| &column.header));
        return refuse(format!(
            "The file has no column {}. Its columns are {headers}.",
            quoted(header)
        ));
    }

    let mut filled = HashSet::new();
    for (column, target) in grid.columns.iter().zip(targets) {
        let header = quoted(&column.header);
        let cause = match target {
            Target::LeftOut => continue,
            Target::Unmatched => format!("matches no free field among {}", declared()),
            Target::Field(name) if !is_allowed(name) => format!(
                "cannot fill {}: a field's name has 1 to {} characters, is not `id`, and does not \
                 start with _",
                quoted(name),
                limits::NAME_CHARS
            ),
            Target::Field(name) if schema.fields.is_some() && schema.field(name).is_none() => {
                format!(
                    "cannot fill {}: the fields are {}",
                    quoted(name),
                    declared()
                )
            }
            Target::Field(name) if !filled.insert(name) => {
                format!("cannot fill {}, since another column does", quoted(name))
            }
            Target::Field(_) => continue,
        };
        return refuse(format!(
            "The column {header} {cause}. Use `columns` to choose its field, or to leave it out."
        ));
    }

    if filled.is_empty() && !targets.is_empty() {
        return refuse("Every column is left out. Keep at least one.".to_owned());
    }
    Ok(())
}

/// Returns the declared field that a header names, by its name or by an earlier one.
pub fn declared_field<'a>(schema: &'a Schema, header: &str) -> Option<&'a String> {
    let find = |header: &str| {
        let key = comparable(header);
        let is_named = |name: &String| !key.is_empty() && comparable(name) == key;

        let by_name = schema.declared().find(|(name, _)| is_named(name));
        let by_was = || {
            schema
                .declared()
                .find(|(_, spec)| spec.was.iter().any(is_named))
        };
        by_name.or_else(by_was).map(|(name, _)| name)
    };

    schema.fields.as_ref()?;
    if comparable(header) == "id" {
        return find(header).or_else(|| find(SOURCE_ID));
    }

    // A unit may follow the name, as in "Price (EUR)".
    find(header).or_else(|| find(header.split_once(['(', '['])?.0))
}

/// Drops case, accents, spaces and punctuation.
fn comparable(name: &str) -> String {
    let letters = name.nfkd().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

fn is_allowed(name: &str) -> bool {
    let length = name.chars().count();
    (1..=limits::NAME_CHARS).contains(&length) && name != "id" && !name.starts_with('_')
}

fn is_identifier(header: &str) -> bool {
    header.starts_with(char::is_lowercase)
        && header.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Makes a field's name from a header, with a number if another column has that name.
fn free_name(header: &str, taken: &mut HashSet<String>) -> String {
    let base = match camel_case(header).as_str() {
        "" => "column".to_owned(),
        "id" => SOURCE_ID.to_owned(),
        name => name.chars().take(limits::NAME_CHARS - 4).collect(),
    };

    let mut name = base.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{base}{number}");
    }
    name
}

/// Turns "Unit price (EUR)" into `unitPriceEur`, and "FirstName" into `firstName`.
fn camel_case(header: &str) -> String {
    let header: String = header.nfc().filter(|c| !"'’".contains(*c)).collect();
    let mut name = String::new();

    for word in header.split(|c: char| !c.is_alphanumeric()) {
        let word = if word.contains(char::is_lowercase) {
            word.to_owned()
        } else {
            word.to_lowercase()
        };

        let mut letters = word.chars();
        match letters.next() {
            Some(first) if name.is_empty() => name.extend(first.to_lowercase()),
            Some(first) => name.extend(first.to_uppercase()),
            None => {}
        }
        name.extend(letters);
    }

    name
}
