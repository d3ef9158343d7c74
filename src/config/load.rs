//! Reads the settings file, applies `APPKILN_*` variables over it, and explains what is wrong with
//! either.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::Config;
use super::validate::validate;

/// Why the settings cannot be used.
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

/// Loads and validates the settings. `variables` is the environment, which overrides the file.
pub fn load(
    file: Option<&Path>,
    variables: impl Iterator<Item = (String, String)>,
) -> Result<Config, ConfigError> {
    let mut bytes = Vec::new();
    if let Some(file) = file {
        bytes =
            std::fs::read(file).map_err(|error| ConfigError::Unreadable(file.to_owned(), error))?;
    }
    parse(&bytes, variables)
}

fn parse(
    bytes: &[u8],
    variables: impl Iterator<Item = (String, String)>,
) -> Result<Config, ConfigError> {
    let file = parse_file(bytes)?;
    let mut overrides = settings_in(variables);

    // A variable has no type. It is taken as text until its setting asks for something else, so a
    // secret made of digits stays text. Each pass converts or drops one variable.
    loop {
        let mut table = file.clone();
        for (key, value) in &overrides {
            set_nested(&mut table, key, value.clone());
        }

        let error = match serde_path_to_error::deserialize(table) {
            Ok(config) => return validate(config),
            Err(error) => error,
        };
        let key = error.path().to_string();
        let message = error.inner().message();

        if let Some(known) = message.strip_prefix("unknown field") {
            // Variables such as APPKILN_TOKEN are not settings.
            if !key.contains('.') && overrides.remove(&key).is_some() {
                continue;
            }
            return Err(unknown_setting(key, known));
        }

        let typed = overrides
            .get(&key)
            .and_then(Value::as_str)
            .and_then(|text| text.parse::<Value>().ok());
        if let Some(value) = typed
            && !value.is_str()
        {
            overrides.insert(key, value);
            continue;
        }

        // For this setting, serde's message would quote a secret.
        let fault = if key == "previous_secret_keys" {
            "must be a list".to_owned()
        } else {
            format!("is not valid: {message}")
        };
        return Err(ConfigError::Invalid { key, fault });
    }
}

fn parse_file(bytes: &[u8]) -> Result<Table, ConfigError> {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    if had_errors {
        return Err(ConfigError::Encoding);
    }

    // The parser's full message quotes the line, which may hold a secret.
    text.parse().map_err(|error: toml::de::Error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        ConfigError::Syntax(before.matches('\n').count() + 1, error.message().to_owned())
    })
}

/// Returns the settings that the environment gives, by their dotted keys. For example,
/// `APPKILN_WORKER__BUILDS` sets `worker.builds`.
fn settings_in(variables: impl Iterator<Item = (String, String)>) -> BTreeMap<String, Value> {
    let mut settings = BTreeMap::new();
    for (name, value) in variables {
        if let Some(name) = name.strip_prefix("APPKILN_")
            && !value.is_empty()
        {
            settings.insert(name.to_lowercase().replace("__", "."), value.into());
        }
    }
    settings
}

/// Sets the value at a dotted key, and creates its sections as needed.
fn set_nested(table: &mut Table, key: &str, value: Value) {
    match key.split_once('.') {
        None => {
            table.insert(key.to_owned(), value);
        }
        Some((section, rest)) => {
            if let Value::Table(inner) = table.entry(section).or_insert(Table::new().into()) {
                set_nested(inner, rest, value);
            }
        }
    }
}

/// Builds the error for an unknown key. `names` is the rest of serde's message, which lists the
/// given name and then the known ones, each in backticks.
fn unknown_setting(key: String, names: &str) -> ConfigError {
    let given = key.rsplit('.').next().unwrap_or_default();
    let similarity =
        |name: &&str| (strsim::jaro_winkler(&given.to_lowercase(), name) * 1000.0) as u32;
    let nearest = names
        .split('`')
        .skip(3)
        .step_by(2)
        .max_by_key(similarity)
        .unwrap_or_default();

    ConfigError::Unknown {
        nearest: format!("{}{nearest}", &key[..key.len() - given.len()]),
        key,
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;
    use crate::config::Limit;

    fn parse_text(file: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let variables = variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        parse(file.as_bytes(), variables).map_err(|error| error.to_string())
    }

    #[test]
    fn no_version_is_ever_too_old_unless_a_setting_says_so() {
        assert_eq!(parse_text("", &[]).unwrap().retention.version_days.0, None);
        assert!(
            parse_text("[retention]\nversion_days = 365", &[])
                .unwrap()
                .retention
                .version_days
                .0
                .is_some()
        );
    }

    #[test]
    fn the_example_in_the_docs_is_valid() {
        let example = include_str!("../../docs/settings.md")
            .split("```toml\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let config = parse_text(example, &[]).unwrap();
        assert_eq!(config.models["main"].price.unwrap().cache_write, Some(3.75));

        let defaults = Config::default();
        assert_eq!(
            format!("{:?}", (&config.limits, &config.channels, &config.mirror)),
            format!(
                "{:?}",
                (defaults.limits, defaults.channels, defaults.mirror)
            )
        );
        assert_eq!(
            config.app_url("calm-otter-x"),
            "https://calm-otter-x.localhost"
        );
    }

    #[test]
    fn a_variable_overrides_the_file_and_takes_its_settings_type() {
        let digits = "1".repeat(64);
        let config = parse_text(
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
        assert_eq!(
            (
                config.listen.port(),
                config.realtime,
                config.default_model.as_deref()
            ),
            (2, false, Some("4"))
        );
        assert_eq!(
            (
                config.limits.active_runs,
                config.limits.active_runs_per_user
            ),
            (Limit(0), Limit(7))
        );
        assert_eq!(
            (
                config.secret_key.unwrap().expose_secret(),
                &config.fetch.allow[..]
            ),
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
            let error = parse_text(file, &[]).unwrap_err();
            assert!(
                error.ends_with(&format!("the nearest known one is {nearest}")),
                "{error}"
            );
        }
    }

    #[test]
    fn a_wrong_value_names_its_setting() {
        for (file, start) in [
            (
                "[worker]\nbuilds = 0",
                "the setting `worker.builds` must be at least 1",
            ),
            (
                "[limits]\nactive_runs = -1",
                "the setting `limits.active_runs` is not valid",
            ),
            (
                "database_url = 'postgres://db/x'",
                "the setting `secret_key` is required",
            ),
            ("secret_key = 'abc'", "the setting `secret_key` must be 64"),
            (
                "previous_secret_keys = 'hunter2'",
                "the setting `previous_secret_keys` must be a list",
            ),
            (
                "trusted_proxies = ['nginx']",
                "the setting `trusted_proxies[0]` is not valid: `nginx` is neither",
            ),
            (
                "cors_origins = ['https://*.example.com']",
                "the setting `cors_origins` must each be",
            ),
            (
                "[github]\nclient_id = 'x'",
                "the setting `github.client_secret` and",
            ),
            (
                "[packages]\ntoken = 'hunter2'",
                "the setting `packages.token` needs `packages.registry`",
            ),
            (
                "[packages]\nregistry = 'https://a.example'\ntoken = 'Bearer hunter2'",
                "the setting `packages.token` must be the token alone",
            ),
            (
                "[packages.scopes.'@acme']\nregistry = 'https://a.example'",
                "the setting `packages.scopes.@acme` must name a scope without",
            ),
            (
                "[packages.scopes.acme]\nregistry = 'https://a:hunter2@a.example'\ntoken = 'x'",
                "the setting `packages.scopes.acme.token` cannot be used together",
            ),
            (
                "[preview]\ndomain = 'https://a.example'",
                "the setting `preview.domain` must be a host name",
            ),
            (
                "[models.a]\napi = 'gemini'\nname = 'x'\nprice = { input = -1, output = 1 }",
                "the setting `models.a.price`",
            ),
            (
                "\nsecret_key = hunter2",
                "line 2 of the settings file is not valid TOML",
            ),
        ] {
            let error = parse_text(file, &[]).unwrap_err();
            assert!(
                error.starts_with(start) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }

    #[test]
    fn a_file_saved_on_windows_gives_the_same_settings() {
        assert_eq!(
            parse_text("\u{feff}# café\r\n\r\n[worker]\r\nbuilds = 9\r\n", &[])
                .unwrap()
                .worker
                .builds,
            9
        );
    }

    #[test]
    fn the_products_host_is_never_an_app() {
        let config = parse_text(
            "public_url = 'https://build.example.com'\n[preview]\ndomain = 'Example.com'",
            &[],
        )
        .unwrap();
        assert_eq!(config.app_name("shop.example.com"), Some("shop"));

        for host in [
            "build.example.com",
            "example.com",
            "badexample.com",
            "127.0.0.1",
        ] {
            assert_eq!(config.app_name(host), None, "{host}");
        }
    }
}
