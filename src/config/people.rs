//! The sections of the settings file about people: single sign-on, and mail.

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::addresses::is_local;
use super::validate::require;
use super::{Config, ConfigError};
use crate::limits;
use crate::protocol::team::Email;

/// The `[oidc]` section: the OpenID Connect provider that members sign in with.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Oidc {
    /// It stays text, because it must equal the provider's own spelling, to the last slash.
    pub issuer: String,
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<SecretString>,
    /// What the sign-in button calls the provider.
    pub name: String,
    /// The domains whose addresses may sign in, or `*` for all.
    pub allowed_domains: Vec<String>,
    /// The claim that lists a person's groups.
    pub groups_claim: String,
    /// The provider's group whose members are administrators.
    pub admin_group: Option<String>,
    /// The scopes to ask for. If left out, they follow from those that the provider offers.
    pub scopes: Option<Vec<String>>,
    /// Whether an address counts as verified when the provider does not say if it is.
    pub trust_addresses: bool,
    /// Whether members may also sign in with a password, or with GitHub.
    pub passwords: bool,
    /// How often a member's groups are read again, if the provider gave a refresh token.
    pub refresh_seconds: u32,
}

impl Default for Oidc {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            client_id: String::new(),
            client_secret: None,
            name: "your company account".to_owned(),
            allowed_domains: Vec::new(),
            groups_claim: "groups".to_owned(),
            admin_group: None,
            scopes: None,
            trust_addresses: false,
            passwords: true,
            refresh_seconds: 900,
        }
    }
}

impl Oidc {
    /// Returns whether an address is in one of the allowed domains. A subdomain is not.
    pub fn allows(&self, email: &Email) -> bool {
        self.lists("*") || self.lists(email.domain())
    }

    fn lists(&self, domain: &str) -> bool {
        let mut listed = self.allowed_domains.iter();
        listed.any(|allowed| allowed.trim().trim_start_matches('@').to_lowercase() == domain)
    }

    fn check(&self) -> Result<(), ConfigError> {
        let is_secure = |url: Url| match url.scheme() {
            "http" => is_local(&url),
            scheme => scheme == "https",
        };
        require(
            Url::parse(&self.issuer).is_ok_and(is_secure),
            "oidc.issuer",
            "must be the provider's https:// address",
        )?;
        require(
            !self.issuer.contains("/.well-known/"),
            "oidc.issuer",
            "must end before /.well-known/",
        )?;
        require(!self.client_id.is_empty(), "oidc.client_id", "is required")?;
        require(
            !self.allowed_domains.is_empty(),
            "oidc.allowed_domains",
            "is required: list your email domains, or give [\"*\"] to make a member of everyone \
             whom the provider signs in",
        )?;

        let longest = limits::PROVIDER_TRUST.as_secs() / 2;
        require(
            (1..=longest).contains(&self.refresh_seconds.into()),
            "oidc.refresh_seconds",
            &format!("must be from 1 to {longest}"),
        )
    }
}

/// The `[mail]` section: the SMTP server that mail is handed to.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mail {
    pub host: String,
    /// If left out, it is the usual one for `security`.
    pub port: Option<u16>,
    #[serde(default)]
    pub security: MailSecurity,
    pub username: Option<String>,
    pub password: Option<SecretString>,
    /// The sender, as `apps@example.com` or `Example <apps@example.com>`.
    pub from: String,
}

/// How the connection to the SMTP server is encrypted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MailSecurity {
    /// It is upgraded after connecting. Nothing is sent if that fails.
    #[default]
    Starttls,
    /// It is encrypted from the start.
    Tls,
    None,
}

impl Mail {
    fn check(&self) -> Result<(), ConfigError> {
        require(
            url::Host::parse(&self.host).is_ok() || self.host.parse::<std::net::IpAddr>().is_ok(),
            "mail.host",
            "must be a host's name, with no scheme or port",
        )?;
        require(
            self.username.is_some() == self.password.is_some(),
            "mail.password",
            "and `mail.username` must be given together",
        )
    }
}

impl Config {
    /// Returns whether members may sign in by other means than single sign-on.
    pub fn allows_passwords(&self) -> bool {
        self.oidc.as_ref().is_none_or(|oidc| oidc.passwords)
    }

    /// Returns whether apps may have guests. A server that allows no public site has none, unless
    /// its settings say so.
    pub fn allows_guests(&self) -> bool {
        !self.is_path_mode() && self.access.guests.unwrap_or(self.access.public_sites)
    }

    /// Returns whether an address is in a domain that single sign-on is set up for. Its holder
    /// comes as a member, and is never a guest, whose password would get round the company's
    /// sign-in.
    pub fn is_colleague(&self, email: &str) -> bool {
        let domain = email.split_once('@').map_or("", |(_, domain)| domain);
        self.oidc.as_ref().is_some_and(|oidc| oidc.lists(domain))
    }

    pub(super) fn check_people(&self) -> Result<(), ConfigError> {
        if let Some(oidc) = &self.oidc {
            oidc.check()?;
        }
        if let Some(mail) = &self.mail {
            mail.check()?;
        }
        Ok(())
    }
}
