//! `appkiln doctor`: tries each thing that a server needs, and says how to mend what fails.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use secrecy::ExposeSecret;
use serde::Serialize;

use super::{data_folder, log, node};
use crate::cli::args::{Format, Places};
use crate::cli::{exit_code, print};
use crate::config::{Config, Folders};
use crate::store::Store;
use crate::toolchain::{self, Registry};
use crate::{fetch, git, limits, sandbox};

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// Whether a server needs it.
    required: bool,
    detail: String,
}

pub async fn run(places: &Places, format: Format) -> Result<ExitCode> {
    let mut checks = Vec::new();
    let mut check = |name, required, result: Result<String>| {
        checks.push(Check {
            name,
            ok: result.is_ok(),
            required,
            detail: result.unwrap_or_else(|error| error.to_string()),
        });
    };

    match places.load() {
        Err(error) => check("settings", true, Err(error)),
        Ok((config, folders)) => {
            let file = places
                .config
                .clone()
                .or_else(Folders::default_settings_file);
            check(
                "settings",
                true,
                Ok(file.map_or("the defaults".to_owned(), |file| file.display().to_string())),
            );
            check("data folder", true, writable(&folders.data));
            check(
                "app address",
                false,
                config
                    .address_advice()
                    .map_or(Ok(config.app_url("NAME")), |advice| Err(anyhow!(advice))),
            );

            services(&config, &folders)
                .await
                .into_iter()
                .for_each(|(name, required, result)| check(name, required, result));
            if !config.model_references().is_empty() {
                check("models", true, named_models(&config, &folders).await);
            }

            check("git", false, git::version().await.map_err(Into::into));
            check(
                "bubblewrap",
                true,
                program(&["bwrap"], "sudo apt-get install bubblewrap"),
            );
            check(
                "node",
                true,
                sandbox::find_node(&folders.cache)
                    .await
                    .map(|node| node.display().to_string())
                    .map_err(Into::into),
            );

            let tried = sandbox::try_one(&config.sandbox, &folders.cache).await;
            check(
                "sandbox",
                true,
                tried
                    .map(|()| "starts unprivileged and cut off".to_owned())
                    .map_err(Into::into),
            );

            check("packages", true, registry(&config, &folders).await);
            let browser = toolchain::find_browser(&folders.cache).ok_or_else(|| {
                anyhow!(
                    "not found, so apps get no browser check and no thumbnail. Run `make setup`"
                )
            });

            check(
                "chromium",
                false,
                browser.map(|path| path.display().to_string()),
            );
            let debian = std::fs::read_dir("/usr/lib/postgresql")
                .into_iter()
                .flatten()
                .flatten()
                .map(|version| version.path().join("bin/initdb"));
            let initdb: Vec<_> = debian
                .map(|path| path.display().to_string())
                .chain(["initdb".to_owned()])
                .collect();
            check(
                "postgresql",
                false,
                program(&initdb, "sudo apt-get install postgresql"),
            );
        }
    }

    let healthy = checks.iter().all(|check| check.ok || !check.required);
    if format.json {
        print::json(&serde_json::json!({"ok": healthy, "checks": checks}))?;
    } else {
        for Check {
            name,
            ok,
            required,
            detail,
        } in checks
        {
            let (mark, aside) = if ok {
                ("✓", "")
            } else if required {
                ("✗", "")
            } else {
                ("!", " (a server runs without it)")
            };
            print::data(&format!("{mark} {name:12} {detail}{aside}"))?;
        }
    }

    Ok(exit_code(healthy))
}

/// Of what the settings name outside this machine. It migrates nothing.
async fn services(config: &Config, folders: &Folders) -> Vec<(&'static str, bool, Result<String>)> {
    let mut tried = Vec::new();
    if let Some(url) = &config.database_url {
        let reached = Store::reach(url.expose_secret()).await;
        tried.push((
            "database",
            true,
            reached
                .map(|()| "PostgreSQL answers".to_owned())
                .map_err(Into::into),
        ));
    }

    if config
        .storage_url
        .as_ref()
        .is_some_and(|url| url.scheme() == "s3")
    {
        let listed = async {
            let blobs = node::open_blobs(config, folders)?;
            tokio::time::timeout(limits::FETCH_TIME, blobs.check())
                .await
                .context("the bucket does not answer")??;
            Ok("the bucket answers".to_owned())
        };
        tried.push(("storage", true, listed.await));
    }

    if let Some(redis) = log::open_redis(config).transpose() {
        tried.push((
            "redis",
            false,
            async { Ok(redis?.connect().await.map(|_| "it answers".to_owned())?) }.await,
        ));
    }

    tried
}

/// Checks the settings that name a model against the file's models and the stored ones. It migrates nothing.
async fn named_models(config: &Config, folders: &Folders) -> Result<String> {
    if config.check_model_names(&[]).is_err() {
        let stored = match &config.database_url {
            Some(url) => Store::peek_model_ids(url.expose_secret()).await?,
            None => {
                Store::peek_model_ids_in_file(&folders.data.join(data_folder::DATABASE)).await?
            }
        };
        config.check_model_names(&stored)?;
    }
    Ok("each one that the settings name exists".to_owned())
}

fn program(names: &[impl AsRef<str>], fix: &str) -> Result<String> {
    let found = names
        .iter()
        .find_map(|name| which::which(name.as_ref()).ok());
    found
        .map(|path| path.display().to_string())
        .ok_or_else(|| anyhow!("not found. Run `{fix}`"))
}

/// Asks of the nearest folder that exists, so that nothing is made.
fn writable(folder: &Path) -> Result<String> {
    let nearest = folder
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(folder);
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Ok(folder.display().to_string()),
        Err(error) => Err(anyhow!(
            "{} cannot be written ({error}). Pass another --data-dir",
            nearest.display()
        )),
    }
}

async fn registry(config: &Config, folders: &Folders) -> Result<String> {
    Registry::find(&config.packages, &folders.cache, fetch::client().build()?)
        .await?
        .resolve("react", "latest")
        .await?;
    Ok("the npm registry answers".to_owned())
}
