//! Parses a request for a list of documents: its filters, order and page.

use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::{ExactJson, Fields};
use crate::limits;
use crate::protocol::ids::DocumentId;
use crate::protocol::text::single_line;

/// The query string of a request for a list of documents.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ListParams {
    /// A JSON object such as `{"done":false,"due":{"lt":"2027"}}`. The operators are eq, ne, lt,
    /// lte, gt, gte and in.
    pub r#where: Option<String>,
    /// The field to sort by, with `-` before it for descending order. Newest first if left out.
    pub order: Option<String>,
    /// How many documents to return, from 1 to 200. It is 50 if left out.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// A checked request for a list of documents.
#[derive(Clone, Debug)]
pub struct DataQuery {
    /// The conditions that a document must all meet, each with the name of its field.
    pub conditions: Vec<(String, Condition)>,
    /// The field to sort by, or `None` to sort by age. Documents without the field come last, in
    /// either direction.
    pub order: Option<String>,
    pub descending: bool,
    pub limit: usize,
    /// The last document of the page before.
    pub after: Option<SortPosition>,
}

/// A test of one field. Null also stands for a missing field.
#[derive(Clone, Debug)]
pub enum Condition {
    OneOf(Vec<ExactJson>),
    Not(ExactJson),
    /// A comparison, with its SQL operator. Only values of the same type compare.
    Compared(&'static str, ExactJson),
}

/// A document's position in a sorted list: the sort key of its field, which is empty if it lacks
/// the field, and its id.
#[derive(Clone, Debug)]
pub struct SortPosition(pub Vec<u8>, pub DocumentId);

impl ListParams {
    /// Checks the parameters. An error has the name of the invalid parameter, and a message.
    pub fn into_query(self) -> Result<DataQuery, (&'static str, String)> {
        let limit = self.limit.unwrap_or(limits::LIST_PAGE);
        if !(1..=limits::DOCUMENT_PAGE).contains(&limit) {
            return Err((
                "limit",
                format!("`limit` is from 1 to {}", limits::DOCUMENT_PAGE),
            ));
        }

        // An empty parameter counts as one that was left out.
        let mut query = DataQuery {
            conditions: Vec::new(),
            order: None,
            descending: true,
            limit,
            after: None,
        };
        if let Some(filter) = self.r#where
            && !filter.is_empty()
        {
            query.conditions = parse_conditions(&filter).map_err(|message| ("where", message))?;
        }
        if let Some(order) = self.order
            && !order.is_empty()
        {
            let name = order.strip_prefix('-').unwrap_or(&order);
            query.order = Some(check_field(name).map_err(|message| ("order", message))?);
            query.descending = order.starts_with('-');
        }
        if let Some(cursor) = self.cursor
            && !cursor.is_empty()
        {
            let Some(position) = SortPosition::parse(&cursor) else {
                return Err(("cursor", "`cursor` is not the `next` of a page".to_owned()));
            };
            query.after = Some(position);
        }

        Ok(query)
    }
}

impl SortPosition {
    /// Returns the cursor of the page that follows this position.
    pub fn cursor(&self) -> String {
        format!("{}.{}", hex::encode(&self.0), self.1)
    }

    fn parse(cursor: &str) -> Option<Self> {
        let (key, id) = cursor
            .split_once('.')
            .filter(|(_, id)| !id.contains('\0'))?;
        Some(Self(hex::decode(key).ok()?, id.to_owned().into()))
    }
}

/// Checks that documents can be filtered and sorted by the field `name`.
fn check_field(name: &str) -> Result<String, String> {
    let is_indexed =
        !name.starts_with('_') || matches!(name, "_createdAt" | "_updatedAt" | "_creator");
    if name.is_empty() || !is_indexed {
        return Err(format!(
            "documents cannot be found or ordered by `{}`",
            single_line(name, 80)
        ));
    }
    Ok(name.to_owned())
}

/// Parses the `where` parameter. A field's value is an object of operators, or a value to equal.
fn parse_conditions(text: &str) -> Result<Vec<(String, Condition)>, String> {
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
        "in" => return parse_list(&operand),
        "eq" | "ne" if !is_scalar(&value) => {
            return Err(
                "a list or an object cannot be compared; for one of several values, use `in`"
                    .into(),
            );
        }
        "eq" => return Ok(Condition::OneOf(vec![operand])),
        "ne" => return Ok(Condition::Not(operand)),
        "lt" => "<",
        "lte" => "<=",
        "gt" => ">",
        "gte" => ">=",
        _ => {
            return Err(format!(
                "`{}` is no operator; they are eq, ne, lt, lte, gt, gte and in",
                single_line(operator, 40)
            ));
        }
    };

    if !value.is_string() && !value.is_number() {
        return Err(format!("`{operator}` takes a text or a number"));
    }
    Ok(Condition::Compared(sql_operator, operand))
}

/// Parses the operand of `in`.
fn parse_list(operand: &ExactJson) -> Result<Condition, String> {
    let is_valid = match operand.value() {
        Value::Array(values) => values.len() <= limits::IN_VALUES && values.iter().all(is_scalar),
        _ => false,
    };
    if !is_valid {
        return Err(format!(
            "`in` takes a list of up to {} texts, numbers, booleans or nulls",
            limits::IN_VALUES
        ));
    }

    serde_json::from_str(operand.as_str())
        .map(Condition::OneOf)
        .map_err(|error| error.to_string())
}

fn is_scalar(value: &Value) -> bool {
    !value.is_array() && !value.is_object()
}
