//! `appkiln webhooks`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Subcommand;

use super::args::{Format, Listing, Places, by_name};
use super::connect::{Connection, Need};
use super::{lists, print};
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::operations::{DeliveryState, NewWebhook, Occasion, Webhook, WebhookDelivery};

#[derive(Subcommand)]
pub enum WebhooksCommand {
    /// Have an address told of runs, and print the secret that signs what it is sent
    Add {
        url: String,
        /// run.succeeded, run.failed, run.cancelled or run.waiting. Repeat it for more [default: all]
        #[arg(long, value_name = "TYPE", value_parser = by_name::<Occasion>)]
        event: Vec<Occasion>,
        #[command(flatten)]
        format: Format,
    },
    /// List the webhooks
    List(Format),
    /// Send one a ping, and wait for how that goes
    Test { id: String },
    /// List what one was sent in the last week, and what waits
    Deliveries {
        id: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Delete one, with what was still to be delivered
    Remove { id: String },
}

pub async fn run(places: &Places, command: WebhooksCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        match command {
            WebhooksCommand::Add { url, event, format } => {
                let made: Webhook = client
                    .post(&["webhooks"], &NewWebhook { url, events: event })
                    .await?;
                print::note(&format!(
                    "The secret of {} is shown only now. Try it: appkiln webhooks test {0}",
                    made.id
                ));
                if format.json {
                    print::json(&made)
                } else {
                    print::data(&made.secret.unwrap_or_default())
                }?
            }
            WebhooksCommand::List(format) => {
                let all: Page<Webhook> = client.get(&["webhooks"]).await?;
                let events =
                    |one: &Webhook| Vec::from_iter(one.events.iter().map(print::word)).join(" ");
                let rows = all
                    .items
                    .iter()
                    .map(|one| [one.id.to_string(), one.url.clone(), events(one)]);

                if format.json {
                    print::json(&all)
                } else {
                    print::table(["WEBHOOK", "URL", "EVENTS"], rows)
                }?
            }
            WebhooksCommand::Test { id } => test(client, &id).await?,
            WebhooksCommand::Deliveries { id, listing } => deliveries(client, &id, listing).await?,
            WebhooksCommand::Remove { id } => client
                .delete(&["webhooks", &id])
                .await
                .map(|()| print::note("The webhook is deleted."))?,
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

async fn test(client: &Client, id: &str) -> Result<()> {
    const PAUSE: Duration = Duration::from_millis(250);
    let sent: WebhookDelivery = client.post(&["webhooks", id, "test"], &()).await?;

    for _ in 0..(limits::DELIVERY_TIME * 2).as_millis() / PAUSE.as_millis() {
        tokio::time::sleep(PAUSE).await;
        let latest: Page<WebhookDelivery> = client.get(&["webhooks", id, "deliveries"]).await?;
        match latest
            .items
            .into_iter()
            .find(|delivery| delivery.id == sent.id)
        {
            Some(WebhookDelivery {
                fault: Some(fault), ..
            }) => bail!("the ping was not delivered: {fault}"),
            Some(WebhookDelivery {
                state: DeliveryState::Delivered,
                ..
            }) => {
                print::note("The ping was delivered.");
                return Ok(());
            }
            _ => {}
        }
    }

    bail!(
        "the ping has not been sent yet. It waits behind other deliveries, or for `appkiln serve`"
    )
}

async fn deliveries(client: &Client, id: &str, listing: Listing) -> Result<()> {
    let head = ["DELIVERY", "TYPE", "MADE", "STATE", "FAULT"];
    let cursor = |one: &WebhookDelivery| one.id.to_string();
    let row = |one: WebhookDelivery| {
        let occasion = print::word(one.body.occasion);
        let state = print::word(one.state);
        [
            one.id.to_string(),
            occasion,
            print::age(one.created_at),
            state,
            one.fault.unwrap_or_default(),
        ]
    };

    lists::list_at(
        client,
        &["webhooks", id, "deliveries"],
        "deliveries",
        listing,
        cursor,
        head,
        row,
    )
    .await
}
