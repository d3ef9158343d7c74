//! A request for counts, sums and averages, and its answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{Filter, check_field, given};
use crate::protocol::data::{CollectionPolicy, DocumentError, ExactJson, Lookup};

/// The query string of a request for a summary.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SummaryParams {
    /// The conditions, as for a list.
    pub r#where: Option<String>,
    /// The words to search for, as for a list.
    pub search: Option<String>,
    /// The field whose values make the groups. There is one group if it is left out.
    pub group_by: Option<String>,
    /// The field whose numbers are added up.
    pub sum: Option<String>,
    /// The field whose numbers are averaged.
    pub avg: Option<String>,
}

/// A checked request for a summary.
pub struct SummaryQuery {
    pub filter: Filter,
    pub group_by: Option<Lookup>,
    pub sum: Option<Lookup>,
    pub avg: Option<Lookup>,
}

/// The figures of the documents that match a query.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DataSummary {
    /// The groups, in the order of their values.
    pub items: Vec<SummaryGroup>,
}

/// The figures of the documents that have one value in the field of `groupBy`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SummaryGroup {
    #[schema(value_type = Value)]
    pub group: ExactJson,
    pub count: i64,
    /// Null unless it was asked for.
    #[schema(value_type = Option<f64>)]
    pub sum: Value,
    /// Null unless it was asked for, and the group has a number in that field.
    #[schema(value_type = Option<f64>)]
    pub avg: Value,
}

impl SummaryParams {
    /// Checks the parameters, and finds their fields in a collection.
    pub fn into_query(self, policy: &CollectionPolicy) -> Result<SummaryQuery, DocumentError> {
        let lookup = |parameter: &str, field: Option<String>| {
            let Some(field) = given(field) else {
                return Ok(None);
            };
            match check_field(&field) {
                Ok(name) => Ok(Some(policy.lookup(&name))),
                Err(message) => Err(DocumentError::field(parameter, message)),
            }
        };

        Ok(SummaryQuery {
            filter: Filter::parse(self.r#where, self.search, policy)?,
            group_by: lookup("groupBy", self.group_by)?,
            sum: lookup("sum", self.sum)?,
            avg: lookup("avg", self.avg)?,
        })
    }
}
