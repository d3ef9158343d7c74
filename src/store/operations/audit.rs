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
            "INSERT INTO audit (id, actor, token_id, action, subject, subject_name, details)
             VALUES ($1,
                     COALESCE((SELECT email FROM users WHERE id = $2), $2),
                     (SELECT id FROM api_tokens WHERE hash = $3),
                     $4,
                     COALESCE((SELECT email FROM users WHERE id = $5), $5),
                     (SELECT name FROM projects WHERE id = $5),
                     $6)",
        )
        .bind(AuditId::generate())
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
        let start = AuditId::first_at(filter.since.unwrap_or(0));
        let until = AuditId::first_at(filter.until.unwrap_or(i64::MAX));
        let end = before.unwrap_or(AFTER_EVERY_ID).min(until.as_str());

        let rows: Vec<AuditRow> = sqlx::query_as(
            "SELECT * FROM audit
             WHERE id >= $1 AND id < $2
               AND ($3 IN ('', action) OR substr(action, 1, length($3) + 1) = $3 || '.')
               AND COALESCE(actor, '') LIKE LOWER($4) ESCAPE '!'
               AND LOWER(subject || ' ' || COALESCE(subject_name, '') || ' ' || details)
                   LIKE LOWER($5) ESCAPE '!'
             ORDER BY id DESC LIMIT $6",
        )
        .bind(&start)
        .bind(end)
        .bind(text(&filter.action))
        .bind(contains_pattern(&text(&filter.actor)))
        .bind(contains_pattern(&text(&filter.subject)))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let entries = rows.into_iter().map(|row| AuditEntry {
            at: row.id.generated_at(),
            id: row.id,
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
        sqlx::query("DELETE FROM audit WHERE id < $1")
            .bind(AuditId::first_at(now_millis() - millis(age)))
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}
