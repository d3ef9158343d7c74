//! What administrators see of the server's work, and its webhooks.

mod audit;
mod mail;
mod status;
mod webhook;

pub use self::audit::{AuditAction, AuditEntry, AuditFilter};
pub use self::mail::MailMessage;
pub use self::status::{
    ModelFailure, Operations, QueueDepth, Readiness, ReadyCheck, RunTrace, WorkerState,
};
pub use self::webhook::{
    DeliveryState, NewWebhook, Notification, RunNotice, Webhook, WebhookDelivery, WebhookEvent,
};
