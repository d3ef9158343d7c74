//! `appkiln mail`: shows whether the server's mail gets through.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::Subcommand;

use crate::cli::args::ListArgs;
use crate::cli::connection::{Connection, with_connection};
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_matching};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::operations::{DeliveryState, MailMessage};
use crate::protocol::text::{single_line, wire_name};

/// How often `mail test` asks whether its message was sent.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Subcommand)]
pub enum MailCommand {
    /// List the mail of the last week, without its text
    List(ListArgs),
    /// Mail a message to yourself, and wait for the result
    Test,
}

/// Runs a `mail` subcommand.
pub async fn run(paths: &Paths, command: MailCommand) -> Result<()> {
    with_connection(paths, Need::Api, async |connection| match command {
        MailCommand::List(args) => {
            let client = &connection.client;
            let empty_message = "There was no mail in the last week.";
            print_matching::<MailMessage, _>(client, &["mail"], &[], args, empty_message).await
        }
        MailCommand::Test => send_test(connection).await,
    })
    .await
}

/// Queues a test message, and waits until it has been sent or its first attempt has failed.
async fn send_test(connection: &Connection) -> Result<()> {
    let client = &connection.client;
    let queued: MailMessage = client.post(&["mail", "test"], &()).await?;
    if connection.is_in_process() {
        bail!(
            "the message waits for `appkiln serve`, which is not running. `appkiln doctor` tries \
             the SMTP server without it"
        );
    }

    let attempt = wait_for_attempt(client, &queued);
    let Ok(message) = tokio::time::timeout(limits::MAIL_TIMEOUT * 2, attempt).await else {
        bail!("the message has not been sent yet. `appkiln mail list` shows what becomes of it");
    };

    if let Some(fault) = message?.fault {
        bail!("the message was not sent: {fault}");
    }
    output::note(&format!(
        "The SMTP server has accepted a message to {}.",
        queued.to
    ));
    Ok(())
}

/// Polls until an attempt to send a message has ended, and returns the message as it is then.
async fn wait_for_attempt(client: &Client, queued: &MailMessage) -> Result<MailMessage> {
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;

        let page: Page<MailMessage> = client.get(&["mail"]).await?;
        let found = page.items.into_iter().find(|item| item.id == queued.id);
        if let Some(message) = found
            && (message.fault.is_some() || matches!(message.state, DeliveryState::Delivered))
        {
            return Ok(message);
        }
    }
}

impl Row<6> for MailMessage {
    const PLURAL: &str = "messages";
    const HEADER: [&str; 6] = ["TO", "SUBJECT", "MADE", "STATE", "ATTEMPTS", "FAULT"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 6] {
        [
            self.to.clone(),
            single_line(&self.subject, 60),
            describe::age(self.created_at),
            wire_name(self.state),
            self.attempts.to_string(),
            single_line(self.fault.as_deref().unwrap_or_default(), 300),
        ]
    }
}
