//! Sends the deliveries that are due. Any node may, and a crash at most repeats one.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio_util::task::AbortOnDropHandle;

use crate::limits;
use crate::protocol::ids::{WebhookId, now_millis};
use crate::protocol::text::{root_cause, title};
use crate::store::{Attempt, Receiver, Store, StoreError};
use crate::token::{Vault, WebhookKey};

#[derive(Clone)]
pub struct Webhooks {
    pub store: Store,
    pub vault: Vault,
    /// It must follow no redirect.
    pub http: reqwest::Client,
}

impl Webhooks {
    /// Each webhook has a task of its own, so a slow one delays no other. Never returns.
    pub async fn run(&self) {
        let mut sending: HashMap<WebhookId, AbortOnDropHandle<_>> = HashMap::new();
        loop {
            tokio::time::sleep(limits::POLL).await;
            sending.retain(|_, task| !task.is_finished());

            for receiver in self.store.due_receivers().await.unwrap_or_default() {
                let place = sending.entry(receiver.id.clone());
                place.or_insert_with(|| {
                    AbortOnDropHandle::new(tokio::spawn(self.clone().send_due(receiver)))
                });
            }
        }
    }

    /// What the store fails to note is tried again when its lease has run out.
    async fn send_due(self, receiver: Receiver) -> Result<(), StoreError> {
        loop {
            let attempts = self
                .store
                .claim_deliveries(&receiver.id, limits::DELIVERY_TIME * 2)
                .await?;
            if attempts.is_empty() {
                return Ok(());
            }

            try_join_all(
                attempts
                    .iter()
                    .map(|attempt| self.carry_out(&receiver, attempt)),
            )
            .await?;
        }
    }

    async fn carry_out(&self, receiver: &Receiver, attempt: &Attempt) -> Result<(), StoreError> {
        let fault = self.send(receiver, attempt).await.err();
        if let Some(fault) = &fault {
            tracing::warn!(webhook = %receiver.id, attempt = attempt.number, fault, "a delivery failed");
        }

        let pause = fault
            .as_ref()
            .and(limits::DELIVERY_PAUSES.get(attempt.number as usize - 1));
        self.store
            .note_attempt(attempt, fault, pause.copied().map(Duration::from_secs))
            .await
    }

    async fn send(
        &self,
        receiver: &Receiver,
        Attempt { id, body, .. }: &Attempt,
    ) -> Result<(), String> {
        let key = WebhookKey::open(&self.vault, &receiver.id, &receiver.sealed_key)
            .ok_or("its secret was sealed under a secret_key that this server does not have")?;
        let now = now_millis() / 1000;
        let request = self
            .http
            .post(&receiver.url)
            .timeout(limits::DELIVERY_TIME)
            .body(body.clone());
        let request = request
            .header("content-type", "application/json")
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", now)
            .header("webhook-signature", key.sign(id, now, body));

        match request.send().await {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => Err(format!("it answered HTTP {}", answer.status().as_u16())),
            Err(error) if error.is_timeout() => Err(format!(
                "it did not answer within {:?}",
                limits::DELIVERY_TIME
            )),
            Err(error) => Err(format!(
                "it cannot be reached ({})",
                title(&root_cause(&error.without_url()), 200)
            )),
        }
    }
}
