//! What the settings must hold beyond their types.

use secrecy::ExposeSecret;

use super::{Config, ConfigError, SearchProvider};
use crate::protocol::billing::BUILT_IN;

/// Gives them back with `preview.domain` in its plain form.
pub fn check(mut config: Config) -> Result<Config, ConfigError> {
    let demand = |holds: bool, key: &str, fault: &str| {
        if holds {
            Ok(())
        } else {
            Err(ConfigError::Invalid {
                key: key.to_owned(),
                fault: fault.to_owned(),
            })
        }
    };

    let web = |url: &url::Url| matches!(url.scheme(), "http" | "https");
    let public = config
        .public_url
        .as_ref()
        .is_none_or(|url| web(url) && url.path() == "/");
    demand(
        public,
        "public_url",
        "must be an http:// or https:// address with no path",
    )?;
    demand(
        config.packages.registry.as_ref().is_none_or(web),
        "packages.registry",
        "must start with http:// or https://",
    )?;
    let storage = config.storage_url.as_ref().is_none_or(|url| {
        url.scheme() == "s3" || url.scheme() == "file" && url.to_file_path().is_ok()
    });
    demand(
        storage,
        "storage_url",
        "must be s3://bucket/prefix or file:///path",
    )?;

    let database = config.database_url.as_ref().map(|url| url.expose_secret());
    let postgres = database
        .is_some_and(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"));
    demand(
        database.is_none() || postgres,
        "database_url",
        "must start with postgres://; leave it out for SQLite",
    )?;
    let redis = config.redis_url.as_ref().is_none_or(|url| {
        [
            "redis://",
            "rediss://",
            "valkey://",
            "valkeys://",
            "unix://",
        ]
        .iter()
        .any(|start| url.expose_secret().starts_with(start))
    });

    demand(
        redis,
        "redis_url",
        "must start with redis://, or with rediss:// for TLS",
    )?;
    let guarded = config
        .metrics_token
        .as_ref()
        .is_none_or(|token| token.expose_secret().len() >= 16);
    demand(
        guarded,
        "metrics_token",
        "must have 16 characters or more; make one with `openssl rand -hex 32`",
    )?;
    let key = config.secret_key.as_ref().map(|key| key.expose_secret());
    demand(
        key.is_some() || !postgres,
        "secret_key",
        "is required with PostgreSQL; make one with `openssl rand -hex 32`",
    )?;
    let is_key = |key: &str| hex::decode(key).is_ok_and(|key| key.len() == 32);
    demand(
        key.is_none_or(is_key),
        "secret_key",
        "must be 64 hex digits",
    )?;
    let previous = config
        .previous_secret_keys
        .iter()
        .all(|key| is_key(key.expose_secret()));
    demand(
        previous,
        "previous_secret_keys",
        "must each be 64 hex digits",
    )?;
    let origins = config
        .cors_origins
        .iter()
        .all(|url| web(url) && url.path() == "/" && !url.as_str().contains('*'));
    demand(
        origins,
        "cors_origins",
        "must each be an http:// or https:// address with no path and no *",
    )?;
    let origin = config.edge.origin.as_ref().is_none_or(super::is_origin);
    demand(
        origin,
        "edge.origin",
        "must be an http:// or https:// address with no path",
    )?;
    let hosts = config
        .edge
        .redirect_hosts
        .iter()
        .all(|host| !host.is_empty() && !host.contains(['/', '*', ' ']));
    demand(
        hosts,
        "edge.redirect_hosts",
        "must each be a host, like cdn.example.com or cdn.example.com:8443",
    )?;
    let secret = config
        .realtime_secret
        .as_ref()
        .is_none_or(|secret| !secret.expose_secret().is_empty());
    demand(
        secret,
        "realtime_secret",
        "is empty, so anyone could sign tokens; make one with `openssl rand -hex 32`",
    )?;
    let github = &config.github;
    demand(
        web(&github.url),
        "github.url",
        "must start with http:// or https://",
    )?;
    demand(
        github.api_url.as_ref().is_none_or(web),
        "github.api_url",
        "must start with http:// or https://",
    )?;
    let paired = github.client_id.is_some() == github.client_secret.is_some();
    demand(
        paired,
        "github.client_secret",
        "and `github.client_id` must be set together",
    )?;

    match url::Host::parse(
        config
            .preview
            .domain
            .trim_start_matches("*.")
            .trim_matches('.'),
    ) {
        Ok(url::Host::Domain(domain)) => config.preview.domain = domain,
        _ => demand(
            false,
            "preview.domain",
            "must be a host name, like apps.example.com, with no scheme or port",
        )?,
    }

    let shared = config.preview.origin.as_ref();
    demand(
        shared.is_none_or(super::is_origin),
        "preview.origin",
        "must be an http:// or https:// address with no path",
    )?;
    let apart = shared.is_none_or(|url| {
        !config
            .editor_origins()
            .contains(&url.origin().ascii_serialization())
    });

    demand(
        apart,
        "preview.origin",
        "must differ from the product's own in its host or its port",
    )?;
    let framed = shared.is_none_or(|url| url.scheme() == "https" || !config.is_https());
    demand(
        framed,
        "preview.origin",
        "must be https:// as `public_url` is, or browsers show no preview",
    )?;
    demand(
        shared.is_some() || config.preview.listen.is_none(),
        "preview.listen",
        "needs `preview.origin`",
    )?;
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
        model.fault().map_or(Ok(()), |(key, fault)| {
            demand(false, &format!("models.{id}.{key}"), fault)
        })?;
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

    demand(
        budgets.default_budget() <= budgets.highest(),
        "budgets.default_usd",
        "must not be above `highest_usd`",
    )?;
    for (kind, maker) in [
        ("images", &config.assets.images),
        ("speech", &config.assets.speech),
    ] {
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
        demand(
            id != BUILT_IN,
            &format!("builders.{id}"),
            "has the name of the built-in agent; choose another",
        )?;
        demand(
            !agent.command.is_empty(),
            &format!("builders.{id}.command"),
            "must start with a program",
        )?;
        let placed = agent
            .mounts
            .iter()
            .all(|folder| folder.is_absolute() && folder.to_str().is_some());
        demand(
            placed,
            &format!("builders.{id}.mounts"),
            "must each be an absolute path",
        )?;
    }

    let worker = &config.worker;
    let sandbox = &config.sandbox;

    for (key, value) in [
        ("channels.quiet_seconds", config.channels.quiet_seconds),
        (
            "channels.finished_seconds",
            config.channels.finished_seconds,
        ),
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

impl Config {
    /// Checks that every setting which names a model names one of the settings file or one of `stored`.
    /// Loading the settings cannot check this, because stored models are in the database.
    pub fn check_model_names(&self, stored: &[String]) -> Result<(), ConfigError> {
        let known: Vec<_> = self.models.keys().chain(stored).collect();

        for (key, id) in self.model_references() {
            if known.contains(&id) {
                continue;
            }

            let likeness = |other: &&&String| {
                (strsim::jaro_winkler(&id.to_lowercase(), &other.to_lowercase()) * 1000.0) as u32
            };
            let advice = match known.iter().max_by_key(likeness) {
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
