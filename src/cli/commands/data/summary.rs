//! `appkiln data summary`: counts documents, and adds up or averages a field.

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use super::{DataSet, Selection};
use crate::cli::args::Format;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::data::DataSummary;
use crate::protocol::text::single_line;

#[derive(Args)]
pub struct SummaryArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    #[command(flatten)]
    selection: Selection,
    /// Print a row for each value of this field
    #[arg(long, value_name = "FIELD")]
    group_by: Option<String>,
    /// Add up this field's numbers
    #[arg(long, value_name = "FIELD")]
    sum: Option<String>,
    /// Average this field's numbers
    #[arg(long, value_name = "FIELD")]
    avg: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Runs `data summary`.
pub async fn run(client: &Client, args: SummaryArgs) -> Result<()> {
    let route = args.data_set.route(&[&args.collection, "summary"])?;
    let mut query = args.selection.query();
    query.extend([
        ("groupBy", args.group_by.as_deref().unwrap_or_default()),
        ("sum", args.sum.as_deref().unwrap_or_default()),
        ("avg", args.avg.as_deref().unwrap_or_default()),
    ]);

    let summary: DataSummary = client.get_with_query(&route, &query).await?;
    if args.format.json {
        return Ok(output::json(&summary.items)?);
    }

    let rows = summary.items.iter().map(|item| {
        let group = match item.group.value() {
            Value::Null if args.group_by.is_none() => "(all)".to_owned(),
            Value::Null => "(none)".to_owned(),
            Value::String(text) => single_line(&text, 60),
            _ => single_line(item.group.as_str(), 60),
        };
        [
            group,
            item.count.to_string(),
            figure(&item.sum),
            figure(&item.avg),
        ]
    });
    Ok(output::table(["GROUP", "COUNT", "SUM", "AVERAGE"], rows)?)
}

/// Formats a sum or an average, which is null if it was not asked for or has no numbers.
fn figure(value: &Value) -> String {
    if value.is_null() {
        "-".to_owned()
    } else {
        value.to_string()
    }
}
