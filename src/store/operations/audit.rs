//! The audit trail. Whatever changes a right writes its entry in the same transaction, so the trail
//! has every change that happened and none that did not.

use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{AnyExecutor, FromRow};

use crate::protocol::ids::{AuditId, TokenId, now_millis};
use crate::protocol::operations::{AuditAction, AuditEntry, AuditFilter};
use crate::protocol::text::to_json;
use crate::store::db::columns::Json;
use crate::store::db::{AFTER_EVERY_ID, contains_pattern, millis};
use crate::store::{Actor, Store, StoreError};

/// Who did what an entry records.
#[derive(Clone, Debug)]
pub enum AuditActor {
    Member(Actor),
    /// A guest, or someone who is becoming a member, by their address.
    Address(String),
    /// Someone who is not signed in.
    Stranger,
    /// Whoever ran a command on the server's own machine.
    Operator,
    /// The identity provider.
    Provider,
    /// The server itself, when something has expired.
    Server,
}

/// An entry that is to be written.
#[derive(Clone, Debug)]
pub struct NewAuditEntry {
    by: AuditActor,
    action: AuditAction,
    subject: String,
    details: Value,
}

#[derive(FromRow)]
struct AuditRow {
    id: AuditId,
    at: i64,
    actor: Option<String>,
    token_id: Option<TokenId>,
    action: AuditAction,
    subject: String,
    subject_name: Option<String>,
    details: Json<Value>,
}

impl AuditActor {
    /// Starts an entry. A member's id as the `subject` is stored as their email address.
    pub fn did(&self, action: AuditAction, subject: impl ToString) -> NewAuditEntry {
        NewAuditEntry {
            by: self.clone(),
            action,
            subject: subject.to_string(),
            details: json!({}),
        }
    }

    /// Returns the member's id, or else the name that the trail shows.
    fn id_or_name(&self) -> Option<&str> {
        match self {
            Self::Member(actor) => Some(actor.user.as_str()),
            Self::Address(email) => Some(email),
            Self::Stranger => None,
            Self::Operator => Some("operator"),
            Self::Provider => Some("provider"),
            Self::Server => Some("server"),
        }
    }
}

impl Actor {
    /// Starts an entry for something that this member did.
    pub fn did(&self, action: AuditAction, subject: impl ToString) -> NewAuditEntry {
        AuditActor::Member(self.clone()).did(action, subject)
    }
}

impl NewAuditEntry {
    /// Adds a JSON object of details, which must hold no secret.
    pub fn with(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// Writes the entry. It holds addresses and names as they are now, since those can change.
    pub(in crate::store) async fn write(&self, db: impl AnyExecutor<'_>) -> sqlx::Result<()> {
        let token = match &self.by {
            AuditActor::Member(actor) => actor.token.as_ref(),
            _ => None,
        };

        sqlx::query(
            "INSERT INTO audit (id, at, actor, token_id, action, subject, subject_name, details)
             VALUES ($1, $2,
                     COALESCE((SELECT email FROM users WHERE id = $3), $3),
                     (SELECT id FROM api_tokens WHERE hash = $4),
                     $5,
                     COALESCE((SELECT email FROM users WHERE id = $6), $6),
                     (SELECT name FROM projects WHERE id = $6),
                     $7)",
        )
        .bind(AuditId::generate())
        .bind(now_millis())
        .bind(self.by.id_or_name())
        .bind(token)
        .bind(self.action)
        .bind(&self.subject)
        .bind(to_json(&self.details))
        .execute(db)
        .await?;
        Ok(())
    }
}

impl Store {
    /// Writes an entry for something that changes nothing else, such as an export.
    pub async fn record(&self, entry: NewAuditEntry) -> Result<(), StoreError> {
        Ok(entry.write(&self.writer).await?)
    }

    /// Lists the entries that match a filter, newest first.
    pub async fn audit_entries(
        &self,
        filter: &AuditFilter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<AuditEntry>, StoreError> {
        let text = |part: &Option<String>| part.as_deref().unwrap_or_default().trim().to_owned();

        let rows: Vec<AuditRow> = sqlx::query_as(
            "SELECT * FROM audit
             WHERE id < $1 AND at >= $2 AND at < $3
               AND ($4 IN ('', action) OR substr(action, 1, length($4) + 1) = $4 || '.')
               AND COALESCE(actor, '') LIKE LOWER($5) ESCAPE '!'
               AND LOWER(subject || ' ' || COALESCE(subject_name, '') || ' ' || details)
                   LIKE LOWER($6) ESCAPE '!'
             ORDER BY id DESC LIMIT $7",
        )
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(filter.since.unwrap_or(0))
        .bind(filter.until.unwrap_or(i64::MAX))
        .bind(text(&filter.action))
        .bind(contains_pattern(&text(&filter.actor)))
        .bind(contains_pattern(&text(&filter.subject)))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let entries = rows.into_iter().map(|row| AuditEntry {
            id: row.id,
            at: row.at,
            actor: row.actor,
            token_id: row.token_id,
            action: row.action,
            subject: row.subject,
            subject_name: row.subject_name,
            details: row.details.0,
        });
        Ok(entries.collect())
    }

    /// Deletes the entries that are older than `age`.
    pub async fn delete_old_audit_entries(&self, age: Duration) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM audit WHERE at < $1")
            .bind(now_millis() - millis(age))
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}
