//! `appkiln credits`, `appkiln usage` and `appkiln runs receipt`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::args::{Format, Listing, Places};
use super::connect::{Connection, Need};
use super::{lists, print};
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::billing::{Credits, LedgerEntry, NewGrant, Receipt, UsageRow};
use crate::protocol::ids::Micros;

#[derive(Subcommand)]
pub enum CreditsCommand {
    /// Show your balance and budgets, or as an administrator another's
    Show {
        email: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Add to a user's balance; a negative amount takes some back
    Grant {
        email: String,
        #[arg(allow_negative_numbers = true, value_parser = usd)]
        usd: f64,
        /// What it is for, as the ledger will show
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Set what a user may spend in a month; with no amount, go back to the server's default
    Monthly {
        email: String,
        #[arg(value_parser = usd)]
        usd: Option<f64>,
        #[command(flatten)]
        format: Format,
    },
    /// List your grants and calls
    Ledger(Listing),
}

#[derive(Args)]
pub struct UsageArgs {
    /// How many days, today included
    #[arg(long, default_value_t = 30, value_name = "N")]
    days: u16,
    /// Everybody's, as an administrator
    #[arg(long)]
    all: bool,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    format: Format,
}

pub fn usd(text: &str) -> Result<f64, &'static str> {
    let amount = text
        .trim()
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|usd| Micros::checked(*usd).is_some());
    amount.ok_or("must be an amount of US dollars, such as 5 or 0.50")
}

pub async fn credits(places: &Places, command: CreditsCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        let (credits, format): (Credits, _) = match command {
            CreditsCommand::Show { email: None, format } => (client.get(&["credits"]).await?, format),
            CreditsCommand::Show { email: Some(email), format } => {
                (client.get(&["users", &email, "credits"]).await?, format)
            }
            CreditsCommand::Grant { email, usd, note, format } => {
                (client.post(&["users", &email, "credits"], &NewGrant { usd, note }).await?, format)
            }
            CreditsCommand::Monthly { email, usd, format } => {
                (client.patch(&["users", &email, "credits"], &json!({"monthlyBudgetUsd": usd})).await?, format)
            }
            CreditsCommand::Ledger(listing) => return ledger(client, listing).await,
        };

        if format.json {
            print::json(&credits)?;
        } else {
            let monthly = credits.monthly_budget_micros.map(|budget| format!(" of {budget}")).unwrap_or_default();
            print::data(&format!(
                "Balance     {}\nHeld        {}\nThis month  {}{monthly}",
                credits.balance_micros, credits.held_micros, credits.month_spent_micros
            ))?;
        }

        if !credits.enabled {
            print::note("Credits are off, so no balance is charged. `credits.enabled` in the settings turns them on.");
        }

        Ok(ExitCode::SUCCESS)
    })
    .await
}

async fn ledger(client: &Client, listing: Listing) -> Result<ExitCode> {
    let head = ["WHEN", "KIND", "AMOUNT", "RUN", "FOR"];
    let cursor = |entry: &LedgerEntry| entry.id.to_string();
    let row = |entry: LedgerEntry| {
        [
            print::age(entry.at),
            print::word(entry.kind),
            entry.amount_micros.to_string(),
            entry.run_id.unwrap_or_default(),
            entry.model.or(entry.note).unwrap_or_default(),
        ]
    };

    lists::list_at(
        client,
        &["credits", "ledger"],
        "entries",
        listing,
        cursor,
        head,
        row,
    )
    .await?;
    Ok(ExitCode::SUCCESS)
}

pub async fn usage(
    places: &Places,
    UsageArgs {
        days,
        all,
        csv,
        format,
    }: UsageArgs,
) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        let days = days.to_string();
        let all = all.to_string();
        let query = [("days", days.as_str()), ("all", &all)];

        if csv {
            io::stdout().write_all(&client.download(&["usage.csv"], &query).await?)?;
            return Ok(ExitCode::SUCCESS);
        }

        let (items, _) = client
            .list_where::<UsageRow>(&["usage"], &query, usize::MAX)
            .await?;
        if format.json {
            print::json(&Page { items, next: None })?;
            return Ok(ExitCode::SUCCESS);
        }

        let total = Micros(items.iter().map(|row| row.cost_micros.0).sum());
        let rows = items.into_iter().map(|row| {
            let day = chrono::DateTime::from_timestamp_millis(row.day)
                .unwrap_or_default()
                .date_naive()
                .to_string();
            let cost = if row.unpriced_calls == row.calls && row.calls > 0 {
                "no price".to_owned()
            } else {
                row.cost_micros.to_string()
            };

            [
                day,
                row.user.unwrap_or_default(),
                row.model,
                row.purpose,
                row.calls.to_string(),
                cost,
            ]
        });

        print::table(["DAY", "USER", "MODEL", "PURPOSE", "CALLS", "COST"], rows)?;
        print::note(&format!("{total} in {days} days."));
        Ok(ExitCode::SUCCESS)
    })
    .await
}

pub fn receipt(receipt: &Receipt, format: Format) -> io::Result<()> {
    if format.json {
        return print::json(receipt);
    }

    let rows = receipt.calls.iter().map(|call| {
        [
            call.step.clone().unwrap_or_default(),
            call.model.clone(),
            call.purpose.clone(),
            print::usage(call.usage),
        ]
    });
    print::table(["STEP", "MODEL", "PURPOSE", "USED"], rows)?;
    print::data(&format!(
        "\nWork     {}\nRepair   {}",
        print::usage(receipt.work),
        print::usage(receipt.repair)
    ))?;
    receipt.spend.budget_micros.iter().try_for_each(|budget| {
        print::data(&format!(
            "Budget   {} of {budget}",
            receipt.spend.spent_micros
        ))
    })?;

    receipt.agent_usage.iter().try_for_each(|own| {
        print::data(&format!("By the agent's own count: {}", print::usage(*own)))
    })
}
