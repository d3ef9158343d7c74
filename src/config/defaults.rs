//! The value of each setting that is left out.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use url::Url;

use super::{
    AccessPolicy, Channels, Checks, Config, Data, Days, Edge, Fetch, Github, Limit, Limits,
    LogFormat, Mirror, Packages, Preview, Quota, Retention, Sandbox, SandboxEngine, Storage,
    Worker, seconds,
};

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 7700)),
            public_url: None,
            database_url: None,
            redis_url: None,
            storage_url: None,
            secret_key: None,
            previous_secret_keys: Vec::new(),
            trusted_proxies: Vec::new(),
            cors_origins: Vec::new(),
            realtime_secret: None,
            realtime: true,
            default_model: None,
            fallback_model: None,
            models: BTreeMap::new(),
            channels: Channels::default(),
            edge: Edge::default(),
            mirror: Mirror::default(),
            limits: Limits::default(),
            quota: Quota::default(),
            credits: Default::default(),
            budgets: Default::default(),
            assets: Default::default(),
            builders: BTreeMap::new(),
            github: Github::default(),
            oidc: None,
            mail: None,
            worker: Worker::default(),
            preview: Preview::default(),
            access: AccessPolicy::default(),
            data: Data::default(),
            checks: Checks::default(),
            fetch: Fetch::default(),
            search: None,
            sandbox: Sandbox::default(),
            packages: Packages::default(),
            storage: Storage::default(),
            retention: Retention::default(),
            log_format: LogFormat::Text,
            metrics_token: None,
        }
    }
}

impl Default for Channels {
    fn default() -> Self {
        Self {
            size_mb: Limit(128),
            quiet_seconds: 7 * 24 * 3600,
            finished_seconds: 24 * 3600,
        }
    }
}

impl Default for Mirror {
    fn default() -> Self {
        Self {
            heartbeat_seconds: 15,
            abandon_seconds: 24 * 3600,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            messages_per_minute: Limit(10),
            quota_reads_per_minute: Limit(30),
            uploads_per_minute: Limit(6),
            transfers_per_minute: Limit(60),
            enhancements_per_minute: Limit(3),
            key_changes_per_15_minutes: Limit(10),
            github_per_minute: Limit(20),
            github_per_day: Limit(400),
            sign_ins_per_minute: Limit(10),
            failed_sign_ins_per_15_minutes: Limit(20),
            sso_per_minute: Limit(600),
            registrations_per_hour: Limit(10),
            app_registrations_per_hour: Limit(500),
            invitations_per_hour: Limit(500),
            mailed_links_per_hour: Limit(5),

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
        let total_mb = total_memory_mb();
        // A build is assumed to need 2 GiB, and an outside agent twice that.
        let builds_in_memory = total_mb / 2048;

        Self {
            concurrency: 32,
            builds: cores().min(builds_in_memory).max(1),
            builders: (builds_in_memory / 2).max(1),
            warm_mb: total_mb / 4,
            lease_seconds: 15,
            reap_seconds: Limit(60),
        }
    }
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            enabled: false,
            runs_per_day: Limit(10),
        }
    }
}

impl Default for Github {
    fn default() -> Self {
        let url = Url::parse("https://github.com").expect("it is a URL");
        Self {
            client_id: None,
            client_secret: None,
            url,
            api_url: None,
        }
    }
}

impl Default for Preview {
    fn default() -> Self {
        Self {
            domain: "localhost".into(),
            origin: None,
            listen: None,
            resolver: None,
            requests_per_minute: Limit(60_000),
            visitor_requests_per_minute: Limit(3000),
        }
    }
}

impl Default for AccessPolicy {
    fn default() -> Self {
        Self {
            public_previews: true,
            public_sites: true,
            guests: None,
        }
    }
}

impl Default for Data {
    fn default() -> Self {
        Self {
            documents: Limit(50_000),
            size_mb: Limit(100),
            file_mb: Limit(25),
            files_mb: Limit(1024),
            writes_per_minute: Limit(6000),
            visitor_writes_per_minute: Limit(600),
        }
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self {
            browser: true,
            repairs: 2,
        }
    }
}

impl Default for Fetch {
    fn default() -> Self {
        Self {
            enabled: true,
            allow: Vec::new(),
        }
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            engine: SandboxEngine::Bubblewrap,
            image: "appkiln-sandbox".into(),
            runtime: None,
            // A core is left over where that does not make a build take twice as long.
            cpus: (cores() - 1).clamp(2, 4),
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
        Self {
            registry: None,
            token: None,
            scopes: BTreeMap::new(),
            blocked: Vec::new(),
            install_seconds: 120,
        }
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            collect_seconds: Limit(6 * 3600),
            cache_mb: Limit(1024),
            quota_mb: Limit(10 * 1024),
            min_free_mb: None,
        }
    }
}

impl Default for Retention {
    fn default() -> Self {
        let days = |count: u32| Days(Some(seconds(count * 24 * 3600)));
        Self {
            event_days: days(90),
            version_days: Days(None),
            newest_versions: 100,
            audit_days: Days(None),
            cache_days: days(30),
        }
    }
}

#[cfg(target_os = "linux")]
fn total_memory_mb() -> u32 {
    let memory = rustix::system::sysinfo();
    ((memory.totalram as u128 * memory.mem_unit as u128) >> 20) as u32
}

/// Returns 0, because workers run only on Linux.
#[cfg(not(target_os = "linux"))]
fn total_memory_mb() -> u32 {
    0
}

fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}
