//! The types of a collection's fields, as data.json declares them.

mod moment;

use std::fmt;

use indexmap::IndexMap;
use serde_json::Value;

pub use self::moment::parse_moment;
use super::ExactJson;

/// What a collection's documents must look like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    /// The declared fields, in their order in the file. With `None`, any object is taken.
    pub fields: Option<IndexMap<String, FieldSpec>>,
    /// The sets of fields in which no two documents may have the same values.
    pub unique: Vec<Vec<String>>,
}

/// One declared field.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldSpec {
    pub kind: FieldType,
    /// Whether the field may be missing or null.
    pub optional: bool,
    /// The value of a new document that leaves the field out.
    pub default: Option<ExactJson>,
    /// The field's earlier names.
    pub was: Vec<String>,
}

/// The values that a field takes.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldType {
    Text,
    Number,
    Boolean,
    /// Text that [`parse_moment`] reads.
    Date,
    /// The id of an uploaded file.
    File,
    Json,
    /// One of these texts or numbers.
    OneOf(Vec<Value>),
}

impl Schema {
    /// Returns a declared field.
    pub fn field(&self, name: &str) -> Option<&FieldSpec> {
        self.fields.as_ref()?.get(name)
    }

    /// Returns the declared fields, with their names.
    pub fn declared(&self) -> impl Iterator<Item = (&String, &FieldSpec)> {
        self.fields.iter().flatten()
    }
}

impl FieldSpec {
    /// Returns whether the field may hold a value.
    pub fn accepts(&self, value: &Value) -> bool {
        if value.is_null() {
            return self.optional;
        }

        match &self.kind {
            FieldType::Text | FieldType::File => value.is_string(),
            FieldType::Number => value.is_number(),
            FieldType::Boolean => value.is_boolean(),
            FieldType::Date => value.as_str().and_then(parse_moment).is_some(),
            FieldType::Json => true,
            FieldType::OneOf(values) => values.iter().any(|allowed| {
                allowed == value || (value.is_number() && allowed.as_f64() == value.as_f64())
            }),
        }
    }

    /// Returns the value that a stored document counts as having if it lacks the field. So a
    /// required field with a default can be added to a collection that has documents.
    pub fn fallback(&self) -> Option<&ExactJson> {
        self.default.as_ref().filter(|_| !self.optional)
    }
}

/// Says what a value of the type is, to follow "must be".
impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => f.write_str("text"),
            Self::Number => f.write_str("a number"),
            Self::Boolean => f.write_str("true or false"),
            Self::Date => f.write_str("a date, such as 2027-01-31 or 2027-01-31T09:00:00Z"),
            Self::File => f.write_str("the id of an uploaded file"),
            Self::Json => f.write_str("a JSON value other than null"),
            Self::OneOf(values) => {
                let values: Vec<_> = values.iter().map(Value::to_string).collect();
                write!(f, "one of {}", values.join(", "))
            }
        }
    }
}
