//! `appkiln credits`: shows balances, grants credit and sets monthly budgets.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::cli::args::{Format, ListArgs, parse_usd};
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_list};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::protocol::billing::{Credits, LedgerEntry, NewGrant};
use crate::protocol::text::wire_name;

#[derive(Subcommand)]
pub enum CreditsCommand {
    /// Show your balance and budgets, or as an administrator another user's
    Show {
        email: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Add to a user's balance; a negative amount takes some back
    Grant {
        email: String,
        #[arg(allow_negative_numbers = true, value_parser = parse_usd)]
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
        #[arg(value_parser = parse_usd)]
        usd: Option<f64>,
        #[command(flatten)]
        format: Format,
    },
    /// List your grants and calls
    Ledger(ListArgs),
}

/// Runs a `credits` subcommand.
pub async fn run(paths: &Paths, command: CreditsCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| match command {
        CreditsCommand::Show { email, format } => {
            let credits = match email {
                Some(email) => client.get(&["users", &email, "credits"]).await?,
                None => client.get(&["credits"]).await?,
            };
            print_credits(&credits, format)
        }
        CreditsCommand::Grant {
            email,
            usd,
            note,
            format,
        } => {
            let grant = NewGrant { usd, note };
            let credits = client.post(&["users", &email, "credits"], &grant).await?;
            print_credits(&credits, format)
        }
        CreditsCommand::Monthly { email, usd, format } => {
            let change = json!({"monthlyBudgetUsd": usd});
            let credits = client.patch(&["users", &email, "credits"], &change).await?;
            print_credits(&credits, format)
        }
        CreditsCommand::Ledger(args) => {
            print_list::<LedgerEntry, _>(client, &["credits", "ledger"], args).await
        }
    })
    .await
}

fn print_credits(credits: &Credits, format: Format) -> Result<()> {
    let mut text = format!(
        "Balance     {}\nHeld        {}\nThis month  {}",
        credits.balance_micros, credits.held_micros, credits.month_spent_micros
    );
    if let Some(budget) = credits.monthly_budget_micros {
        text += &format!(" of {budget}");
    }
    output::json_or_line(format, credits, &text)?;

    if !credits.enabled {
        output::note(
            "Credits are off, so no balance is charged. `credits.enabled` in the settings turns \
             them on.",
        );
    }
    Ok(())
}

impl Row<5> for LedgerEntry {
    const PLURAL: &str = "entries";
    const HEADER: [&str; 5] = ["WHEN", "KIND", "AMOUNT", "RUN", "FOR"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 5] {
        let subject = self.model.as_ref().or(self.note.as_ref());
        [
            describe::age(self.at),
            wire_name(self.kind),
            self.amount_micros.to_string(),
            self.run_id.clone().unwrap_or_default(),
            subject.cloned().unwrap_or_default(),
        ]
    }
}
