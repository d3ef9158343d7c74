//! The settings, their defaults, and the addresses that follow from them.

mod folders;
mod load;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

pub use folders::Folders;
pub use load::{ConfigError, load};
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
    pub realtime_secret: Option<SecretString>,
    pub realtime: bool,
    pub default_model: Option<String>,
    pub fallback_model: Option<String>,
    pub models: BTreeMap<String, ModelSettings>,
    pub limits: Limits,
    pub worker: Worker,
    pub preview: Preview,
    pub checks: Checks,
    pub fetch: Fetch,
    pub search: Option<Search>,
    pub sandbox: Sandbox,
    pub packages: Packages,
}

/// A count that 0 turns off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Limit(pub u32);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub messages_per_minute: Limit,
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
    pub lease_seconds: u32,
}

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

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 7700)),
            public_url: None,
            database_url: None,
            redis_url: None,
            storage_url: None,
            secret_key: None,
            realtime_secret: None,
            realtime: true,
            default_model: None,
            fallback_model: None,
            models: BTreeMap::new(),
            limits: Limits::default(),
            worker: Worker::default(),
            preview: Preview::default(),
            checks: Checks::default(),
            fetch: Fetch::default(),
            search: None,
            sandbox: Sandbox::default(),
            packages: Packages::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            messages_per_minute: Limit(10),
            active_runs: Limit(200),
            active_runs_per_user: Limit(2),
            active_mirrors_per_user: Limit(50),
            turns_per_run: Limit(50),
            tool_calls_per_turn: Limit(12),
            tool_calls_per_run: Limit(24),
            file_calls_per_run: Limit(500),
            run_seconds: Limit(1800),
            outage_seconds: 180,
        }
    }
}

impl Default for Worker {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let memory = rustix::system::sysinfo();
        let two_gibibytes = ((memory.totalram as u128 * memory.mem_unit as u128) >> 31) as u32;
        Self { concurrency: 32, builds: cores.min(two_gibibytes).max(1), lease_seconds: 15 }
    }
}

impl Default for Preview {
    fn default() -> Self {
        Self {
            domain: "localhost".into(),
            requests_per_minute: Limit(60_000),
            visitor_requests_per_minute: Limit(3000),
        }
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self { browser: true, repairs: 2 }
    }
}

impl Default for Fetch {
    fn default() -> Self {
        Self { enabled: true, allow: Vec::new() }
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            memory_mb: 2048,
            disk_mb: 512,
            processes: 256,
            command_seconds: 60,
            build_seconds: 180,
            idle_seconds: 300,
        }
    }
}

impl Default for Packages {
    fn default() -> Self {
        Self { registry: None, blocked: Vec::new(), install_seconds: 120 }
    }
}
