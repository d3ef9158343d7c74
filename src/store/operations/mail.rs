//! The queue of outgoing mail.
//!
//! A message is queued by the transaction that it tells of, so none is lost or sent in vain.

use std::time::Duration;

use sqlx::{AnyExecutor, FromRow};

use crate::limits;
use crate::protocol::ids::{MailId, now_millis};
use crate::protocol::operations::{DeliveryState, MailMessage};
use crate::store::db::{AFTER_EVERY_ID, millis};
use crate::store::{Store, StoreError};

/// A message that is to be queued.
#[derive(Clone, Debug, FromRow)]
pub struct NewMail {
    pub id: MailId,
    pub recipient: String,
    pub subject: String,
    pub sealed_body: String,
    /// When what it says stops being of use, and it is no longer tried.
    pub expires_at: i64,
}

/// A message that this process alone should try to send now.
#[derive(FromRow)]
pub struct MailAttempt {
    #[sqlx(flatten)]
    pub mail: NewMail,
    /// Which attempt this is, counting from 1.
    #[sqlx(rename = "attempts")]
    pub number: i64,
}

#[derive(FromRow)]
struct MailRow {
    id: MailId,
    recipient: String,
    subject: String,
    attempts: i64,
    due_at: Option<i64>,
    fault: Option<String>,
    created_at: i64,
}

impl From<MailRow> for MailMessage {
    fn from(row: MailRow) -> Self {
        Self {
            id: row.id,
            to: row.recipient,
            subject: row.subject,
            state: DeliveryState::of(row.due_at, row.fault.as_deref()),
            attempts: row.attempts,
            next_attempt_at: row.due_at,
            fault: row.fault,
            created_at: row.created_at,
        }
    }
}

impl NewMail {
    /// Returns what the body of the message with this id is sealed for.
    pub fn binding(id: &MailId) -> String {
        format!("mail {id}")
    }

    /// Queues the message, which is due at once.
    pub(in crate::store) async fn queue(
        &self,
        db: impl AnyExecutor<'_>,
    ) -> sqlx::Result<MailMessage> {
        let mut rows: Vec<MailRow> = sqlx::query_as(
            "INSERT INTO mail (id, recipient, subject, sealed_body, attempts, due_at, expires_at,
                               created_at)
             VALUES ($1, $2, $3, $4, 0, $5, $6, $5)
             RETURNING *",
        )
        .bind(&self.id)
        .bind(&self.recipient)
        .bind(&self.subject)
        .bind(&self.sealed_body)
        .bind(now_millis())
        .bind(self.expires_at)
        .fetch_all(db)
        .await?;
        rows.pop().map(Into::into).ok_or(sqlx::Error::RowNotFound)
    }
}

impl Store {
    /// Queues a message that goes with no other change.
    pub async fn queue_mail(&self, mail: &NewMail) -> Result<MailMessage, StoreError> {
        Ok(mail.queue(&self.writer).await?)
    }

    /// Lists the messages, newest first.
    pub async fn mail_messages(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<MailMessage>, StoreError> {
        let rows: Vec<MailRow> =
            sqlx::query_as("SELECT * FROM mail WHERE id < $1 ORDER BY id DESC LIMIT $2")
                .bind(before.unwrap_or(AFTER_EVERY_ID))
                .bind(limit as i64)
                .fetch_all(&self.readers)
                .await?;
        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// Lists the messages that are still to be sent.
    pub async fn unsent_mail(&self) -> Result<Vec<NewMail>, StoreError> {
        let query = sqlx::query_as("SELECT * FROM mail WHERE due_at IS NOT NULL");
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Claims the messages that have been due the longest. Each is due again after `lease`, unless
    /// its attempt is recorded before that.
    pub async fn claim_mail(&self, lease: Duration) -> Result<Vec<MailAttempt>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;

        // An idle server should not take the write lock every second.
        let due = sqlx::query("SELECT id FROM mail WHERE due_at <= $1 LIMIT 1").bind(now);
        let due = self.with_timeout(due.fetch_optional(&self.readers)).await?;
        if due.is_none() {
            return Ok(Vec::new());
        }

        // The outer `due_at` is checked again under the row's lock, so two nodes never claim the
        // same message.
        let query = sqlx::query_as(
            "UPDATE mail SET due_at = $1 + $2, attempts = attempts + 1
             WHERE due_at <= $1
               AND id IN (SELECT id FROM mail WHERE due_at <= $1 ORDER BY due_at LIMIT $3)
             RETURNING *",
        )
        .bind(now)
        .bind(millis(lease))
        .bind(limits::CONCURRENT_MAILS);
        Ok(self.with_timeout(query.fetch_all(&self.writer)).await?)
    }

    /// Records how an attempt went. With no `retry_after`, there is no further attempt.
    pub async fn record_mail_attempt(
        &self,
        attempt: &MailAttempt,
        fault: Option<String>,
        retry_after: Option<Duration>,
    ) -> Result<(), StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query = sqlx::query(
            "UPDATE mail
             SET fault = $3, due_at = $4,
                 sealed_body = CASE WHEN $4 IS NULL THEN NULL ELSE sealed_body END
             WHERE id = $1 AND attempts = $2",
        )
        .bind(&attempt.mail.id)
        .bind(attempt.number)
        .bind(fault)
        .bind(retry_after.map(|pause| now + millis(pause)));

        self.with_timeout(query.execute(&self.writer)).await?;
        Ok(())
    }

    /// Deletes the old messages that are finished, or have expired.
    pub async fn delete_old_mail(&self) -> Result<(), StoreError> {
        let now = now_millis();
        sqlx::query(
            "DELETE FROM mail WHERE created_at < $1 AND (due_at IS NULL OR expires_at < $2)",
        )
        .bind(now - millis(limits::DELIVERY_RETENTION))
        .bind(now)
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}
