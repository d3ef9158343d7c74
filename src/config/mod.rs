//! The settings.

mod addresses;
mod check;
mod defaults;
mod folders;
mod load;
mod money;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ipnet::IpNet;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::protocol::models::ModelSettings;
use crate::protocol::sites::{AppKind, Audience};

pub use self::addresses::is_local;
pub use self::folders::Folders;
pub use self::load::{ConfigError, load};
pub use self::money::{AssetMaker, Assets, Budgets, Credits, OutsideAgent};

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
    pub access: Policy,
    pub data: Data,
    pub checks: Checks,
    pub fetch: Fetch,
    pub search: Option<Search>,
    pub sandbox: Sandbox,
    pub packages: Packages,
    pub storage: Storage,
    pub retention: Retention,
    pub log_format: LogFormat,
    /// Opens `/metrics`, as an administrator's API token does.
    pub metrics_token: Option<SecretString>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    /// Between collections of unused files.
    pub collect_seconds: Limit,
    /// Of each node's copies of what is in S3.
    pub cache_mb: Limit,
    /// For the projects that one user owns.
    pub quota_mb: Limit,
    /// The floor of free disk. If left out, 512 MiB or a fiftieth of the disk, whichever is less.
    pub min_free_mb: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub event_days: Days,
    pub version_days: Days,
    /// Of each project, however old.
    pub newest_versions: u32,
    pub cache_days: Days,
}

/// 0 is for ever.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Days(pub Option<Duration>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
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
    pub transfers_per_minute: Limit,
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
    /// For the checkers, bundlers and browsers that are kept running.
    pub warm_mb: u32,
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
    /// Path mode: all apps live under this one.
    pub origin: Option<Url>,
    /// For `origin` alone.
    pub listen: Option<SocketAddr>,
    /// The DNS server that custom domains are verified with; the system's if left out.
    pub resolver: Option<SocketAddr>,
    pub requests_per_minute: Limit,
    pub visitor_requests_per_minute: Limit,
}

/// Which apps their owners may open to people who are not members.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub public_previews: bool,
    pub public_sites: bool,
}

/// Each holds for a project's preview and for its site apart.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Data {
    pub documents: Limit,
    pub size_mb: Limit,
    pub writes_per_minute: Limit,
    pub visitor_writes_per_minute: Limit,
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
    /// The audiences that an owner may choose. In path mode no sign-in can hold, so only a secret address can close an app,
    /// and a site's address is no secret.
    pub fn audience_choices(&self, app: AppKind) -> &'static [Audience] {
        match app {
            AppKind::Preview if self.is_path_mode() => &[Audience::Project, Audience::Public],
            AppKind::Site if self.is_path_mode() => &[Audience::Public],
            _ if self.allows_public(app) => {
                &[Audience::Project, Audience::Members, Audience::Public]
            }
            _ => &[Audience::Project, Audience::Members],
        }
    }

    /// The audience that holds for an app. A policy can close an app, and nothing but its owner opens one.
    pub fn audience(&self, app: AppKind, chosen: Audience) -> Audience {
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

    pub fn daily_runs(&self) -> Option<u32> {
        self.quota.runs_per_day.get().filter(|_| self.quota.enabled)
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text
            .trim()
            .parse()
            .or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| {
            format!("`{text}` is neither an IP address nor a range such as 10.0.0.0/8")
        })
    }
}

impl TryFrom<f64> for Days {
    type Error = &'static str;

    fn try_from(days: f64) -> Result<Self, Self::Error> {
        if !(0.0..=100_000.0).contains(&days) {
            return Err("it is a number of days up to 100000, or 0 for ever");
        }
        Ok(Self(
            (days > 0.0).then(|| Duration::from_secs_f64(days * 86_400.0)),
        ))
    }
}

impl Limit {
    /// Of a limit in MiB.
    pub fn bytes(self) -> Option<i64> {
        self.get().map(|size| i64::from(size) << 20)
    }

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
    matches!(url.scheme(), "http" | "https")
        && url.as_str() == url.origin().ascii_serialization() + "/"
}
