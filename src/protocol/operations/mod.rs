//! What administrators see of the server's work, and its webhooks.

mod status;
mod webhook;

pub use self::status::{
    ModelFailure, Operations, QueueDepth, Readiness, ReadyCheck, RunTrace, WorkerState,
};
pub use self::webhook::{
    DeliveryState, NewWebhook, Notification, RunNotice, Webhook, WebhookDelivery, WebhookEvent,
};
