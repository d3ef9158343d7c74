//! The server's settings, which docs/settings.md describes for operators.
//!
//! [`Config`] mirrors the settings file, with one type for each section. `defaults` gives the
//! values of what is left out, `load` reads the file and the environment, and `validate` checks
//! what the types cannot.

mod addresses;
mod defaults;
mod folders;
mod load;
mod money;
mod people;
mod sections;
mod validate;
mod values;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::protocol::models::ModelSettings;
use crate::protocol::sites::{AppKind, Audience};

pub use self::addresses::is_origin;
pub use self::folders::Folders;
pub use self::load::{ConfigError, load};
pub use self::money::{AssetModel, Assets, Budgets, Credits, OutsideAgent};
pub use self::people::{Mail, MailSecurity, Oidc};
pub use self::sections::{
    AccessPolicy, Channels, Checks, Data, Edge, Fetch, Github, Limits, LogFormat, Mirror, Packages,
    Preview, Quota, Retention, Sandbox, SandboxEngine, Search, SearchProvider, Storage, Worker,
};
pub use self::values::{Days, Limit, Network, seconds};

/// All the settings. Field names are the keys of the settings file.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    /// The address at which people reach the server, if it is not localhost.
    pub public_url: Option<Url>,
    /// The PostgreSQL database. SQLite is used if it is left out.
    pub database_url: Option<SecretString>,
    pub redis_url: Option<SecretString>,
    /// Where files are stored, if not in the data folder.
    pub storage_url: Option<Url>,
    /// The secret from which the server derives its keys for sealing and signing.
    pub secret_key: Option<SecretString>,
    /// Earlier values of `secret_key`, with which stored secrets can still be opened.
    pub previous_secret_keys: Vec<SecretString>,
    pub trusted_proxies: Vec<Network>,
    pub cors_origins: Vec<Url>,
    /// The secret that signs the live channel's tokens. It is derived from `secret_key` if left
    /// out.
    pub realtime_secret: Option<SecretString>,
    pub realtime: bool,
    pub default_model: Option<String>,
    pub fallback_model: Option<String>,
    pub models: BTreeMap<String, ModelSettings>,
    pub channels: Channels,
    pub edge: Edge,
    pub mirror: Mirror,
    pub limits: Limits,
    pub quota: Quota,
    pub credits: Credits,
    pub budgets: Budgets,
    pub assets: Assets,
    pub builders: BTreeMap<String, OutsideAgent>,
    pub github: Github,
    pub oidc: Option<Oidc>,
    pub mail: Option<Mail>,
    pub worker: Worker,
    pub preview: Preview,
    pub access: AccessPolicy,
    pub data: Data,
    pub checks: Checks,
    pub fetch: Fetch,
    pub search: Option<Search>,
    pub sandbox: Sandbox,
    pub packages: Packages,
    pub storage: Storage,
    pub retention: Retention,
    pub log_format: LogFormat,
    /// A token that opens `/metrics`, as an administrator's API token does.
    pub metrics_token: Option<SecretString>,
}

impl Config {
    /// Returns the audiences that an owner may choose for an app.
    ///
    /// In path mode apps cannot have a sign-in, so only a secret address can close one, and a
    /// site's address is no secret.
    pub fn audience_choices(&self, app: AppKind) -> &'static [Audience] {
        match app {
            AppKind::Preview if self.is_path_mode() => &[Audience::Project, Audience::Public],
            AppKind::Site if self.is_path_mode() => &[Audience::Public],
            _ if self.allows_public(app) => &[
                Audience::Project,
                Audience::Chosen,
                Audience::Members,
                Audience::Public,
            ],
            _ => &[Audience::Project, Audience::Chosen, Audience::Members],
        }
    }

    /// Returns the audience that applies to an app whose owner chose `chosen`. The policy can
    /// narrow an audience, but never widens one.
    pub fn effective_audience(&self, app: AppKind, chosen: Audience) -> Audience {
        if self.allows_public(app) {
            chosen
        } else {
            chosen.min(Audience::Members)
        }
    }

    fn allows_public(&self, app: AppKind) -> bool {
        match app {
            AppKind::Preview => self.access.public_previews,
            AppKind::Site => self.access.public_sites,
        }
    }

    /// Returns how many runs each member may have in a day, or `None` if there is no quota.
    pub fn daily_runs(&self) -> Option<u32> {
        if !self.quota.enabled {
            return None;
        }
        self.quota.runs_per_day.get()
    }
}
