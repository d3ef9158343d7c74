//! The conditions of `where`: how they are written, and what they mean.

use std::cmp::Ordering;

use serde_json::Value;

use super::{check_field, fold};
use crate::limits;
use crate::protocol::data::{ExactJson, Fields};
use crate::protocol::text::single_line;

/// A test of one field. Null also stands for a missing field.
#[derive(Clone, Debug)]
pub enum Condition {
    OneOf(Vec<ExactJson>),
    NoneOf(Vec<ExactJson>),
    /// A comparison, with its SQL operator. Only values of the same type compare.
    Compared(&'static str, ExactJson),
    /// A text has this in it, whatever the case and accents, or a list has this element.
    Contains(ExactJson),
}

impl Condition {
    /// Returns the values that the field is compared with.
    pub fn operands(&mut self) -> &mut [ExactJson] {
        match self {
            Self::OneOf(values) | Self::NoneOf(values) => values,
            Self::Compared(_, value) | Self::Contains(value) => std::slice::from_mut(value),
        }
    }

    /// Returns whether a field with this value passes. It is `None` if it is missing or null.
    pub fn is_met_by(&self, value: Option<&ExactJson>) -> bool {
        let equals = |wanted: &ExactJson| match value {
            Some(value) => compare(value, wanted) == Some(Ordering::Equal),
            None => wanted.is_null(),
        };

        match self {
            Self::OneOf(values) => values.iter().any(equals),
            Self::NoneOf(values) => !values.iter().any(equals),
            Self::Compared(sign, wanted) => match value.and_then(|value| compare(value, wanted)) {
                Some(Ordering::Less) => sign.starts_with('<'),
                Some(Ordering::Equal) => sign.ends_with('='),
                Some(Ordering::Greater) => sign.starts_with('>'),
                None => false,
            },
            Self::Contains(wanted) => value.is_some_and(|value| contains(value, wanted)),
        }
    }
}

/// Compares a value with an operand. Returns `None` unless they are of one type.
fn compare(value: &ExactJson, wanted: &ExactJson) -> Option<Ordering> {
    match (value.value(), wanted.value()) {
        (Value::String(text), Value::String(wanted)) => Some(text.cmp(&wanted)),
        (Value::Bool(boolean), Value::Bool(wanted)) => Some(boolean.cmp(&wanted)),
        _ => value.compare_to_filter(wanted),
    }
}

fn contains(value: &ExactJson, wanted: &ExactJson) -> bool {
    if let (Value::String(text), Value::String(part)) = (value.value(), wanted.value()) {
        return fold(&text).contains(&fold(&part));
    }

    let items: Vec<ExactJson> = serde_json::from_str(value.as_str()).unwrap_or_default();
    items
        .iter()
        .any(|item| compare(item, wanted) == Some(Ordering::Equal))
}

/// Parses the `where` parameter. A field's value is an object of operators, or a value to equal.
pub fn parse_conditions(text: &str) -> Result<Vec<(String, Condition)>, String> {
    let filter: Fields = serde_json::from_str(text)
        .map_err(|_| r#"`where` must be a JSON object, such as {"done":false}"#.to_owned())?;
    let mut conditions = Vec::new();

    for (name, test) in filter {
        let tests = match serde_json::from_str::<Fields>(test.as_str()) {
            Ok(tests) => tests,
            Err(_) => Fields::from_iter([("eq".to_owned(), test)]),
        };
        for (operator, value) in tests {
            conditions.push((check_field(&name)?, parse_condition(&operator, value)?));
        }
    }

    if conditions.len() > limits::QUERY_CONDITIONS {
        return Err(format!(
            "`where` may have {} conditions at most",
            limits::QUERY_CONDITIONS
        ));
    }

    Ok(conditions)
}

fn parse_condition(operator: &str, operand: ExactJson) -> Result<Condition, String> {
    let value = operand.value();
    let sql_operator = match operator {
        "in" => return parse_list(operator, &operand).map(Condition::OneOf),
        "nin" => return parse_list(operator, &operand).map(Condition::NoneOf),
        "eq" | "ne" if !is_scalar(&value) => {
            return Err(
                "a list or an object cannot be compared; for one of several values, use `in`"
                    .into(),
            );
        }
        "eq" => return Ok(Condition::OneOf(vec![operand])),
        "ne" => return Ok(Condition::NoneOf(vec![operand])),
        "contains" if value.is_null() || !is_scalar(&value) => {
            return Err("`contains` takes a text, a number or a boolean".into());
        }
        "contains"
            if value
                .as_str()
                .is_some_and(|text| text.chars().count() > limits::SEARCH_CHARS) =>
        {
            return Err(format!(
                "`contains` takes {} characters at most",
                limits::SEARCH_CHARS
            ));
        }
        "contains" => return Ok(Condition::Contains(operand)),
        "lt" => "<",
        "lte" => "<=",
        "gt" => ">",
        "gte" => ">=",
        _ => {
            return Err(format!(
                "`{}` is no operator; they are eq, ne, lt, lte, gt, gte, in, nin and contains",
                single_line(operator, 40)
            ));
        }
    };

    if !value.is_string() && !value.is_number() {
        return Err(format!("`{operator}` takes a text or a number"));
    }
    Ok(Condition::Compared(sql_operator, operand))
}

/// Parses the operand of `in` or `nin`.
fn parse_list(operator: &str, operand: &ExactJson) -> Result<Vec<ExactJson>, String> {
    let is_valid = match operand.value() {
        Value::Array(values) => values.len() <= limits::IN_VALUES && values.iter().all(is_scalar),
        _ => false,
    };
    if !is_valid {
        return Err(format!(
            "`{operator}` takes a list of up to {} texts, numbers, booleans or nulls",
            limits::IN_VALUES
        ));
    }

    serde_json::from_str(operand.as_str()).map_err(|error| error.to_string())
}

fn is_scalar(value: &Value) -> bool {
    !value.is_array() && !value.is_object()
}
