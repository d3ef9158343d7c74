//! Reads the settings file, lays `APPKILN_*` variables over it, and explains what is wrong with either.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use toml::{Table, Value};

use super::{Config, SearchProvider};
use crate::protocol::BUILT_IN;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the settings file {0}: {1}")]
    Unreadable(PathBuf, std::io::Error),
    #[error("the settings file is not UTF-8 text; save it as UTF-8")]
    Encoding,
    #[error("line {0} of the settings file is not valid TOML: {1}")]
    Syntax(usize, String),
    #[error("unknown setting `{key}`; the nearest known one is `{nearest}`")]
    Unknown { key: String, nearest: String },
    #[error("the setting `{key}` {fault}")]
    Invalid { key: String, fault: String },
    #[error("there is no home folder to put files in; pass {0}")]
    NoFolder(&'static str),
}

pub fn load(file: Option<&Path>, variables: impl Iterator<Item = (String, String)>) -> Result<Config, ConfigError> {
    let read = |file: &Path| std::fs::read(file).map_err(|error| ConfigError::Unreadable(file.to_owned(), error));
    parse(&file.map(read).transpose()?.unwrap_or_default(), variables)
}

fn parse(bytes: &[u8], variables: impl Iterator<Item = (String, String)>) -> Result<Config, ConfigError> {
    let (text, _, false) = encoding_rs::UTF_8.decode(bytes) else { return Err(ConfigError::Encoding) };
    // The parser's own message quotes the line, which may hold a secret.
    let file: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        ConfigError::Syntax(before.matches('\n').count() + 1, error.message().to_owned())
    })?;
    let mut overrides: BTreeMap<String, Value> = variables
        .filter(|(_, value)| !value.is_empty())
        .filter_map(|(name, value)| {
            Some((name.strip_prefix("APPKILN_")?.to_lowercase().replace("__", "."), value.into()))
        })
        .collect();

    // A variable has no type. It is text until its setting asks for something else, so a secret of digits stays text.
    loop {
        let mut table = file.clone();
        overrides.iter().for_each(|(key, value)| set(&mut table, key, value.clone()));
        let error = match serde_path_to_error::deserialize(table) {
            Ok(config) => return check(config),
            Err(error) => error,
        };
        let (key, message) = (error.path().to_string(), error.inner().message());
        if let Some(known) = message.strip_prefix("unknown field") {
            // Variables such as APPKILN_TOKEN are no settings.
            if !key.contains('.') && overrides.remove(&key).is_some() {
                continue;
            }
            return Err(unknown(key, known));
        }
        let typed = overrides.get(&key).and_then(Value::as_str).and_then(|text| text.parse::<Value>().ok());
        match typed.filter(|value| !value.is_str()) {
            Some(value) => overrides.insert(key, value),
            // The message would quote the value.
            None if key == "previous_secret_keys" => {
                return Err(ConfigError::Invalid { key, fault: "must be a list".into() });
            }
            None => return Err(ConfigError::Invalid { key, fault: format!("is not valid: {message}") }),
        };
    }
}

fn set(table: &mut Table, key: &str, value: Value) {
    match key.split_once('.') {
        None => drop(table.insert(key.to_owned(), value)),
        Some((section, rest)) => {
            if let Value::Table(inner) = table.entry(section).or_insert(Table::new().into()) {
                set(inner, rest, value);
            }
        }
    }
}

/// serde lists the given name and then the known ones, each in backticks.
fn unknown(key: String, names: &str) -> ConfigError {
    let given = key.rsplit('.').next().unwrap_or_default();
    let likeness = |name: &&str| (strsim::jaro_winkler(&given.to_lowercase(), name) * 1000.0) as u32;
    let nearest = names.split('`').skip(3).step_by(2).max_by_key(likeness).unwrap_or_default();
    ConfigError::Unknown { nearest: format!("{}{nearest}", &key[..key.len() - given.len()]), key }
}

fn check(mut config: Config) -> Result<Config, ConfigError> {
    let demand = |holds: bool, key: &str, fault: &str| {
        if holds { Ok(()) } else { Err(ConfigError::Invalid { key: key.to_owned(), fault: fault.to_owned() }) }
    };
    let web = |url: &url::Url| matches!(url.scheme(), "http" | "https");
    let public = config.public_url.as_ref().is_none_or(|url| web(url) && url.path() == "/");
    demand(public, "public_url", "must be an http:// or https:// address with no path")?;
    demand(
        config.packages.registry.as_ref().is_none_or(web),
        "packages.registry",
        "must start with http:// or https://",
    )?;
    let storage = config
        .storage_url
        .as_ref()
        .is_none_or(|url| url.scheme() == "s3" || url.scheme() == "file" && url.to_file_path().is_ok());
    demand(storage, "storage_url", "must be s3://bucket/prefix or file:///path")?;

    let database = config.database_url.as_ref().map(|url| url.expose_secret());
    let postgres = database.is_some_and(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"));
    demand(database.is_none() || postgres, "database_url", "must start with postgres://; leave it out for SQLite")?;
    let redis = config.redis_url.as_ref().is_none_or(|url| {
        ["redis://", "rediss://", "valkey://", "valkeys://", "unix://"]
            .iter()
            .any(|start| url.expose_secret().starts_with(start))
    });
    demand(redis, "redis_url", "must start with redis://, or with rediss:// for TLS")?;
    let guarded = config.metrics_token.as_ref().is_none_or(|token| token.expose_secret().len() >= 16);
    demand(guarded, "metrics_token", "must have 16 characters or more; make one with `openssl rand -hex 32`")?;
    let key = config.secret_key.as_ref().map(|key| key.expose_secret());
    demand(
        key.is_some() || !postgres,
        "secret_key",
        "is required with PostgreSQL; make one with `openssl rand -hex 32`",
    )?;
    let is_key = |key: &str| hex::decode(key).is_ok_and(|key| key.len() == 32);
    demand(key.is_none_or(is_key), "secret_key", "must be 64 hex digits")?;
    let previous = config.previous_secret_keys.iter().all(|key| is_key(key.expose_secret()));
    demand(previous, "previous_secret_keys", "must each be 64 hex digits")?;
    let origins = config.cors_origins.iter().all(|url| web(url) && url.path() == "/" && !url.as_str().contains('*'));
    demand(origins, "cors_origins", "must each be an http:// or https:// address with no path and no *")?;
    let origin = config.edge.origin.as_ref().is_none_or(super::is_origin);
    demand(origin, "edge.origin", "must be an http:// or https:// address with no path")?;
    let hosts = config.edge.redirect_hosts.iter().all(|host| !host.is_empty() && !host.contains(['/', '*', ' ']));
    demand(hosts, "edge.redirect_hosts", "must each be a host, like cdn.example.com or cdn.example.com:8443")?;
    let secret = config.realtime_secret.as_ref().is_none_or(|secret| !secret.expose_secret().is_empty());
    demand(secret, "realtime_secret", "is empty, so anyone could sign tokens; make one with `openssl rand -hex 32`")?;
    let github = &config.github;
    demand(web(&github.url), "github.url", "must start with http:// or https://")?;
    demand(github.api_url.as_ref().is_none_or(web), "github.api_url", "must start with http:// or https://")?;
    let paired = github.client_id.is_some() == github.client_secret.is_some();
    demand(paired, "github.client_secret", "and `github.client_id` must be set together")?;

    match url::Host::parse(config.preview.domain.trim_start_matches("*.").trim_matches('.')) {
        Ok(url::Host::Domain(domain)) => config.preview.domain = domain,
        _ => demand(false, "preview.domain", "must be a host name, like apps.example.com, with no scheme or port")?,
    }
    let shared = config.preview.origin.as_ref();
    demand(
        shared.is_none_or(super::is_origin),
        "preview.origin",
        "must be an http:// or https:// address with no path",
    )?;
    let apart = shared.is_none_or(|url| !config.editor_origins().contains(&url.origin().ascii_serialization()));
    demand(apart, "preview.origin", "must differ from the product's own in its host or its port")?;
    let framed = shared.is_none_or(|url| url.scheme() == "https" || !config.is_https());
    demand(framed, "preview.origin", "must be https:// as `public_url` is, or browsers show no preview")?;
    demand(shared.is_some() || config.preview.listen.is_none(), "preview.listen", "needs `preview.origin`")?;
    let open = shared.is_none() || config.access.public_previews && config.access.public_sites;
    demand(
        open,
        "preview.origin",
        "puts all apps on one origin, where none can be for members only as `access` demands",
    )?;
    if let Some(search) = &config.search {
        let tavily = search.provider == SearchProvider::Tavily;
        demand(
            search.url.as_ref().map_or(tavily, web),
            "search.url",
            "must be the provider's http:// or https:// address",
        )?;
        demand(
            !tavily || search.api_key_env.is_some(),
            "search.api_key_env",
            "must name the variable with Tavily's key",
        )?;
    }
    for (id, model) in &config.models {
        model.fault().map_or(Ok(()), |(key, fault)| demand(false, &format!("models.{id}.{key}"), fault))?;
    }
    let budgets = &config.budgets;
    for (key, usd) in [
        ("default_usd", budgets.default_usd),
        ("highest_usd", budgets.highest_usd),
        ("monthly_usd", budgets.monthly_usd),
    ] {
        demand(
            usd.is_none_or(|usd| usd > 0.0 && usd <= 1e9),
            &format!("budgets.{key}"),
            "must be above 0; leave it out for the default",
        )?;
    }
    demand(budgets.for_outsiders() <= budgets.highest(), "budgets.default_usd", "must not be above `highest_usd`")?;
    for (kind, maker) in [("images", &config.assets.images), ("speech", &config.assets.speech)] {
        let Some(maker) = maker else { continue };
        demand(
            (0.0..=1e6).contains(&maker.price_usd),
            &format!("assets.{kind}.price_usd"),
            "must be from 0 to 1000000",
        )?;
        demand(
            maker.base_url.as_ref().is_none_or(web),
            &format!("assets.{kind}.base_url"),
            "must start with http:// or https://",
        )?;
    }
    for (id, agent) in &config.builders {
        demand(id != BUILT_IN, &format!("builders.{id}"), "has the name of the built-in agent; choose another")?;
        demand(!agent.command.is_empty(), &format!("builders.{id}.command"), "must start with a program")?;
        let placed = agent.mounts.iter().all(|folder| folder.is_absolute() && folder.to_str().is_some());
        demand(placed, &format!("builders.{id}.mounts"), "must each be an absolute path")?;
    }
    let (worker, sandbox) = (&config.worker, &config.sandbox);
    for (key, value) in [
        ("channels.quiet_seconds", config.channels.quiet_seconds),
        ("channels.finished_seconds", config.channels.finished_seconds),
        ("mirror.heartbeat_seconds", config.mirror.heartbeat_seconds),
        ("mirror.abandon_seconds", config.mirror.abandon_seconds),
        ("worker.concurrency", worker.concurrency),
        ("worker.builds", worker.builds),
        ("worker.builders", worker.builders),
        ("credits.quote_seconds", config.credits.quote_seconds),
        ("worker.lease_seconds", worker.lease_seconds),
        ("sandbox.memory_mb", sandbox.memory_mb),
        ("sandbox.disk_mb", sandbox.disk_mb),
        ("sandbox.processes", sandbox.processes),
        ("sandbox.command_seconds", sandbox.command_seconds),
        ("sandbox.build_seconds", sandbox.build_seconds),
        ("packages.install_seconds", config.packages.install_seconds),
    ] {
        demand(value > 0, key, "must be at least 1")?;
    }
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Limit;

    fn read(file: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        parse(file.as_bytes(), variables).map_err(|error| error.to_string())
    }

    #[test]
    fn the_example_in_the_docs_is_valid() {
        let example =
            include_str!("../../docs/settings.md").split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
        let config = read(example, &[]).unwrap();
        assert_eq!(config.models["main"].price.unwrap().cache_write, Some(3.75));
        let defaults = Config::default();
        assert_eq!(
            format!("{:?}", (&config.limits, &config.channels, &config.mirror)),
            format!("{:?}", (defaults.limits, defaults.channels, defaults.mirror))
        );
        assert_eq!(config.app_url("calm-otter-x"), "https://calm-otter-x.localhost");
    }

    #[test]
    fn a_variable_beats_the_file_and_takes_its_settings_type() {
        let digits = "1".repeat(64);
        let config = read(
            "listen = '127.0.0.1:1'\n[limits]\nactive_runs = 5\nactive_runs_per_user = 7",
            &[
                ("APPKILN_LISTEN", "127.0.0.1:2"),
                ("APPKILN_LIMITS__ACTIVE_RUNS", "0"),
                ("APPKILN_SECRET_KEY", &digits),
                ("APPKILN_DEFAULT_MODEL", "4"),
                ("APPKILN_REALTIME", "false"),
                ("APPKILN_FETCH__ALLOW", "['a:1']"),
                ("APPKILN_TOKEN", "no setting"),
            ],
        )
        .unwrap();
        assert_eq!((config.listen.port(), config.realtime, config.default_model.as_deref()), (2, false, Some("4")));
        assert_eq!((config.limits.active_runs, config.limits.active_runs_per_user), (Limit(0), Limit(7)));
        assert_eq!(
            (config.secret_key.unwrap().expose_secret(), &config.fetch.allow[..]),
            (&*digits, &["a:1".to_owned()][..])
        );
    }

    #[test]
    fn an_unknown_key_names_the_nearest_known_one() {
        for (file, nearest) in [
            ("lisen = 'x'", "`listen`"),
            ("[limit]\nactive_runs = 1", "`limits`"),
            ("[limits]\nactive_run = 1", "`limits.active_runs`"),
            ("[models.main]\nbaseUrl = 'x'", "`models.main.base_url`"),
            ("[fetch]\nalow = []", "`fetch.allow`"),
        ] {
            let error = read(file, &[]).unwrap_err();
            assert!(error.ends_with(&format!("the nearest known one is {nearest}")), "{error}");
        }
    }

    #[test]
    fn a_wrong_value_names_its_setting() {
        for (file, start) in [
            ("[worker]\nbuilds = 0", "the setting `worker.builds` must be at least 1"),
            ("[limits]\nactive_runs = -1", "the setting `limits.active_runs` is not valid"),
            ("database_url = 'postgres://db/x'", "the setting `secret_key` is required"),
            ("secret_key = 'abc'", "the setting `secret_key` must be 64"),
            ("previous_secret_keys = 'hunter2'", "the setting `previous_secret_keys` must be a list"),
            ("trusted_proxies = ['nginx']", "the setting `trusted_proxies[0]` is not valid: `nginx` is neither"),
            ("cors_origins = ['https://*.example.com']", "the setting `cors_origins` must each be"),
            ("[github]\nclient_id = 'x'", "the setting `github.client_secret` and"),
            ("[preview]\ndomain = 'https://a.example'", "the setting `preview.domain` must be a host name"),
            (
                "[models.a]\napi = 'gemini'\nname = 'x'\nprice = { input = -1, output = 1 }",
                "the setting `models.a.price`",
            ),
            ("\nsecret_key = hunter2", "line 2 of the settings file is not valid TOML"),
        ] {
            let error = read(file, &[]).unwrap_err();
            assert!(error.starts_with(start) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_gives_the_same_settings() {
        assert_eq!(read("\u{feff}# café\r\n\r\n[worker]\r\nbuilds = 9\r\n", &[]).unwrap().worker.builds, 9);
    }

    #[test]
    fn the_products_host_is_never_an_app() {
        let config = read("public_url = 'https://build.example.com'\n[preview]\ndomain = 'Example.com'", &[]).unwrap();
        assert_eq!(config.app_name("shop.example.com"), Some("shop"));
        for host in ["build.example.com", "example.com", "badexample.com", "127.0.0.1"] {
            assert_eq!(config.app_name(host), None, "{host}");
        }
    }
}
