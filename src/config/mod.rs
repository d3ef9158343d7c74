//! The settings, and the addresses that follow from them.

mod defaults;
mod folders;
mod load;
mod money;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

pub use folders::Folders;
use ipnet::IpNet;
pub use load::{ConfigError, load};
pub use money::{AssetMaker, Assets, Budgets, Credits, OutsideAgent};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::protocol::ModelSettings;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub database_url: Option<SecretString>,
    pub redis_url: Option<SecretString>,
    pub storage_url: Option<Url>,
    pub secret_key: Option<SecretString>,
    pub previous_secret_keys: Vec<SecretString>,
    pub trusted_proxies: Vec<Network>,
    pub cors_origins: Vec<Url>,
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
    pub worker: Worker,
    pub preview: Preview,
    pub checks: Checks,
    pub fetch: Fetch,
    pub search: Option<Search>,
    pub sandbox: Sandbox,
    pub packages: Packages,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Channels {
    /// Of what is published to one.
    pub size_mb: Limit,
    /// How long a foreign one outlives its last event, before and after a terminal status.
    pub quiet_seconds: u32,
    pub finished_seconds: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edge {
    pub origin: Option<Url>,
    /// Each with its port, unless that is the scheme's own.
    pub redirect_hosts: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mirror {
    pub heartbeat_seconds: u32,
    /// How long one may be silent before it is ended.
    pub abandon_seconds: u32,
}

/// A count that 0 turns off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Limit(pub u32);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub messages_per_minute: Limit,
    pub quota_reads_per_minute: Limit,
    pub uploads_per_minute: Limit,
    pub enhancements_per_minute: Limit,
    pub key_changes_per_15_minutes: Limit,
    pub github_per_minute: Limit,
    pub github_per_day: Limit,
    pub sign_ins_per_minute: Limit,
    pub failed_sign_ins_per_15_minutes: Limit,

    pub active_runs: Limit,
    pub active_runs_per_user: Limit,
    pub active_mirrors_per_user: Limit,
    pub turns_per_run: Limit,
    pub tool_calls_per_turn: Limit,
    pub tool_calls_per_run: Limit,
    pub file_calls_per_run: Limit,
    pub run_seconds: Limit,
    /// How long a run waits for a provider that is down. With 0, it does not wait.
    pub outage_seconds: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worker {
    pub concurrency: u32,
    pub builds: u32,
    /// Outside agents at once, each in a sandbox of its own.
    pub builders: u32,
    pub lease_seconds: u32,
    /// How long runs wait while no worker is alive.
    pub reap_seconds: Limit,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    pub enabled: bool,
    pub runs_per_day: Limit,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Github {
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
    pub url: Url,
    /// It follows from `url` when left out.
    pub api_url: Option<Url>,
}

/// An address, or a range of them in CIDR form.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub IpNet);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preview {
    pub domain: String,
    pub requests_per_minute: Limit,
    pub visitor_requests_per_minute: Limit,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    pub browser: bool,
    pub repairs: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fetch {
    pub enabled: bool,
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub provider: SearchProvider,
    /// Tavily's own when left out.
    pub url: Option<Url>,
    pub api_key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchProvider {
    Searxng,
    Tavily,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub memory_mb: u32,
    pub disk_mb: u32,
    pub processes: u32,
    pub command_seconds: u32,
    pub build_seconds: u32,
    pub idle_seconds: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Packages {
    /// npm's own setting when left out.
    pub registry: Option<Url>,
    /// Names, or prefixes that end in `*`.
    pub blocked: Vec<String>,
    pub install_seconds: u32,
}

impl Config {
    pub fn is_https(&self) -> bool {
        self.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
    }

    pub fn daily_runs(&self) -> Option<u32> {
        self.quota.runs_per_day.get().filter(|_| self.quota.enabled)
    }

    /// Without a trailing slash.
    pub fn public_origin(&self) -> String {
        match &self.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("http://localhost:{}", self.listen.port()),
        }
    }

    pub fn app_url(&self, name: &str) -> String {
        let (scheme, port) = match &self.public_url {
            Some(url) => (url.scheme(), url.port()),
            None => ("http", Some(self.listen.port())),
        };
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{scheme}://{name}.{}{port}", self.preview.domain)
    }

    /// The name of the app that a lower-case host stands for. The product's own host is matched first.
    pub fn app_name<'a>(&self, host: &'a str) -> Option<&'a str> {
        if self.public_url.as_ref().and_then(Url::host_str) == Some(host) {
            return None;
        }
        host.strip_suffix(self.preview.domain.as_str())?.strip_suffix('.')
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| format!("`{text}` is neither an IP address nor a range such as 10.0.0.0/8"))
    }
}

impl Limit {
    pub fn get(self) -> Option<u32> {
        (self.0 > 0).then_some(self.0)
    }

    /// Whether `used` leaves no room for one more.
    pub fn reached(self, used: usize) -> bool {
        self.get().is_some_and(|limit| used >= limit as usize)
    }
}

pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

/// Whether it names a web server and nothing more.
pub fn is_origin(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.as_str() == url.origin().ascii_serialization() + "/"
}
