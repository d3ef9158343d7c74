//! `appkiln model prices`.

use std::path::Path;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::cli::args::Format;
use crate::cli::files::read_bounded;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::limits;
use crate::protocol::billing::Price;
use crate::protocol::models::{PriceChange, PriceDownload, PriceStatus, PriceUpdate};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct PricesArgs {
    #[command(subcommand)]
    command: Option<PricesCommand>,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum PricesCommand {
    /// Take newer prices from LiteLLM's public list, or from a file
    Update {
        /// A list in LiteLLM's format, or with lines such as `my-model: 0.5 2`
        #[arg(value_name = "FILE_OR_URL")]
        source: Option<String>,
        /// Also take LiteLLM's lower prices, which may be those of a promotion
        #[arg(long)]
        accept_lower: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Go back to the prices that this release came with
    Reset,
}

/// Shows, updates or resets the price list.
pub async fn run(client: &Client, args: PricesArgs) -> Result<()> {
    match args.command {
        None => show(client, args.format).await,
        Some(PricesCommand::Update {
            source,
            accept_lower,
            format,
        }) => {
            let update = update(client, source, accept_lower).await?;
            print_update(&update, format)
        }
        Some(PricesCommand::Reset) => {
            client.delete(&["prices"]).await?;
            output::note("The prices are those of this release again.");
            Ok(())
        }
    }
}

async fn show(client: &Client, format: Format) -> Result<()> {
    let prices: PriceStatus = client.get(&["prices"]).await?;
    if format.json {
        return Ok(output::json(&prices)?);
    }

    output::note(&format!(
        "Dollars per million tokens, as of {}.",
        describe::date(prices.as_of)
    ));
    let rows = prices
        .models
        .into_iter()
        .map(|model| [model.name, rates(model.price)]);
    Ok(output::table(
        ["MODEL", "IN,OUT,CACHE READ,CACHE WRITE"],
        rows,
    )?)
}

async fn update(
    client: &Client,
    source: Option<String>,
    accept_lower: bool,
) -> Result<PriceUpdate> {
    match source {
        Some(file) if !file.contains("://") => {
            let file = read_bounded(Path::new(&file), "price list", limits::PRICE_LIST_BYTES)?;
            let query = [("acceptLower", accept_lower)];
            Ok(client.upload(&["prices"], &query, file).await?)
        }
        url => {
            let request = PriceDownload { url, accept_lower };
            Ok(client.post(&["prices", "download"], &request).await?)
        }
    }
}

fn print_update(update: &PriceUpdate, format: Format) -> Result<()> {
    if format.json {
        return Ok(output::json(update)?);
    }

    let row = |change: &PriceChange, result: &str| {
        [
            change.name.clone(),
            rates(change.old),
            rates(change.new),
            result.to_owned(),
        ]
    };
    let mut rows: Vec<_> = update
        .changed
        .iter()
        .map(|change| row(change, "changed"))
        .collect();
    rows.extend(
        update
            .held_back
            .iter()
            .map(|change| row(change, "held back")),
    );
    if !rows.is_empty() {
        output::table(["MODEL", "BEFORE", "IN THE LIST", "RESULT"], rows)?;
    }

    output::note(&format!(
        "The prices are updated: {} added, {} changed.",
        update.added,
        update.changed.len()
    ));
    if !update.held_back.is_empty() {
        output::note(
            "Lower prices were held back, since they may be those of a promotion. \
             To take them, add --accept-lower.",
        );
    }
    Ok(())
}

/// Writes a price as `--price` takes it, with any surcharge for long prompts.
fn rates(price: Price) -> String {
    let rates = [
        Some(price.input),
        Some(price.output),
        price.cache_read,
        price.cache_write,
    ];
    let rates: Vec<_> = rates
        .into_iter()
        .map_while(|rate| Some(rate?.to_string()))
        .collect();

    match price.long_context {
        Some(long) => format!("{} (more past {} tokens)", rates.join(","), long.above),
        None => rates.join(","),
    }
}
