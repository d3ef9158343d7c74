//! `appkiln runs receipt`: lists a run's model calls and what they cost.

use anyhow::Result;

use crate::cli::args::Format;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::billing::Receipt;

/// Prints the receipt of the run with the given id.
pub async fn run(client: &Client, id: &str, format: Format) -> Result<()> {
    let receipt: Receipt = client.get(&["runs", id, "receipt"]).await?;
    if format.json {
        return Ok(output::json(&receipt)?);
    }

    let rows = receipt.calls.into_iter().map(|call| {
        [
            call.step.unwrap_or_default(),
            call.model,
            call.purpose,
            describe::usage(call.usage),
        ]
    });
    output::table(["STEP", "MODEL", "PURPOSE", "USED"], rows)?;

    output::line(&format!("\nWork     {}", describe::usage(receipt.work)))?;
    output::line(&format!("Repair   {}", describe::usage(receipt.repair)))?;

    if let Some(budget) = receipt.spend.budget_micros {
        let spent = receipt.spend.spent_micros;
        output::line(&format!("Budget   {spent} of {budget}"))?;
    }
    if let Some(usage) = receipt.agent_usage {
        let usage = describe::usage(usage);
        output::line(&format!("By the agent's own count: {usage}"))?;
    }
    Ok(())
}
