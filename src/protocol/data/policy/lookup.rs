//! Finds a field's value in a stored document, whichever of its names it is under.

use serde_json::json;

use crate::protocol::data::{Document, ExactJson, Fields, parse_moment};

/// How a query gets at one field. The store writes the same as SQL.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// The field's names. The first that has a value counts.
    pub names: Vec<String>,
    /// The value of a document that has none.
    pub fallback: Option<ExactJson>,
    /// Whether values are compared as moments. One that is no date then counts as missing.
    pub as_moment: bool,
}

impl Lookup {
    /// Returns the field's value in a document, or `None` if it is missing or null.
    pub fn value(&self, document: &Document) -> Option<ExactJson> {
        let own_value = match self.names[0].as_str() {
            "id" => json!(document.id),
            "_createdAt" => json!(document.created_at),
            "_updatedAt" => json!(document.updated_at),
            "_creator" => json!(document.creator.as_ref()?),
            _ => {
                let stored = self
                    .names
                    .iter()
                    .filter_map(|name| document.fields.get(name));
                return stored
                    .chain(&self.fallback)
                    .find_map(|value| self.comparable(value));
            }
        };
        Some(own_value.into())
    }

    /// Returns a value in the form in which it is compared: a date as its moment. Null has none.
    pub fn comparable(&self, value: &ExactJson) -> Option<ExactJson> {
        if self.as_moment {
            let moment = parse_moment(value.value().as_str()?)?;
            return Some(json!(moment).into());
        }
        (!value.is_null()).then(|| value.clone())
    }
}

/// Returns the value under the first of `names` that has one.
pub fn first_value<'a>(fields: &'a Fields, names: &[String]) -> Option<&'a ExactJson> {
    let mut values = names.iter().filter_map(|name| fields.get(name));
    values.find(|value| !value.is_null())
}
