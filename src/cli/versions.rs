//! The commands for a project's history.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::args::{Format, Listing, by_name};
use super::{diff, exit_code, lists, print, projects, watch};
use crate::client::Client;
use crate::protocol::log::Status;
use crate::protocol::projects::{NewFork, Project, Started, Version};
use crate::protocol::runs::Run;
use crate::protocol::sites::ExportFormat;
use crate::protocol::text::{shorten, slug};

#[derive(Subcommand)]
pub enum VersionCommand {
    /// List its versions, each with a preview of its own
    Versions {
        id: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show what a version changed, and what its checks found
    Diff {
        id: String,
        version: u32,
        #[command(flatten)]
        format: Format,
    },
    /// Make a new version with an earlier one's files, and print the preview's URL
    Restore { id: String, version: u32 },
    /// Make a project of your own from it, and print the new id
    Fork {
        id: String,
        /// The latest if left out
        #[arg(long, value_name = "N")]
        version: Option<i64>,
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Save it as a zip, and print the file's name
    Export {
        id: String,
        /// The latest if left out
        #[arg(long, value_name = "N")]
        version: Option<i64>,
        /// A file that does not exist yet, or - for stdout; named after the project if left out
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// source, git (with a commit for each version) or site (built)
        #[arg(long, default_value = "source", value_parser = by_name::<ExportFormat>)]
        format: ExportFormat,
    },
}

impl VersionCommand {
    pub fn builds(&self) -> bool {
        matches!(
            self,
            Self::Restore { .. }
                | Self::Fork { .. }
                | Self::Export {
                    format: ExportFormat::Site,
                    ..
                }
        )
    }

    pub async fn run(self, client: &Client) -> Result<ExitCode> {
        match self {
            Self::Versions { id, listing } => list(client, &id, listing).await?,
            Self::Diff {
                id,
                version,
                format,
            } => diff::show(client, &id, version.into(), format.json).await?,
            Self::Restore { id, version } => {
                return projects::build(
                    client,
                    &["projects", &id, "versions", &version.to_string(), "restore"],
                    json!({}),
                )
                .await;
            }
            Self::Fork {
                id,
                version,
                name,
                format,
            } => {
                return fork(client, &id, version, NewFork { name }, format).await;
            }
            Self::Export {
                id,
                version,
                out,
                format,
            } => export(client, &id, version, out, format).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn list(client: &Client, id: &str, listing: Listing) -> Result<()> {
    let head = ["VERSION", "MADE", "MESSAGE", "PREVIEW"];
    let cursor = |version: &Version| version.number.to_string();
    let row = |Version {
                   number,
                   created_at,
                   message,
                   preview_url,
                   ..
               }: Version| {
        [
            number.to_string(),
            print::age(created_at),
            shorten(&message, 50),
            preview_url.unwrap_or("-".to_owned()),
        ]
    };

    lists::list_at(
        client,
        &["projects", id, "versions"],
        "versions",
        listing,
        cursor,
        head,
        row,
    )
    .await
}

async fn fork(
    client: &Client,
    id: &str,
    version: Option<i64>,
    new: NewFork,
    format: Format,
) -> Result<ExitCode> {
    let head = client.get::<Project>(&["projects", id]).await?.version;
    let number = version
        .or(head)
        .context("the project has no version yet")?
        .to_string();
    first_build(
        client,
        client
            .post(&["projects", id, "versions", &number, "fork"], &new)
            .await?,
        format,
    )
    .await
}

/// Follows a new project's first run, and prints the project.
pub async fn first_build(
    client: &Client,
    Started { project, run }: Started,
    format: Format,
) -> Result<ExitCode> {
    let watched = watch::progress(client, &run.id).await?;
    watched
        .build
        .and_then(|build| build.preview_url)
        .iter()
        .for_each(|url| print::note(&format!("Preview: {url}")));

    match format.json {
        true => print::json(
            &client
                .get::<Project>(&["projects", project.id.as_str()])
                .await?,
        )?,
        false => print::data(project.id.as_str())?,
    }

    Ok(exit_code(watched.run.status == Status::Succeeded))
}

async fn export(
    client: &Client,
    id: &str,
    version: Option<i64>,
    out: Option<PathBuf>,
    format: ExportFormat,
) -> Result<()> {
    let project: Project = client.get(&["projects", id]).await?;
    let version = version.or(project.version);

    if format == ExportFormat::Site {
        let number = version
            .context("the project has no version yet")?
            .to_string();
        let run: Run = client
            .post(&["projects", id, "versions", &number, "package"], &())
            .await?;
        ensure!(
            watch::progress(client, &run.id).await?.run.status == Status::Succeeded,
            "nothing was saved"
        );
    }

    let zip = client
        .download(
            &["projects", id, "export"],
            &(("version", version), ("format", format)),
        )
        .await?;

    let path = out.unwrap_or_else(|| format.file_name(&slug(&project.name)).into());
    if path.as_os_str() == "-" {
        return Ok(io::stdout().write_all(&zip)?);
    }

    let written = File::create_new(&path).and_then(|mut file| file.write_all(&zip));
    written.map_err(|error| {
        anyhow::anyhow!(
            "cannot write {}: {error}. Name another file with --out",
            path.display()
        )
    })?;

    Ok(print::data(&path.to_string_lossy())?)
}
