//! `appkiln doctor`: tries each thing that a server needs, and says how to fix what fails.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::json;

use crate::accounts::oidc::Provider;
use crate::bus::Redis;
use crate::cli::args::Format;
use crate::cli::host::log::open_redis;
use crate::cli::host::{data_folder, node};
use crate::cli::output::{self, describe, exit_code};
use crate::cli::paths::Paths;
use crate::config::{Config, Folders, Mail};
use crate::mail::MailSender;
use crate::protocol::ids::now_millis;
use crate::protocol::models::PriceList;
use crate::sandbox::SandboxError;
use crate::store::{Peek, Store};
use crate::token::Vault;
use crate::toolchain::Registry;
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
            check_people(&config, &mut checks).await;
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

/// Checks the identity provider and the SMTP server, if the settings name them.
async fn check_people(config: &Config, checks: &mut Checks) {
    if let Some(oidc) = &config.oidc {
        // With passwords off, no member can sign in without the provider.
        let is_required = !oidc.passwords;
        checks.add("sso", is_required, check_identity_provider(config).await);
    }

    if let Some(settings) = &config.mail {
        match MailSender::new(settings) {
            Ok(sender) => checks.optional("mail", check_smtp(&sender, settings).await),
            Err(error) => checks.required("mail", Err(error.into())),
        }
    }
}

/// Checks the programs that builds need on this machine, and the package registry.
async fn check_programs(config: &Config, folders: &Folders, checks: &mut Checks) {
    checks.optional("git", git::version().await.map_err(Into::into));
    check_sandbox(config, folders, checks).await;
    checks.required("packages", check_registry(config, folders).await);
}

/// Checks what the sandbox's engine needs, a sandbox on it, and its browser.
async fn check_sandbox(config: &Config, folders: &Folders, checks: &mut Checks) {
    let mut is_complete = true;
    for (name, found) in sandbox::check_requirements(&config.sandbox, &folders.cache).await {
        is_complete &= found.is_ok();
        checks.required(name, found.map_err(without_preamble));
    }
    if !is_complete {
        checks.required("sandbox", Err(anyhow!("cannot start until that is fixed")));
        return;
    }

    let engine = match sandbox::self_test(&config.sandbox, &folders.cache).await {
        Ok(engine) => engine,
        Err(error) => return checks.required("sandbox", Err(without_preamble(error))),
    };
    checks.required("sandbox", Ok("starts unprivileged and cut off".into()));

    let browser = match engine.browser() {
        Ok(browser) => Ok(browser.program.display().to_string()),
        Err(advice) => Err(anyhow!(
            "apps get no browser check and no thumbnail. {advice}"
        )),
    };
    checks.optional("chromium", browser);
}

/// Returns the cause alone, since the check's name already says what failed.
fn without_preamble(error: SandboxError) -> anyhow::Error {
    match error {
        SandboxError::Unavailable(cause) => anyhow!(cause),
        SandboxError::NotIsolated(cause) => anyhow!("is not isolated: {cause}"),
        other => other.into(),
    }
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

/// Starts a sign-in that nobody finishes, and says which redirect URL the provider must know.
async fn check_identity_provider(config: &Config) -> Result<String> {
    // Starting a sign-in seals nothing, and reading the real key could create its file.
    let vault = Vault::new(&SecretString::from("unused"), &[]);
    let http = fetch::client()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let provider = Provider::new(config, vault, http).context("the settings name no provider")?;

    let (page, _) = tokio::time::timeout(limits::FETCH_TIMEOUT, provider.start(false))
        .await
        .context("the identity provider does not answer")??;
    let (_, redirect_url) = page
        .query_pairs()
        .find(|(name, _)| name == "redirect_uri")
        .context("the sign-in has no redirect URL")?;

    Ok(format!(
        "the identity provider answers. Register this redirect URL there: {redirect_url}"
    ))
}

async fn check_smtp(sender: &MailSender, settings: &Mail) -> Result<String> {
    sender.check().await.map_err(|reason| anyhow!(reason))?;

    Ok(match settings.username {
        Some(_) => format!("{} accepts the password", settings.host),
        None => format!("{} answers", settings.host),
    })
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

async fn check_registry(config: &Config, folders: &Folders) -> Result<String> {
    let http = fetch::client().build()?;
    let registry = Registry::find(&config.packages, &config.sandbox, &folders.cache, http).await?;

    registry.resolve("react", "latest").await?;
    registry.check_scopes().await?;
    Ok("the npm registry answers".to_owned())
}
