//! Checks the rules that the settings must follow beyond their types.

use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::{Config, ConfigError, SearchProvider, is_origin};
use crate::protocol::billing::BUILT_IN_BUILDER;

const MUST_BE_HTTP: &str = "must start with http:// or https://";
const MUST_BE_ORIGIN: &str = "must be an http:// or https:// address with no path";
const REDIS_SCHEMES: [&str; 5] = [
    "redis://",
    "rediss://",
    "valkey://",
    "valkeys://",
    "unix://",
];

/// Returns the settings with `preview.domain` normalized, or the first rule that they break.
pub fn validate(mut config: Config) -> Result<Config, ConfigError> {
    check_services(&config)?;
    check_secrets(&config)?;
    check_origins(&config)?;
    check_github(&config)?;
    config.check_people()?;
    check_registries(&config)?;
    config.preview.domain = normalize_domain(&config.preview.domain)?;
    check_path_mode(&config)?;
    check_search(&config)?;
    check_models(&config)?;
    check_spending(&config)?;
    check_builders(&config)?;
    check_sandbox(&config)?;
    check_counts(&config)?;

    Ok(config)
}

/// Checks the addresses of the server itself, and of the services that it depends on.
fn check_services(config: &Config) -> Result<(), ConfigError> {
    if let Some(url) = &config.public_url {
        require(
            is_http(url) && url.path() == "/",
            "public_url",
            MUST_BE_ORIGIN,
        )?;
    }
    if let Some(url) = &config.storage_url {
        let is_folder = url.scheme() == "file" && url.to_file_path().is_ok();
        require(
            url.scheme() == "s3" || is_folder,
            "storage_url",
            "must be s3://bucket/prefix or file:///path",
        )?;
    }
    if let Some(url) = &config.database_url {
        let url = url.expose_secret();
        require(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "database_url",
            "must start with postgres://; leave it out for SQLite",
        )?;
    }
    if let Some(url) = &config.redis_url {
        let url = url.expose_secret();
        require(
            REDIS_SCHEMES.iter().any(|scheme| url.starts_with(scheme)),
            "redis_url",
            "must start with redis://, or with rediss:// for TLS",
        )?;
    }

    Ok(())
}

fn check_secrets(config: &Config) -> Result<(), ConfigError> {
    if let Some(token) = &config.metrics_token {
        require(
            token.expose_secret().len() >= 16,
            "metrics_token",
            "must have 16 characters or more; make one with `openssl rand -hex 32`",
        )?;
    }

    match &config.secret_key {
        Some(key) => require(
            is_key(key.expose_secret()),
            "secret_key",
            "must be 64 hex digits",
        )?,
        None => require(
            config.database_url.is_none(),
            "secret_key",
            "is required with PostgreSQL; make one with `openssl rand -hex 32`",
        )?,
    }
    for key in &config.previous_secret_keys {
        require(
            is_key(key.expose_secret()),
            "previous_secret_keys",
            "must each be 64 hex digits",
        )?;
    }

    if let Some(secret) = &config.realtime_secret {
        require(
            !secret.expose_secret().is_empty(),
            "realtime_secret",
            "is empty, so anyone could sign tokens; make one with `openssl rand -hex 32`",
        )?;
    }

    Ok(())
}

/// Checks the other sites that may call the API, or that the edge passes requests on to.
fn check_origins(config: &Config) -> Result<(), ConfigError> {
    for url in &config.cors_origins {
        require(
            is_http(url) && url.path() == "/" && !url.as_str().contains('*'),
            "cors_origins",
            "must each be an http:// or https:// address with no path and no *",
        )?;
    }

    if let Some(url) = &config.edge.origin {
        require(is_origin(url), "edge.origin", MUST_BE_ORIGIN)?;
    }
    for host in &config.edge.redirect_hosts {
        require(
            !host.is_empty() && !host.contains(['/', '*', ' ']),
            "edge.redirect_hosts",
            "must each be a host, like cdn.example.com or cdn.example.com:8443",
        )?;
    }

    Ok(())
}

fn check_github(config: &Config) -> Result<(), ConfigError> {
    let github = &config.github;
    require(is_http(&github.url), "github.url", MUST_BE_HTTP)?;
    if let Some(url) = &github.api_url {
        require(is_http(url), "github.api_url", MUST_BE_HTTP)?;
    }

    require(
        github.client_id.is_some() == github.client_secret.is_some(),
        "github.client_secret",
        "and `github.client_id` must be set together",
    )
}

fn check_registries(config: &Config) -> Result<(), ConfigError> {
    let packages = &config.packages;
    match &packages.registry {
        Some(url) => check_registry("packages", url, packages.token.as_ref())?,
        None => require(
            packages.token.is_none(),
            "packages.token",
            "needs `packages.registry`, which names the one server that is sent it",
        )?,
    }

    for (name, scope) in &packages.scopes {
        let section = format!("packages.scopes.{name}");
        let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && !name.contains(['/', '*', ' ']);
        require(
            is_name,
            &section,
            "must name a scope without its @, like acme",
        )?;
        check_registry(&section, &scope.registry, scope.token.as_ref())?;
    }

    Ok(())
}

fn check_registry(
    section: &str,
    url: &Url,
    token: Option<&SecretString>,
) -> Result<(), ConfigError> {
    require(is_http(url), &format!("{section}.registry"), MUST_BE_HTTP)?;
    let Some(token) = token.map(ExposeSecret::expose_secret) else {
        return Ok(());
    };

    let key = format!("{section}.token");
    let is_one_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    require(is_one_word, &key, "must be the token alone, as one word")?;
    require(
        url.username().is_empty() && url.password().is_none(),
        &key,
        "cannot be used together with a password in the registry's address",
    )
}

/// Returns the apps' domain in lower case, without a leading `*.` or dots at its ends.
fn normalize_domain(domain: &str) -> Result<String, ConfigError> {
    match Host::parse(domain.trim_start_matches("*.").trim_matches('.')) {
        Ok(Host::Domain(domain)) => Ok(domain),
        _ => Err(invalid(
            "preview.domain",
            "must be a host name, like apps.example.com, with no scheme or port",
        )),
    }
}

fn check_path_mode(config: &Config) -> Result<(), ConfigError> {
    let Some(url) = &config.preview.origin else {
        return require(
            config.preview.listen.is_none(),
            "preview.listen",
            "needs `preview.origin`",
        );
    };

    require(is_origin(url), "preview.origin", MUST_BE_ORIGIN)?;
    let origin = url.origin().ascii_serialization();
    require(
        !config.editor_origins().contains(&origin),
        "preview.origin",
        "must differ from the product's own in its host or its port",
    )?;
    require(
        url.scheme() == "https" || !config.is_https(),
        "preview.origin",
        "must be https:// as `public_url` is, or browsers show no preview",
    )?;
    require(
        config.access.public_previews && config.access.public_sites,
        "preview.origin",
        "puts all apps on one origin, where none can be for members only as `access` demands",
    )
}

fn check_search(config: &Config) -> Result<(), ConfigError> {
    let Some(search) = &config.search else {
        return Ok(());
    };

    // Only Tavily has a default address.
    let is_tavily = search.provider == SearchProvider::Tavily;
    require(
        search.url.as_ref().map_or(is_tavily, is_http),
        "search.url",
        "must be the provider's http:// or https:// address",
    )?;
    require(
        !is_tavily || search.api_key_env.is_some(),
        "search.api_key_env",
        "must name the variable with Tavily's key",
    )
}

fn check_models(config: &Config) -> Result<(), ConfigError> {
    for (id, model) in &config.models {
        if let Some((key, rule)) = model.invalid_setting() {
            return Err(invalid(&format!("models.{id}.{key}"), rule));
        }
    }

    Ok(())
}

fn check_spending(config: &Config) -> Result<(), ConfigError> {
    let budgets = &config.budgets;
    for (key, usd) in [
        ("budgets.default_usd", budgets.default_usd),
        ("budgets.highest_usd", budgets.highest_usd),
        ("budgets.monthly_usd", budgets.monthly_usd),
    ] {
        require(
            usd.is_none_or(|usd| usd > 0.0 && usd <= 1e9),
            key,
            "must be above 0; leave it out for the default",
        )?;
    }
    require(
        budgets.default_budget() <= budgets.highest(),
        "budgets.default_usd",
        "must not be above `highest_usd`",
    )?;

    for (kind, model) in [
        ("images", &config.assets.images),
        ("speech", &config.assets.speech),
    ] {
        let Some(model) = model else { continue };

        require(
            (0.0..=1e6).contains(&model.price_usd),
            &format!("assets.{kind}.price_usd"),
            "must be from 0 to 1000000",
        )?;
        if let Some(url) = &model.base_url {
            require(
                is_http(url),
                &format!("assets.{kind}.base_url"),
                MUST_BE_HTTP,
            )?;
        }
    }

    Ok(())
}

fn check_builders(config: &Config) -> Result<(), ConfigError> {
    for (id, agent) in &config.builders {
        require(
            id != BUILT_IN_BUILDER,
            &format!("builders.{id}"),
            "has the name of the built-in agent; choose another",
        )?;
        require(
            !agent.command.is_empty(),
            &format!("builders.{id}.command"),
            "must start with a program",
        )?;
        for folder in &agent.mounts {
            require(
                folder.is_absolute() && folder.to_str().is_some(),
                &format!("builders.{id}.mounts"),
                "must each be an absolute path",
            )?;
        }
    }

    Ok(())
}

/// Checks the counts and periods that cannot be turned off with 0.
fn check_counts(config: &Config) -> Result<(), ConfigError> {
    let Config {
        channels,
        mirror,
        worker,
        sandbox,
        ..
    } = config;
    for (key, value) in [
        ("channels.quiet_seconds", channels.quiet_seconds),
        ("channels.finished_seconds", channels.finished_seconds),
        ("mirror.heartbeat_seconds", mirror.heartbeat_seconds),
        ("mirror.abandon_seconds", mirror.abandon_seconds),
        ("worker.concurrency", worker.concurrency),
        ("worker.builds", worker.builds),
        ("worker.builders", worker.builders),
        ("credits.quote_seconds", config.credits.quote_seconds),
        ("worker.lease_seconds", worker.lease_seconds),
        ("sandbox.cpus", sandbox.cpus),
        ("sandbox.memory_mb", sandbox.memory_mb),
        ("sandbox.disk_mb", sandbox.disk_mb),
        ("sandbox.processes", sandbox.processes),
        ("sandbox.command_seconds", sandbox.command_seconds),
        ("sandbox.build_seconds", sandbox.build_seconds),
        ("packages.install_seconds", config.packages.install_seconds),
    ] {
        require(value > 0, key, "must be at least 1")?;
    }

    Ok(())
}

/// Checks the settings of a container engine.
fn check_sandbox(config: &Config) -> Result<(), ConfigError> {
    let sandbox = &config.sandbox;
    let is_one_word = |text: &str| {
        !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_whitespace)
    };

    require(
        is_one_word(&sandbox.image),
        "sandbox.image",
        "must be the name of an image",
    )?;
    if let Some(runtime) = &sandbox.runtime {
        require(
            is_one_word(runtime),
            "sandbox.runtime",
            "must be the name of a runtime, with no arguments",
        )?;
        require(
            sandbox.engine != super::SandboxEngine::Bubblewrap,
            "sandbox.runtime",
            "needs `sandbox.engine` to be \"docker\" or \"podman\"",
        )?;
    }
    Ok(())
}

/// Fails unless `holds`. `rule` completes the sentence "the setting `key` ...".
pub fn require(holds: bool, key: &str, rule: &str) -> Result<(), ConfigError> {
    if holds {
        Ok(())
    } else {
        Err(invalid(key, rule))
    }
}

fn invalid(key: &str, rule: &str) -> ConfigError {
    ConfigError::Invalid {
        key: key.to_owned(),
        fault: rule.to_owned(),
    }
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Returns whether `key` is 32 bytes in hex.
fn is_key(key: &str) -> bool {
    hex::decode(key).is_ok_and(|bytes| bytes.len() == 32)
}

impl Config {
    /// Checks that every setting which names a model names one of the settings file or one of
    /// `stored`. Loading the settings cannot check this, because stored models are in the database.
    pub fn check_model_names(&self, stored: &[String]) -> Result<(), ConfigError> {
        let known: Vec<_> = self.models.keys().chain(stored).collect();

        for (key, id) in self.model_references() {
            if known.contains(&id) {
                continue;
            }

            let similarity = |other: &&&String| {
                (strsim::jaro_winkler(&id.to_lowercase(), &other.to_lowercase()) * 1000.0) as u32
            };
            let advice = match known.iter().max_by_key(similarity) {
                Some(nearest) => format!("the nearest one is `{nearest}`"),
                None => "add it with `appkiln model add`, or remove the setting".to_owned(),
            };

            return Err(ConfigError::Invalid {
                key,
                fault: format!("names `{id}`, but there is no such model; {advice}"),
            });
        }

        Ok(())
    }

    /// Lists the settings that name this model.
    pub fn settings_naming(&self, id: &str) -> Vec<String> {
        self.model_references()
            .into_iter()
            .filter(|(_, named)| *named == id)
            .map(|(key, _)| key)
            .collect()
    }

    /// Lists each setting that names a model, with the id that it names.
    pub fn model_references(&self) -> Vec<(String, &String)> {
        let mut settings = vec![
            ("default_model".to_owned(), &self.default_model),
            ("fallback_model".to_owned(), &self.fallback_model),
        ];
        for (id, builder) in &self.builders {
            settings.push((format!("builders.{id}.model"), &builder.model));
        }

        settings
            .into_iter()
            .filter_map(|(key, id)| Some((key, id.as_ref()?)))
            .collect()
    }
}
