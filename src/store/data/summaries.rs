//! Counts, sums and averages documents.
//!
//! The database picks the documents, and their numbers are added up here. So both databases give
//! the same figures, and amounts of money add up to what a person would get.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use super::index::exact_key;
use super::selection::{Selection, needs_recheck};
use crate::limits;
use crate::protocol::data::{Document, ExactJson, Lookup, SummaryGroup, SummaryQuery};
use crate::protocol::text::with_whole_numbers;
use crate::store::{Store, StoreError};

/// The key of the group that has no value. It sorts last.
const NO_VALUE: [u8; 1] = [u8::MAX];

#[derive(Default)]
struct Group {
    value: Option<ExactJson>,
    count: i64,
    sum: Total,
    avg: Total,
}

/// A sum of numbers that has no more decimal places than they have, so 0.1 and 0.2 make 0.3.
#[derive(Default)]
struct Total {
    count: u32,
    sum: f64,
    /// What rounding has taken from `sum` so far.
    lost: f64,
    places: usize,
}

impl Store {
    /// Returns the figures of each group, in the order of their values. Returns `None` if there are
    /// more than `limits::SUMMARY_GROUPS`.
    pub async fn summarize_documents(
        &self,
        selection: &Selection,
        query: &SummaryQuery,
    ) -> Result<Option<Vec<SummaryGroup>>, StoreError> {
        let mut groups = BTreeMap::<Vec<u8>, Group>::new();
        if query.group_by.is_none() {
            groups.insert(NO_VALUE.to_vec(), Group::default());
        }

        let reads_values = query.group_by.is_some() || query.sum.is_some() || query.avg.is_some();
        if reads_values || needs_recheck(&query.filter) {
            let add = |document| {
                if groups.len() <= limits::SUMMARY_GROUPS {
                    add_to_group(&mut groups, query, &document);
                }
            };
            self.scan_documents(selection, &query.filter, add).await?;
        } else {
            let (writer, condition) = selection.to_sql(self.dialect, &query.filter)?;
            let sql = format!("SELECT COUNT(*) FROM documents WHERE {condition}");
            let count = sqlx::query_scalar_with(AssertSqlSafe(sql), writer.parameters.0)
                .persistent(false)
                .fetch_one(&self.readers)
                .await?;
            groups.entry(NO_VALUE.to_vec()).or_default().count = count;
        }
        if groups.len() > limits::SUMMARY_GROUPS {
            return Ok(None);
        }

        let items = groups.into_values().map(|group| {
            let sum = query.sum.as_ref().map(|_| group.sum.value());
            let avg = (group.avg.count > 0).then(|| group.avg.value() / f64::from(group.avg.count));
            SummaryGroup {
                group: group.value.unwrap_or_else(|| Value::Null.into()),
                count: group.count,
                sum: with_whole_numbers(json!(sum)),
                avg: with_whole_numbers(json!(avg)),
            }
        });
        Ok(Some(items.collect()))
    }
}

fn add_to_group(groups: &mut BTreeMap<Vec<u8>, Group>, query: &SummaryQuery, document: &Document) {
    let value_of = |lookup: &Option<Lookup>| lookup.as_ref()?.value(document);

    let value = value_of(&query.group_by);
    let key = value.as_ref().map_or(NO_VALUE.to_vec(), exact_key);
    let group = groups.entry(key).or_default();

    group.value = value;
    group.count += 1;
    group.sum.add(value_of(&query.sum));
    group.avg.add(value_of(&query.avg));
}

impl Total {
    /// Adds a value, if it is a number.
    fn add(&mut self, value: Option<ExactJson>) {
        let Some(number) = value.and_then(|value| value.as_f64()) else {
            return;
        };

        let sum = self.sum + number;
        self.lost += if self.sum.abs() >= number.abs() {
            (self.sum - sum) + number
        } else {
            (number - sum) + self.sum
        };
        self.sum = sum;
        self.count += 1;

        if let Some((_, fraction)) = number.to_string().split_once('.') {
            self.places = self.places.max(fraction.len());
        }
    }

    fn value(&self) -> f64 {
        let rounded = format!("{:.*}", self.places, self.sum + self.lost);
        rounded.parse().unwrap_or(f64::NAN)
    }
}
