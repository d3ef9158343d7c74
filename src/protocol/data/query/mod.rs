//! Parses a request for a list of documents: its filters, order and page.

mod condition;
mod fold;
mod summary;

use serde::Deserialize;
use utoipa::IntoParams;

pub use self::condition::Condition;
pub use self::fold::{fold, searchable_text};
pub use self::summary::{DataSummary, SummaryGroup, SummaryParams, SummaryQuery};
use super::{CollectionPolicy, DocumentError, Lookup};
use crate::limits;
use crate::protocol::ids::DocumentId;
use crate::protocol::text::single_line;

/// The query string of a request for a list of documents.
#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ListParams {
    /// A JSON object such as `{"done":false,"due":{"lt":"2027"}}`. The operators are eq, ne, lt,
    /// lte, gt, gte, in, nin and contains.
    pub r#where: Option<String>,
    /// Words that must all be in a document's texts. Case and accents make no difference.
    pub search: Option<String>,
    /// The field to sort by, with `-` before it for descending order. Newest first if left out.
    pub order: Option<String>,
    /// How many documents to return, from 1 to 200. It is 50 if left out.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// What a document must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The conditions, each with its field.
    pub conditions: Vec<(Lookup, Condition)>,
    pub words: Vec<SearchWord>,
}

/// One folded word of a search.
#[derive(Clone, Debug)]
pub struct SearchWord {
    pub text: String,
    /// The fields whose default has the word. A document that lacks one of them has it too.
    pub in_defaults: Vec<Lookup>,
}

/// A checked request for a list of documents.
#[derive(Clone, Debug)]
pub struct DataQuery {
    pub filter: Filter,
    /// The field to sort by, or `None` to sort by age. Documents without the field come last, in
    /// either direction.
    pub order: Option<Lookup>,
    pub descending: bool,
    pub limit: usize,
    /// The last document of the page before.
    pub after: Option<SortPosition>,
}

/// A document's position in a sorted list: the sort key of its field, which is empty if it lacks
/// the field, and its id.
#[derive(Clone, Debug)]
pub struct SortPosition(pub Vec<u8>, pub DocumentId);

impl ListParams {
    /// Checks the parameters, and finds their fields in a collection.
    pub fn into_query(self, policy: &CollectionPolicy) -> Result<DataQuery, DocumentError> {
        let limit = self.limit.unwrap_or(limits::LIST_PAGE);
        if !(1..=limits::DOCUMENT_PAGE).contains(&limit) {
            let message = format!("`limit` is from 1 to {}", limits::DOCUMENT_PAGE);
            return Err(DocumentError::field("limit", message));
        }

        let mut query = DataQuery {
            filter: Filter::parse(self.r#where, self.search, policy)?,
            order: None,
            descending: true,
            limit,
            after: None,
        };
        if let Some(order) = given(self.order) {
            let name = order.strip_prefix('-').unwrap_or(&order);
            let name =
                check_field(name).map_err(|message| DocumentError::field("order", message))?;
            query.order = Some(policy.comparing_lookup(&name));
            query.descending = order.starts_with('-');
        }
        if let Some(cursor) = given(self.cursor) {
            let Some(position) = SortPosition::parse(&cursor) else {
                return Err(DocumentError::field(
                    "cursor",
                    "`cursor` is not the `next` of a page",
                ));
            };
            query.after = Some(position);
        }

        Ok(query)
    }
}

impl DataQuery {
    /// Returns a query for the first page of the matching documents, in the order of their making.
    pub fn oldest_first(filter: Filter, limit: usize) -> Self {
        Self {
            filter,
            order: None,
            descending: false,
            limit,
            after: None,
        }
    }
}

impl Filter {
    /// Parses the parameters `where` and `search`.
    fn parse(
        conditions: Option<String>,
        search: Option<String>,
        policy: &CollectionPolicy,
    ) -> Result<Self, DocumentError> {
        let mut filter = Self::default();

        if let Some(text) = given(conditions) {
            let parsed = condition::parse_conditions(&text)
                .map_err(|message| DocumentError::field("where", message))?;
            let resolve = |(name, condition): (String, _)| resolve(policy, &name, condition);
            filter.conditions = parsed.into_iter().map(resolve).collect();
        }

        let search = search.unwrap_or_default();
        filter.words = fold(&search)
            .split_whitespace()
            .map(|word| SearchWord::new(word, policy))
            .collect();
        if search.chars().count() > limits::SEARCH_CHARS
            || filter.words.len() > limits::SEARCH_WORDS
        {
            let message = format!(
                "`search` may have {} characters and {} words at most",
                limits::SEARCH_CHARS,
                limits::SEARCH_WORDS
            );
            return Err(DocumentError::field("search", message));
        }

        Ok(filter)
    }
}

impl SearchWord {
    fn new(text: &str, policy: &CollectionPolicy) -> Self {
        let mut in_defaults = Vec::new();
        for (name, _) in policy.schema.declared() {
            let mut lookup = policy.lookup(name);
            let default = lookup.fallback.take();
            if default.is_some_and(|default| {
                fold::texts_of(&default)
                    .iter()
                    .any(|line| line.contains(text))
            }) {
                in_defaults.push(lookup);
            }
        }

        Self {
            text: text.to_owned(),
            in_defaults,
        }
    }
}

/// Finds a condition's field. A `date` is compared as a moment if the operands are dates too, and
/// otherwise as text, so that `{"lt": "2028"}` also means what it says.
fn resolve(policy: &CollectionPolicy, name: &str, condition: Condition) -> (Lookup, Condition) {
    let lookup = policy.comparing_lookup(name);
    if !lookup.as_moment || matches!(condition, Condition::Contains(_)) {
        return (policy.lookup(name), condition);
    }

    let mut on_moments = condition.clone();
    for operand in on_moments
        .operands()
        .iter_mut()
        .filter(|operand| !operand.is_null())
    {
        match lookup.comparable(operand) {
            Some(moment) => *operand = moment,
            None => return (policy.lookup(name), condition),
        }
    }
    (lookup, on_moments)
}

impl SortPosition {
    /// Returns the cursor of the page that follows this position.
    pub fn cursor(&self) -> String {
        format!("{}.{}", hex::encode(&self.0), self.1)
    }

    /// Reads the `next` of a page.
    pub fn parse(cursor: &str) -> Option<Self> {
        let (key, id) = cursor
            .split_once('.')
            .filter(|(_, id)| !id.contains('\0'))?;
        Some(Self(hex::decode(key).ok()?, id.to_owned().into()))
    }
}

/// Returns a parameter, unless it is empty, which counts as left out.
fn given(parameter: Option<String>) -> Option<String> {
    parameter.filter(|text| !text.is_empty())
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
