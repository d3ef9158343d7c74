//! `appkiln projects` and `appkiln git`: manage projects and their history.

mod diff;
mod export;
pub mod git;
mod import;
mod locks;
mod variables;
mod versions;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use self::locks::LockArgs;
use self::versions::VersionCommand;
use self::watch::build_and_watch;
use super::people::app_people;
use super::sites::{self, SiteCommand};
use super::team::share;
use crate::cli::args::OwnedListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_owned};
use crate::cli::output::{self, print_preview_link};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::projects::{Project, ProjectChange};
use crate::protocol::sites::ViewAs;
use crate::protocol::text::shorten;

#[derive(Subcommand)]
pub enum ProjectsCommand {
    /// List your projects
    List(OwnedListArgs),
    /// Print a link that lets one browser into a project's preview, within 15 minutes
    Open {
        id: String,
        /// Show it as a made-up person: stranger, member or role:NAME
        #[arg(long = "as", value_name = "WHO")]
        view_as: Option<ViewAs>,
    },
    /// Keep the agent from changing files or folders, and print all that are locked
    Lock(LockArgs),
    /// Let the agent change locked files or folders again
    Unlock(LockArgs),
    /// Share a project with members and groups, or create and revoke read-only links
    Share(share::ProjectShareArgs),
    /// List the members, groups and guests that an app is for, or change them and their roles
    People(app_people::PeopleArgs),
    #[command(flatten)]
    Version(VersionCommand),
    /// Create a project from an archive, a folder or a git repository, and print its id
    Import(import::ImportArgs),
    #[command(flatten)]
    Site(SiteCommand),
    /// Set a project's build-time variables, and print them all
    Variables(variables::VariablesArgs),
    /// Permanently delete a project with its runs, versions, previews, site and data
    Delete { id: String },
    /// Choose the outside agent that builds a project, or built-in
    Builder { id: String, builder: String },
    /// Throw away the changes that a failed or stopped run left
    DropDraft { id: String },
    /// Preview those changes although they fail their checks, and print the URL
    ShowDraft { id: String },
    /// Check and build the latest version again, and print the URL
    Rebuild {
        id: String,
        /// Preview it even if it fails its checks
        #[arg(long)]
        anyway: bool,
    },
}

impl ProjectsCommand {
    /// Returns whether the command starts a run, and so needs a worker.
    fn starts_run(&self) -> bool {
        match self {
            Self::Version(command) => command.starts_run(),
            Self::Site(command) => matches!(command, SiteCommand::Publish(_)),
            Self::Import(_) | Self::ShowDraft { .. } | Self::Rebuild { .. } => true,
            _ => false,
        }
    }
}

/// Runs a `projects` subcommand.
pub async fn run(paths: &Paths, command: ProjectsCommand) -> Result<ExitCode> {
    let need = if command.starts_run() {
        Need::Runs
    } else {
        Need::Api
    };
    with_client(paths, need, async |client| dispatch(client, command).await).await
}

async fn dispatch(client: &Client, command: ProjectsCommand) -> Result<ExitCode> {
    match command {
        ProjectsCommand::Version(command) => return versions::run(client, command).await,
        ProjectsCommand::Import(args) => return import::run(client, args).await,
        ProjectsCommand::Site(command) => return sites::run(client, command).await,
        ProjectsCommand::ShowDraft { id } => {
            let route = ["projects", &id, "draft", "show"];
            return build_and_watch(client, &route, json!({})).await;
        }
        ProjectsCommand::Rebuild { id, anyway } => {
            let route = ["projects", &id, "builds"];
            return build_and_watch(client, &route, json!({"anyway": anyway})).await;
        }

        ProjectsCommand::List(args) => print_owned::<Project, _>(client, args).await?,
        ProjectsCommand::Open { id, view_as } => print_preview_link(client, &id, view_as).await?,
        ProjectsCommand::Lock(args) => locks::lock(client, args).await?,
        ProjectsCommand::Unlock(args) => locks::unlock(client, args).await?,
        ProjectsCommand::Share(args) => share::share_project(client, args).await?,
        ProjectsCommand::People(args) => app_people::run(client, args).await?,
        ProjectsCommand::Variables(args) => variables::run(client, args).await?,
        ProjectsCommand::Delete { id } => delete(client, &id).await?,
        ProjectsCommand::Builder { id, builder } => set_builder(client, &id, builder).await?,
        ProjectsCommand::DropDraft { id } => drop_draft(client, &id).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn delete(client: &Client, id: &str) -> Result<()> {
    let project: Project = client.get(&["projects", id]).await?;
    client.delete(&["projects", id]).await?;

    output::note(&format!("“{}” is deleted.", project.name));
    Ok(())
}

async fn set_builder(client: &Client, id: &str, builder: String) -> Result<()> {
    let change = ProjectChange {
        builder: Some(builder),
        ..ProjectChange::default()
    };
    let project: Project = client.patch(&["projects", id], &change).await?;

    let builder = project.builder.as_deref().unwrap_or("the built-in agent");
    output::note(&format!("Its next runs are built by {builder}."));
    Ok(())
}

async fn drop_draft(client: &Client, id: &str) -> Result<()> {
    let project: Project = client.get(&["projects", id]).await?;
    client.delete(&["projects", id, "draft"]).await?;

    if project.has_draft {
        output::note("The draft is dropped.");
    } else {
        output::note("The project had no draft.");
    }
    Ok(())
}

impl Row<4> for Project {
    const PLURAL: &str = "projects";
    const HEADER: [&str; 4] = ["PROJECT", "NAME", "VERSION", "PREVIEW"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 4] {
        let version = match self.version {
            Some(version) => version.to_string(),
            None => "-".to_owned(),
        };
        let preview = self.preview_url.as_deref().unwrap_or("-");

        [
            self.id.to_string(),
            shorten(&self.name, 40),
            version,
            preview.to_owned(),
        ]
    }
}
