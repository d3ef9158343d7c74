//! The sections of the settings file. Those about spending are in `money`, and those about signing
//! in and mail are in `people`.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::{Days, Limit};

/// The `[storage]` section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    /// The time between two collections of unused files.
    pub collect_seconds: Limit,
    /// The size of each node's cache of what is in S3.
    pub cache_mb: Limit,
    /// The storage that one user's projects may take.
    pub quota_mb: Limit,
    /// The free disk space below which a node starts no runs. If left out, it is 512 MiB or a
    /// fiftieth of the disk, whichever is less.
    pub min_free_mb: Option<u32>,
}

/// The `[retention]` section: how long old events, versions and cached files are kept.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub event_days: Days,
    pub version_days: Days,
    /// How many of each project's newest versions are kept, however old they are.
    pub newest_versions: u32,
    pub cache_days: Days,
    pub audit_days: Days,
}

/// How the server writes its own log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// The `[channels]` section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Channels {
    /// The most that may be published to one channel.
    pub size_mb: Limit,
    /// How long a foreign channel is kept after its last event, until it has a terminal status.
    pub quiet_seconds: u32,
    /// How long a foreign channel is kept after its last event, once it has a terminal status.
    pub finished_seconds: u32,
}

/// The `[edge]` section, for running in front of another server.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edge {
    /// The server to which requests are passed on.
    pub origin: Option<Url>,
    /// The hosts to which redirects are followed. Each has its port, unless that is the scheme's
    /// default.
    pub redirect_hosts: Vec<String>,
}

/// The `[mirror]` section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mirror {
    pub heartbeat_seconds: u32,
    /// How long a mirror may be silent before its run is ended.
    pub abandon_seconds: u32,
}

/// The `[limits]` section: rate limits, and caps on runs.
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
    /// The steps of single sign-on, from one client. A whole office may share an address.
    pub sso_per_minute: Limit,
    /// Registrations and requests for a reset link, from one client.
    pub registrations_per_hour: Limit,
    /// Registrations at one project's app, from all clients.
    pub app_registrations_per_hour: Limit,
    /// The links that one member makes for guests.
    pub invitations_per_hour: Limit,
    /// The links that strangers can have mailed to one address.
    pub mailed_links_per_hour: Limit,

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

/// The `[worker]` section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worker {
    /// The most runs that one worker holds at a time.
    pub concurrency: u32,
    /// The most builds that one worker runs at a time.
    pub builds: u32,
    /// The most outside agents at a time, each in a sandbox of its own.
    pub builders: u32,
    /// The memory for the checkers, bundlers and browsers that are kept running.
    pub warm_mb: u32,
    pub lease_seconds: u32,
    /// How long runs wait while no worker is alive.
    pub reap_seconds: Limit,
}

/// The `[quota]` section: how many runs each member may have in a day.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    pub enabled: bool,
    pub runs_per_day: Limit,
}

/// The `[github]` section: the OAuth app, and which GitHub it is on.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Github {
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
    pub url: Url,
    /// The address of the API. If left out, it follows from `url`.
    pub api_url: Option<Url>,
}

/// The `[preview]` section: where apps are served.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preview {
    /// The domain under which each app gets a host name of its own.
    pub domain: String,
    /// The one origin of all apps. Setting it turns on path mode.
    pub origin: Option<Url>,
    /// A second address to listen on, which serves only `origin`.
    pub listen: Option<SocketAddr>,
    /// The DNS server that custom domains are verified with; the system's if left out.
    pub resolver: Option<SocketAddr>,
    pub requests_per_minute: Limit,
    pub visitor_requests_per_minute: Limit,
}

/// The `[access]` section: which apps their owners may open to people who are not members.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AccessPolicy {
    pub public_previews: bool,
    pub public_sites: bool,
    /// Whether apps may have guests. If left out, it follows `public_sites`.
    pub guests: Option<bool>,
}

/// The `[data]` section. Each limit applies separately to a project's preview and to its site.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Data {
    pub documents: Limit,
    pub size_mb: Limit,
    /// The largest file.
    pub file_mb: Limit,
    /// All files together.
    pub files_mb: Limit,
    pub writes_per_minute: Limit,
    pub visitor_writes_per_minute: Limit,
}

/// The `[checks]` section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// Whether apps are checked in a browser.
    pub browser: bool,
    /// How many rounds of repair a run may spend on failed checks.
    pub repairs: u32,
}

/// The `[fetch]` section: the agent's reading of web pages.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fetch {
    pub enabled: bool,
    /// The hosts that are exempt from the address rules.
    pub allow: Vec<String>,
}

/// The `[search]` section: the agent's web search.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub provider: SearchProvider,
    /// The provider's address. Tavily's own if left out.
    pub url: Option<Url>,
    pub api_key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchProvider {
    Searxng,
    Tavily,
}

/// What isolates sandboxes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxEngine {
    Bubblewrap,
    Docker,
    Podman,
}

impl SandboxEngine {
    /// Returns its name in the settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

/// The `[sandbox]` section: the engine, and the limits of each sandbox.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub engine: SandboxEngine,
    /// The image that a container engine runs.
    pub image: String,
    /// The OCI runtime that a container engine is to use, such as gVisor's `runsc`.
    pub runtime: Option<String>,
    /// How many cores one sandbox may use.
    pub cpus: u32,
    pub memory_mb: u32,
    pub disk_mb: u32,
    pub processes: u32,
    pub command_seconds: u32,
    pub build_seconds: u32,
    pub idle_seconds: u32,
}

/// The `[packages]` section: installing from npm.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Packages {
    /// The registry. If left out, npm's own setting is used.
    pub registry: Option<Url>,
    /// The token that `registry` is sent.
    pub token: Option<SecretString>,
    /// The registries of single scopes, by the scope's name without its `@`.
    pub scopes: BTreeMap<String, PackageScope>,
    /// The packages that may not be installed: names, or prefixes that end in `*`.
    pub blocked: Vec<String>,
    pub install_seconds: u32,
}

/// A `[packages.scopes.NAME]` section: the only registry that is asked for that scope's packages.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageScope {
    pub registry: Url,
    pub token: Option<SecretString>,
}
