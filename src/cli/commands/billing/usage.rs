//! `appkiln usage`: shows what was spent each day.

use anyhow::Result;
use chrono::DateTime;
use clap::Args;

use crate::cli::args::Format;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output;
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::billing::UsageRow;
use crate::protocol::ids::Micros;

#[derive(Args)]
pub struct UsageArgs {
    /// How many days, today included
    #[arg(long, default_value_t = 30, value_name = "N")]
    days: u16,
    /// Show every user's spending. For administrators
    #[arg(long)]
    all: bool,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    format: Format,
}

/// Runs `appkiln usage`.
pub async fn run(paths: &Paths, args: UsageArgs) -> Result<()> {
    with_client(paths, Need::Api, async |client| {
        print_usage(client, args).await
    })
    .await
}

async fn print_usage(client: &Client, args: UsageArgs) -> Result<()> {
    let days = args.days.to_string();
    let all = args.all.to_string();
    let query = [("days", days.as_str()), ("all", all.as_str())];

    if args.csv {
        let csv = client.download(&["usage.csv"], &query).await?;
        return Ok(output::bytes(&csv)?);
    }

    let items: Vec<UsageRow> = client.list_all(&["usage"], &query).await?;
    if args.format.json {
        return Ok(output::json(&Page { items, next: None })?);
    }

    let total = Micros(items.iter().map(|row| row.cost_micros.0).sum());
    let header = ["DAY", "USER", "MODEL", "PURPOSE", "CALLS", "COST"];
    output::table(header, items.into_iter().map(cells))?;
    output::note(&format!("{total} in {days} days."));
    Ok(())
}

fn cells(row: UsageRow) -> [String; 6] {
    let day = DateTime::from_timestamp_millis(row.day).unwrap_or_default();
    let cost = if row.calls > 0 && row.unpriced_calls == row.calls {
        "no price".to_owned()
    } else {
        row.cost_micros.to_string()
    };

    [
        day.date_naive().to_string(),
        row.user.unwrap_or_default(),
        row.model,
        row.purpose,
        row.calls.to_string(),
        cost,
    ]
}
