//! Sends the webhook deliveries that are due. Any node may send one, and a crash at worst sends it
//! twice.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio_util::task::AbortOnDropHandle;

use crate::limits;
use crate::protocol::ids::{WebhookId, now_millis};
use crate::protocol::text::{root_cause, single_line};
use crate::store::{DeliveryAttempt, Store, StoreError, WebhookTarget};
use crate::token::{Vault, WebhookKey};

/// The sender of webhook deliveries.
#[derive(Clone)]
pub struct Webhooks {
    pub store: Store,
    pub vault: Vault,
    /// The client to send with. It must not follow redirects.
    pub http: reqwest::Client,
}

impl Webhooks {
    /// Polls for due deliveries and sends them. Each webhook has a task of its own, so a slow one
    /// delays no other. Never returns.
    pub async fn run(&self) {
        let mut sending: HashMap<WebhookId, AbortOnDropHandle<_>> = HashMap::new();
        loop {
            tokio::time::sleep(limits::POLL_INTERVAL).await;
            sending.retain(|_, task| !task.is_finished());

            for receiver in self.store.due_webhooks().await.unwrap_or_default() {
                sending.entry(receiver.id.clone()).or_insert_with(|| {
                    AbortOnDropHandle::new(tokio::spawn(self.clone().send_due(receiver)))
                });
            }
        }
    }

    /// Sends one webhook's deliveries until none is due. If the store fails to record an attempt,
    /// the delivery is tried again when its lease runs out.
    async fn send_due(self, receiver: WebhookTarget) -> Result<(), StoreError> {
        loop {
            let attempts = self
                .store
                .claim_deliveries(&receiver.id, limits::DELIVERY_TIMEOUT * 2)
                .await?;
            if attempts.is_empty() {
                return Ok(());
            }

            try_join_all(
                attempts
                    .iter()
                    .map(|attempt| self.deliver(&receiver, attempt)),
            )
            .await?;
        }
    }

    /// Makes one attempt, and records its outcome and when to retry.
    async fn deliver(
        &self,
        receiver: &WebhookTarget,
        attempt: &DeliveryAttempt,
    ) -> Result<(), StoreError> {
        let failure = self.send(receiver, attempt).await.err();

        let mut retry_after = None;
        if let Some(reason) = &failure {
            tracing::warn!(
                webhook = %receiver.id,
                attempt = attempt.number,
                fault = reason,
                "a delivery failed"
            );
            retry_after = limits::DELIVERY_RETRY_SECONDS
                .get(attempt.number as usize - 1)
                .map(|&seconds| Duration::from_secs(seconds));
        }

        self.store
            .record_attempt(attempt, failure, retry_after)
            .await
    }

    /// Signs and posts a delivery. An error is the reason that an administrator is shown.
    async fn send(
        &self,
        receiver: &WebhookTarget,
        attempt: &DeliveryAttempt,
    ) -> Result<(), String> {
        let DeliveryAttempt { id, body, .. } = attempt;
        let key = WebhookKey::open(&self.vault, &receiver.id, &receiver.sealed_key)
            .ok_or("its secret was sealed under a secret_key that this server does not have")?;
        let now = now_millis() / 1000;
        let request = self
            .http
            .post(&receiver.url)
            .timeout(limits::DELIVERY_TIMEOUT)
            .body(body.clone())
            .header("content-type", "application/json")
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", now)
            .header("webhook-signature", key.sign(id, now, body));

        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("it answered HTTP {}", response.status().as_u16())),
            Err(error) if error.is_timeout() => Err(format!(
                "it did not answer within {:?}",
                limits::DELIVERY_TIMEOUT
            )),
            Err(error) => Err(format!(
                "it cannot be reached ({})",
                single_line(&root_cause(&error.without_url()), 200)
            )),
        }
    }
}
