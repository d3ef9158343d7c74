//! `appkiln webhooks`: manages the URLs that are notified about runs.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::Subcommand;

use crate::cli::args::{Format, ListArgs, parse_serde};
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_list};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::operations::{
    DeliveryState, NewWebhook, Webhook, WebhookDelivery, WebhookEvent,
};
use crate::protocol::text::wire_name;

/// How often `webhooks test` asks whether its ping was delivered.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Subcommand)]
pub enum WebhooksCommand {
    /// Notify a URL about runs, and print the secret that signs the notifications
    Add {
        url: String,
        /// run.succeeded, run.failed, run.cancelled or run.waiting. Repeat it for more
        /// [default: all]
        #[arg(long, value_name = "TYPE", value_parser = parse_serde::<WebhookEvent>)]
        event: Vec<WebhookEvent>,
        #[command(flatten)]
        format: Format,
    },
    /// List the webhooks
    List(Format),
    /// Send a webhook a ping, and wait for the result
    Test { id: String },
    /// List a webhook's pending deliveries, and those of the last week
    Deliveries {
        id: String,
        #[command(flatten)]
        list: ListArgs,
    },
    /// Delete a webhook and its pending deliveries
    Remove { id: String },
}

/// Runs a `webhooks` subcommand.
pub async fn run(paths: &Paths, command: WebhooksCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| match command {
        WebhooksCommand::Add { url, event, format } => {
            add(client, NewWebhook { url, events: event }, format).await
        }
        WebhooksCommand::List(format) => list(client, format).await,
        WebhooksCommand::Test { id } => send_ping(client, &id).await,
        WebhooksCommand::Deliveries { id, list } => {
            print_list::<WebhookDelivery, _>(client, &["webhooks", &id, "deliveries"], list).await
        }
        WebhooksCommand::Remove { id } => {
            client.delete(&["webhooks", &id]).await?;
            output::note("The webhook is deleted.");
            Ok(())
        }
    })
    .await
}

async fn add(client: &Client, request: NewWebhook, format: Format) -> Result<()> {
    let webhook: Webhook = client.post(&["webhooks"], &request).await?;
    output::note(&format!(
        "The secret of {id} is shown only now. Try it: appkiln webhooks test {id}",
        id = webhook.id
    ));

    let secret = webhook.secret.as_deref().unwrap_or_default();
    Ok(output::json_or_line(format, &webhook, secret)?)
}

async fn list(client: &Client, format: Format) -> Result<()> {
    let webhooks: Page<Webhook> = client.get(&["webhooks"]).await?;
    if format.json {
        return Ok(output::json(&webhooks)?);
    }

    let rows = webhooks.items.into_iter().map(|webhook| {
        let events: Vec<_> = webhook.events.iter().map(wire_name).collect();
        [webhook.id.to_string(), webhook.url, events.join(" ")]
    });
    Ok(output::table(["WEBHOOK", "URL", "EVENTS"], rows)?)
}

/// Queues a ping, and polls until it has been delivered or has failed.
async fn send_ping(client: &Client, id: &str) -> Result<()> {
    let ping: WebhookDelivery = client.post(&["webhooks", id, "test"], &()).await?;
    let polls = (limits::DELIVERY_TIMEOUT * 2).as_millis() / POLL_INTERVAL.as_millis();

    for _ in 0..polls {
        tokio::time::sleep(POLL_INTERVAL).await;

        let page: Page<WebhookDelivery> = client.get(&["webhooks", id, "deliveries"]).await?;
        let Some(delivery) = page.items.iter().find(|delivery| delivery.id == ping.id) else {
            continue;
        };

        if let Some(error) = &delivery.fault {
            bail!("the ping was not delivered: {error}");
        }
        if matches!(delivery.state, DeliveryState::Delivered) {
            output::note("The ping was delivered.");
            return Ok(());
        }
    }

    bail!(
        "the ping has not been sent yet. It waits behind other deliveries, or for `appkiln serve`"
    )
}

impl Row<5> for WebhookDelivery {
    const PLURAL: &str = "deliveries";
    const HEADER: [&str; 5] = ["DELIVERY", "TYPE", "MADE", "STATE", "FAULT"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 5] {
        [
            self.id.to_string(),
            wire_name(self.body.occasion),
            describe::age(self.created_at),
            wire_name(self.state),
            self.fault.clone().unwrap_or_default(),
        ]
    }
}
