//! What a list of documents is asked for: filters, an order and a page.

use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::{ExactJson, Fields};
use crate::limits;
use crate::protocol::ids::DocumentId;
use crate::protocol::text::title;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ListParams {
    /// A JSON object such as `{"done":false,"due":{"lt":"2027"}}`. The operators are eq, ne, lt, lte, gt, gte and in.
    pub r#where: Option<String>,
    /// A field, with `-` before it for descending. Newest first if left out.
    pub order: Option<String>,
    /// From 1 to 200; 50 if left out.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug)]
pub struct DataQuery {
    pub conditions: Vec<(String, Condition)>,
    /// By age if there is none. Documents without the field come last, in either direction.
    pub order: Option<String>,
    pub descending: bool,
    pub limit: usize,
    pub after: Option<Place>,
}

/// Null stands for a missing field too.
#[derive(Clone, Debug)]
pub enum Condition {
    OneOf(Vec<ExactJson>),
    Not(ExactJson),
    /// With its SQL operator. Only values of the same type compare.
    Compared(&'static str, ExactJson),
}

/// A document's place in an order: the sort key of its field, empty if it lacks that, and its id.
#[derive(Clone, Debug)]
pub struct Place(pub Vec<u8>, pub DocumentId);

impl ListParams {
    /// The error has the parameter at fault.
    pub fn query(self) -> Result<DataQuery, (&'static str, String)> {
        let limit = self.limit.unwrap_or(limits::LIST_PAGE);
        if !(1..=limits::DOCUMENT_PAGE).contains(&limit) {
            return Err((
                "limit",
                format!("`limit` is from 1 to {}", limits::DOCUMENT_PAGE),
            ));
        }

        let order = self.order.filter(|order| !order.is_empty());
        let field = order
            .as_deref()
            .map(|order| field(order.strip_prefix('-').unwrap_or(order)));
        let conditions = self
            .r#where
            .filter(|text| !text.is_empty())
            .map(|text| conditions(&text));
        let after = self
            .cursor
            .filter(|cursor| !cursor.is_empty())
            .map(|cursor| Place::parse(&cursor).ok_or(()));

        Ok(DataQuery {
            conditions: conditions
                .transpose()
                .map_err(|fault| ("where", fault))?
                .unwrap_or_default(),
            order: field.transpose().map_err(|fault| ("order", fault))?,
            descending: order.is_none_or(|order| order.starts_with('-')),
            limit,
            after: after
                .transpose()
                .map_err(|()| ("cursor", "`cursor` is not the `next` of a page".to_owned()))?,
        })
    }
}

impl Place {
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

fn field(name: &str) -> Result<String, String> {
    if name.is_empty()
        || name.starts_with('_') && !matches!(name, "_createdAt" | "_updatedAt" | "_creator")
    {
        return Err(format!(
            "documents cannot be found or ordered by `{}`",
            title(name, 80)
        ));
    }
    Ok(name.to_owned())
}

fn conditions(text: &str) -> Result<Vec<(String, Condition)>, String> {
    let wanted: Fields = serde_json::from_str(text)
        .map_err(|_| r#"`where` must be a JSON object, such as {"done":false}"#.to_owned())?;
    let mut all = Vec::new();

    for (name, test) in wanted {
        let tests = match serde_json::from_str::<Fields>(test.as_str()) {
            Ok(tests) => tests,
            Err(_) => Fields::from_iter([("eq".to_owned(), test)]),
        };
        for (operator, value) in tests {
            all.push((field(&name)?, condition(&operator, value)?));
        }
    }

    if all.len() > limits::CONDITIONS {
        return Err(format!(
            "`where` may have {} conditions at most",
            limits::CONDITIONS
        ));
    }

    Ok(all)
}

fn condition(operator: &str, given: ExactJson) -> Result<Condition, String> {
    let plain = |value: &Value| !value.is_array() && !value.is_object();
    let compared = [("lt", "<"), ("lte", "<="), ("gt", ">"), ("gte", ">=")]
        .into_iter()
        .find(|pair| pair.0 == operator);
    match (operator, compared, given.value()) {
        ("in", _, Value::Array(values))
            if values.len() <= limits::IN_VALUES && values.iter().all(plain) =>
        {
            serde_json::from_str(given.as_str())
                .map(Condition::OneOf)
                .map_err(|error| error.to_string())
        }
        ("in", ..) => Err(format!(
            "`in` takes a list of up to {} texts, numbers, booleans or nulls",
            limits::IN_VALUES
        )),
        ("eq", _, value) if plain(&value) => Ok(Condition::OneOf(vec![given])),
        ("ne", _, value) if plain(&value) => Ok(Condition::Not(given)),
        ("eq" | "ne", ..) => Err(
            "a list or an object cannot be compared; for one of several values, use `in`".into(),
        ),
        (_, Some((_, sign)), value) if value.is_string() || value.is_number() => {
            Ok(Condition::Compared(sign, given))
        }
        (_, Some(_), _) => Err(format!("`{operator}` takes a text or a number")),
        _ => Err(format!(
            "`{}` is no operator; they are eq, ne, lt, lte, gt, gte and in",
            title(operator, 40)
        )),
    }
}
