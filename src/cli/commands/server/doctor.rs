//! `appkiln doctor`: tries each thing that a server needs, and says how to fix what fails.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::json;

use crate::bus::Redis;
use crate::cli::args::Format;
use crate::cli::host::log::open_redis;
use crate::cli::host::{data_folder, node};
use crate::cli::output::{self, describe, exit_code};
use crate::cli::paths::Paths;
use crate::config::{Config, Folders};
use crate::protocol::ids::now_millis;
use crate::protocol::models::PriceList;
use crate::store::{Peek, Store};
use crate::toolchain::{self, Registry};
use crate::{fetch, git, limits, sandbox};

/// The result of one check.
#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// Whether a server cannot run without it.
    required: bool,
    /// What was found, or what is wrong.
    detail: String,
}

/// The checks that have been made so far.
#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn required(&mut self, name: &'static str, result: Result<String>) {
        self.add(name, true, result);
    }

    fn optional(&mut self, name: &'static str, result: Result<String>) {
        self.add(name, false, result);
    }

    fn add(&mut self, name: &'static str, required: bool, result: Result<String>) {
        self.0.push(Check {
            name,
            ok: result.is_ok(),
            required,
            detail: result.unwrap_or_else(|error| error.to_string()),
        });
    }
}

/// Runs every check, without migrating the database. It exits 0 if all required checks pass.
pub async fn run(paths: &Paths, format: Format) -> Result<ExitCode> {
    let mut checks = Checks::default();
    match paths.load_config() {
        Ok((config, folders)) => {
            checks.required("settings", Ok(describe_settings(paths)));
            checks.required("data folder", check_writable(&folders.data));
            checks.optional("app address", check_app_address(&config));
            check_services(&config, &folders, &mut checks).await;
            check_programs(&config, &folders, &mut checks).await;
        }
        Err(error) => checks.required("settings", Err(error)),
    }

    let Checks(checks) = checks;
    let healthy = checks.iter().all(|check| check.ok || !check.required);
    if format.json {
        output::json(&json!({"ok": healthy, "checks": checks}))?;
    } else {
        for check in &checks {
            print_check(check)?;
        }
    }

    Ok(exit_code(healthy))
}

fn print_check(check: &Check) -> io::Result<()> {
    let summary = format!("{:12} {}", check.name, check.detail);

    if check.ok {
        output::line(&format!("✓ {summary}"))
    } else if check.required {
        output::line(&format!("✗ {summary}"))
    } else {
        output::line(&format!("! {summary} (a server runs without it)"))
    }
}

/// Checks the services and the models that the settings name.
async fn check_services(config: &Config, folders: &Folders, checks: &mut Checks) {
    if let Some(url) = &config.database_url {
        checks.required("database", check_postgres(url).await);
    }

    if let Some(url) = &config.storage_url
        && url.scheme() == "s3"
    {
        checks.required("storage", check_bucket(config, folders).await);
    }

    match open_redis(config) {
        Ok(Some(redis)) => checks.optional("redis", check_redis(&redis).await),
        Ok(None) => {}
        Err(error) => checks.optional("redis", Err(error)),
    }

    if !config.model_references().is_empty() {
        checks.required("models", check_named_models(config, folders).await);
    }
    checks.optional("prices", check_prices(config, folders).await);
}

/// Checks the programs that builds need on this machine, and the package registry.
async fn check_programs(config: &Config, folders: &Folders, checks: &mut Checks) {
    checks.optional("git", git::version().await.map_err(Into::into));
    checks.required("bubblewrap", find_program(&["bwrap".into()], "bubblewrap"));
    checks.required("node", find_node(folders).await);
    checks.required("sandbox", check_sandbox(config, folders).await);
    checks.required("packages", check_registry(config, folders).await);
    checks.optional("chromium", find_chromium(folders));
    checks.optional("postgresql", find_initdb());
}

fn describe_settings(paths: &Paths) -> String {
    match paths.settings_file() {
        Some(file) => file.display().to_string(),
        None => "the defaults".to_owned(),
    }
}

/// Tries to write in the folder or, so as to create nothing, in its nearest existing ancestor.
fn check_writable(folder: &Path) -> Result<String> {
    let nearest = folder
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(folder);

    if let Err(error) = tempfile::tempfile_in(nearest) {
        bail!(
            "{} cannot be written ({error}). Pass another --data-dir",
            nearest.display()
        );
    }
    Ok(folder.display().to_string())
}

fn check_app_address(config: &Config) -> Result<String> {
    match config.address_advice() {
        Some(advice) => Err(anyhow!(advice)),
        None => Ok(config.app_url("NAME")),
    }
}

async fn check_postgres(url: &SecretString) -> Result<String> {
    Store::check_connection(url.expose_secret()).await?;
    Ok("PostgreSQL answers".to_owned())
}

async fn check_bucket(config: &Config, folders: &Folders) -> Result<String> {
    let blobs = node::open_blobs(config, folders)?;
    tokio::time::timeout(limits::FETCH_TIMEOUT, blobs.check())
        .await
        .context("the bucket does not answer")??;
    Ok("the bucket answers".to_owned())
}

async fn check_redis(redis: &Redis) -> Result<String> {
    redis.connect().await?;
    Ok("it answers".to_owned())
}

/// Checks that each model that a setting names is defined in the settings or in the database.
async fn check_named_models(config: &Config, folders: &Folders) -> Result<String> {
    if config.check_model_names(&[]).is_err() {
        let stored = peek(config, folders).model_ids().await?;
        config.check_model_names(&stored)?;
    }

    Ok("each one that the settings name exists".to_owned())
}

/// Says how old the price list is, and fails if it deserves an update.
async fn check_prices(config: &Config, folders: &Folders) -> Result<String> {
    let mut list = PriceList::built_in().clone();
    let stored = peek(config, folders).prices_as_of().await?;
    list.as_of = list.as_of.max(stored.unwrap_or_default());

    let now = now_millis();
    let date = describe::date(list.as_of);
    let age = match list.age_in_days(now) {
        1 => format!("as of {date}, 1 day ago"),
        days => format!("as of {date}, {days} days ago"),
    };
    if list.is_stale(now) {
        bail!("{age}. Run `appkiln model prices update`");
    }
    Ok(age)
}

fn peek(config: &Config, folders: &Folders) -> Peek {
    match &config.database_url {
        Some(url) => Peek::at(url.expose_secret()),
        None => Peek::in_file(&folders.data.join(data_folder::DATABASE)),
    }
}

async fn find_node(folders: &Folders) -> Result<String> {
    let path = sandbox::find_node(&folders.cache).await?;
    Ok(path.display().to_string())
}

async fn check_sandbox(config: &Config, folders: &Folders) -> Result<String> {
    sandbox::self_test(&config.sandbox, &folders.cache).await?;
    Ok("starts unprivileged and cut off".to_owned())
}

async fn check_registry(config: &Config, folders: &Folders) -> Result<String> {
    let http = fetch::client().build()?;
    let registry = Registry::find(&config.packages, &folders.cache, http).await?;

    registry.resolve("react", "latest").await?;
    registry.check_scopes().await?;
    Ok("the npm registry answers".to_owned())
}

fn find_chromium(folders: &Folders) -> Result<String> {
    let path = toolchain::find_browser(&folders.cache)
        .context("not found, so apps get no browser check and no thumbnail. Run `make setup`")?;
    Ok(path.display().to_string())
}

/// Finds PostgreSQL's `initdb`, which Debian installs outside `PATH`.
fn find_initdb() -> Result<String> {
    let mut candidates = Vec::new();
    if let Ok(versions) = std::fs::read_dir("/usr/lib/postgresql") {
        for version in versions.flatten() {
            candidates.push(version.path().join("bin/initdb"));
        }
    }
    candidates.push("initdb".into());

    find_program(&candidates, "postgresql")
}

/// Returns the path of the first candidate that is installed, or says to install `package`.
fn find_program(candidates: &[PathBuf], package: &str) -> Result<String> {
    for candidate in candidates {
        if let Ok(path) = which::which(candidate) {
            return Ok(path.display().to_string());
        }
    }
    bail!("not found. Run `sudo apt-get install {package}`")
}
