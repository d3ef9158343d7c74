//! Hands queued messages to the SMTP server. Any node may send one, and a crash at worst sends it
//! twice.

use std::time::Duration;

use futures_util::future::try_join_all;
use lettre::address::Address;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;

use crate::config::{self, MailSecurity};
use crate::protocol::ids::now_millis;
use crate::protocol::text::single_line;
use crate::store::{MailAttempt, NewMail, Store, StoreError};
use crate::token::Vault;
use crate::{fetch, limits};

type Transport = AsyncSmtpTransport<Tokio1Executor>;

/// The sender of queued mail.
pub struct MailSender {
    transport: Transport,
    from: Mailbox,
}

/// Why the `[mail]` settings cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum MailSetupError {
    #[error(
        "the setting `mail.from` must be an address, as in apps@example.com or \
         \"Example <apps@example.com>\""
    )]
    Sender,
    #[error("the setting `mail.host` cannot be used: {0}")]
    Host(#[from] smtp::Error),
}

/// Why an attempt failed, in the words that an administrator is shown.
struct Failure {
    reason: String,
    /// Whether another attempt could succeed.
    may_pass: bool,
}

impl Failure {
    fn lasting(reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            may_pass: false,
        }
    }
}

impl MailSender {
    pub fn new(settings: &config::Mail) -> Result<Self, MailSetupError> {
        fetch::install_crypto();
        let mut transport = match settings.security {
            MailSecurity::Starttls => Transport::starttls_relay(&settings.host)?,
            MailSecurity::Tls => Transport::relay(&settings.host)?,
            MailSecurity::None => Transport::builder_dangerous(&settings.host),
        };
        if let Some(port) = settings.port {
            transport = transport.port(port);
        }
        if let (Some(username), Some(password)) = (&settings.username, &settings.password) {
            let password = password.expose_secret().to_owned();
            transport = transport.credentials(Credentials::new(username.clone(), password));
        }

        Ok(Self {
            transport: transport.build(),
            from: settings.from.parse().map_err(|_| MailSetupError::Sender)?,
        })
    }

    /// Connects and signs in to the SMTP server, and sends nothing. An error says what went wrong.
    pub async fn check(&self) -> Result<(), String> {
        match with_timeout(self.transport.test_connection()).await {
            Ok(true) => Ok(()),
            Ok(false) => Err("the SMTP server closed the connection".to_owned()),
            Err(failure) => Err(failure.reason),
        }
    }

    /// Polls for due messages and sends them. Never returns.
    pub async fn run(&self, store: &Store, vault: &Vault) {
        loop {
            tokio::time::sleep(limits::POLL_INTERVAL).await;

            // If the store fails to record an attempt, the message is due again after its lease.
            let _ = self.send_due(store, vault).await;
        }
    }

    async fn send_due(&self, store: &Store, vault: &Vault) -> Result<(), StoreError> {
        loop {
            let attempts = store.claim_mail(limits::MAIL_TIMEOUT * 2).await?;
            if attempts.is_empty() {
                return Ok(());
            }

            let deliveries = attempts
                .iter()
                .map(|attempt| self.deliver(store, vault, attempt));
            try_join_all(deliveries).await?;
        }
    }

    /// Makes one attempt, and records its outcome and when to retry.
    async fn deliver(
        &self,
        store: &Store,
        vault: &Vault,
        attempt: &MailAttempt,
    ) -> Result<(), StoreError> {
        let Err(failure) = self.send(vault, &attempt.mail).await else {
            return store.record_mail_attempt(attempt, None, None).await;
        };
        tracing::warn!(
            mail = %attempt.mail.id,
            attempt = attempt.number,
            fault = failure.reason,
            "a message could not be sent"
        );

        let millis_left = attempt.mail.expires_at - now_millis();
        let retry_after = limits::DELIVERY_RETRY_SECONDS
            .get(attempt.number as usize - 1)
            .map(|&seconds| Duration::from_secs(seconds))
            .filter(|pause| failure.may_pass && (pause.as_millis() as i64) < millis_left);
        store
            .record_mail_attempt(attempt, Some(failure.reason), retry_after)
            .await
    }

    async fn send(&self, vault: &Vault, mail: &NewMail) -> Result<(), Failure> {
        if mail.expires_at <= now_millis() {
            return Err(Failure::lasting("it expired before it could be sent"));
        }
        let Some(body) = vault.open(&mail.sealed_body, &NewMail::binding(&mail.id)) else {
            let reason = "it was sealed under a secret_key that this server does not have";
            return Err(Failure::lasting(reason));
        };
        let Ok(recipient) = mail.recipient.parse::<Address>() else {
            return Err(Failure::lasting("no mail can be sent to such an address"));
        };

        // The id is the same in every attempt, so that a mailbox can drop a second copy.
        let id = format!("<{}@{}>", mail.id, self.from.email.domain());
        let no_auto_reply = HeaderValue::new(
            HeaderName::new_from_ascii_str("Auto-Submitted"),
            "auto-generated".to_owned(),
        );
        let message = Message::builder()
            .message_id(Some(id))
            .from(self.from.clone())
            .to(recipient.into())
            .subject(&mail.subject)
            .header(ContentType::TEXT_PLAIN)
            .raw_header(no_auto_reply)
            .body(body.expose_secret().to_owned())
            .map_err(Failure::lasting)?;

        with_timeout(self.transport.send(message)).await?;
        Ok(())
    }
}

/// Waits for an exchange with the SMTP server, and describes its failure.
async fn with_timeout<T>(
    exchange: impl Future<Output = Result<T, smtp::Error>>,
) -> Result<T, Failure> {
    let Ok(result) = tokio::time::timeout(limits::MAIL_TIMEOUT, exchange).await else {
        return Err(Failure {
            reason: format!(
                "the SMTP server did not answer within {:?}",
                limits::MAIL_TIMEOUT
            ),
            may_pass: true,
        });
    };

    result.map_err(|error| {
        // Replies from 550 on are about this message. The other permanent ones, such as a wrong
        // password, are about our settings, which the operator can correct in time.
        let refuses_message = error.status().is_some_and(|code| u16::from(code) >= 550);
        Failure {
            reason: single_line(&error.to_string(), limits::REASON_CHARS),
            may_pass: !refuses_message,
        }
    })
}
