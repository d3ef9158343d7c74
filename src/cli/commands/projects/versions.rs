//! The subcommands of `appkiln projects` that work on a project's versions.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::watch::{build_and_watch, watch_first_build};
use super::{diff, export};
use crate::cli::args::{Format, ListArgs};
use crate::cli::output::describe;
use crate::cli::output::list::{Row, print_list};
use crate::client::Client;
use crate::protocol::projects::{NewFork, Project, Version};
use crate::protocol::text::shorten;

#[derive(Subcommand)]
pub enum VersionCommand {
    /// List a project's versions, each with a preview of its own
    Versions {
        id: String,
        #[command(flatten)]
        list: ListArgs,
    },
    /// Show what a version changed, and what its checks found
    Diff(diff::DiffArgs),
    /// Make a new version with an earlier one's files, and print the preview's URL
    Restore { id: String, version: u32 },
    /// Copy a project to one of your own, and print the new id
    Fork(ForkArgs),
    /// Save a project as a zip, and print the file's name
    Export(export::ExportArgs),
}

#[derive(Args)]
pub struct ForkArgs {
    id: String,
    /// The latest if left out
    #[arg(long, value_name = "N")]
    version: Option<i64>,
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl VersionCommand {
    /// Returns whether the command starts a run, and so needs a worker.
    pub fn starts_run(&self) -> bool {
        match self {
            Self::Restore { .. } | Self::Fork(_) => true,
            Self::Export(args) => args.needs_build(),
            Self::Versions { .. } | Self::Diff(_) => false,
        }
    }
}

/// Runs one of these subcommands.
pub async fn run(client: &Client, command: VersionCommand) -> Result<ExitCode> {
    match command {
        VersionCommand::Fork(args) => return fork(client, args).await,
        VersionCommand::Restore { id, version } => {
            let route = ["projects", &id, "versions", &version.to_string(), "restore"];
            return build_and_watch(client, &route, json!({})).await;
        }

        VersionCommand::Versions { id, list } => {
            print_list::<Version, _>(client, &["projects", &id, "versions"], list).await?;
        }
        VersionCommand::Diff(args) => diff::run(client, args).await?,
        VersionCommand::Export(args) => export::run(client, args).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn fork(client: &Client, args: ForkArgs) -> Result<ExitCode> {
    let project: Project = client.get(&["projects", &args.id]).await?;
    let version = args.version.or(project.version);
    let number = version
        .context("the project has no version yet")?
        .to_string();

    let route = ["projects", &args.id, "versions", &number, "fork"];
    let started = client.post(&route, &NewFork { name: args.name }).await?;
    watch_first_build(client, started, args.format).await
}

impl Row<4> for Version {
    const PLURAL: &str = "versions";
    const HEADER: [&str; 4] = ["VERSION", "MADE", "MESSAGE", "PREVIEW"];

    fn cursor(&self) -> String {
        self.number.to_string()
    }

    fn cells(&self) -> [String; 4] {
        [
            self.number.to_string(),
            describe::age(self.created_at),
            shorten(&self.message, 50),
            self.preview_url.as_deref().unwrap_or("-").to_owned(),
        ]
    }
}
