//! The text of every message that the server sends.
//!
//! All are plain text. One to a guest names their app, and never this product.

use std::time::Duration;

use indicatif::HumanDuration;

use crate::config::{self, Config};
use crate::limits;
use crate::protocol::billing::Quote;
use crate::protocol::ids::{MailId, now_millis};
use crate::protocol::text::single_line;
use crate::store::{NewMail, RunRow};
use crate::token::Vault;

const IGNORE: &str = "If you did not ask for this, ignore this message. Nothing has changed.";

/// Writes messages, ready to be queued.
#[derive(Clone, Copy)]
pub struct Letters<'a> {
    config: &'a Config,
    vault: &'a Vault,
}

impl<'a> Letters<'a> {
    /// Returns `None` on a server that sends no mail.
    pub fn new(config: &'a Config, vault: &'a Vault) -> Option<Self> {
        config.mail.is_some().then_some(Self { config, vault })
    }

    /// Invites someone to become a member.
    pub fn member_invitation(&self, to: &str, inviter: &str, url: &str) -> NewMail {
        let host = self.config.public_host();
        let life = limits::INVITATION_TTL;
        let text = format!(
            "{inviter} has invited you to build and use apps at {host}.\n\n\
             Create your account:\n{}",
            link(url, life)
        );
        self.seal(to, &format!("You are invited to {host}"), &text, life)
    }

    /// Tells a member that an administrator has reset their password.
    pub fn reset_by_administrator(&self, to: &str, administrator: &str, url: &str) -> NewMail {
        let host = self.config.public_host();
        let life = limits::PASSWORD_RESET_TTL;
        let text = format!(
            "{administrator} has reset your password at {host}, and you have been signed out.\n\n\
             Set a new one:\n{}",
            link(url, life)
        );
        self.seal(to, &format!("Set a new password for {host}"), &text, life)
    }

    /// Answers a request for a new password. `place` is the app's name, or the server's.
    pub fn requested_reset(&self, to: &str, place: &str, url: &str) -> NewMail {
        let life = limits::PASSWORD_RESET_TTL;
        let text = format!(
            "Set a new password for {place}:\n{}\n\n{IGNORE}",
            link(url, life)
        );
        self.seal(to, &format!("Set a new password for {place}"), &text, life)
    }

    /// Invites a guest to an app.
    pub fn guest_invitation(&self, to: &str, inviter: &str, app: &str, url: &str) -> NewMail {
        let life = limits::INVITATION_TTL;
        let text = format!(
            "{inviter} has invited you to {app}.\n\nChoose a password to open it:\n{}",
            link(url, life)
        );
        self.seal(to, &format!("You are invited to {app}"), &text, life)
    }

    /// Asks someone who registers to show that the address is theirs.
    pub fn verification(&self, to: &str, app: &str, url: &str) -> NewMail {
        let life = limits::PASSWORD_RESET_TTL;
        let text = format!(
            "Confirm your address and choose a password to finish registering for {app}:\n{}\n\n\
             {IGNORE}",
            link(url, life)
        );
        self.seal(to, &format!("Confirm your address for {app}"), &text, life)
    }

    /// Tells a member who registers at an app that they need no second account.
    pub fn already_a_member(&self, to: &str, app: &str, app_url: &str) -> NewMail {
        let text = format!(
            "You already have an account that opens {app}. Sign in with it:\n{app_url}\n\n{IGNORE}"
        );
        let subject = format!("Your account for {app}");
        self.seal(to, &subject, &text, limits::PASSWORD_RESET_TTL)
    }

    /// Tells whoever started a run that it waits for their approval.
    pub fn approval(&self, run: &RunRow, quote: &Quote) -> NewMail {
        let life = config::seconds(self.config.credits.quote_seconds);
        let origin = self.config.public_origin();
        let url = match &run.project {
            Some(project) => format!("{origin}/projects/{project}"),
            None => format!("{origin}/runs/{}", run.id),
        };

        let text = format!(
            "Your run \"{}\" waits for your approval to spend {}:\n{}\n\n\
             Approve or decline it within {}:\n{url}",
            single_line(&run.name, limits::NAME_CHARS),
            quote.cost_micros,
            single_line(&quote.description, limits::REASON_CHARS),
            HumanDuration(life)
        );
        self.seal(&run.author, "A run waits for your approval", &text, life)
    }

    /// Shows an administrator that mail arrives.
    pub fn test(&self, to: &str) -> NewMail {
        let host = self.config.public_host();
        let text = format!("Mail from {host} reaches you.");
        self.seal(
            to,
            &format!("A test from {host}"),
            &text,
            limits::MAIL_TIMEOUT,
        )
    }

    fn seal(&self, to: &str, subject: &str, text: &str, life: Duration) -> NewMail {
        let id = MailId::generate();
        NewMail {
            recipient: to.to_owned(),
            subject: single_line(subject, usize::MAX),
            sealed_body: self.vault.seal(text, &NewMail::binding(&id)),
            expires_at: now_millis() + life.as_millis() as i64,
            id,
        }
    }
}

/// Puts a link on a line of its own, and says how long it works.
fn link(url: &str, life: Duration) -> String {
    format!(
        "{url}\n\nThe link works once, within {}.",
        HumanDuration(life)
    )
}
