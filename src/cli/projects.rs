//! `appkiln projects`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::args::{Locking, Places, ProjectsCommand, Varying};
use super::connect::{Connection, Need};
use super::sites::SiteCommand;
use super::{exit_code, import, lists, print, share, watch};
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::log::Status;
use crate::protocol::projects::{FileEntry, Project, ProjectChange, ProjectPath};
use crate::protocol::runs::Run;
use crate::protocol::sites::PreviewLink;

pub async fn run(places: &Places, command: ProjectsCommand) -> Result<ExitCode> {
    let builds = matches!(
        command,
        ProjectsCommand::ShowDraft { .. }
            | ProjectsCommand::Rebuild { .. }
            | ProjectsCommand::Import(_)
            | ProjectsCommand::Site(SiteCommand::Publish { .. })
    ) || matches!(&command, ProjectsCommand::Version(command) if command.builds());
    Connection::with(
        places,
        if builds { Need::Runs } else { Need::Api },
        async |Connection { client, .. }| {
            match command {
                ProjectsCommand::List(listing) => lists::projects(client, listing).await?,
                ProjectsCommand::Open { id } => print_preview_link(client, &id).await?,
                ProjectsCommand::Lock(locking) => lock(client, locking, true).await?,
                ProjectsCommand::Unlock(locking) => lock(client, locking, false).await?,
                ProjectsCommand::Share(sharing) => share::run(client, "projects", sharing).await?,
                ProjectsCommand::Version(command) => return command.run(client).await,
                ProjectsCommand::Import(args) => return import::run(client, args).await,
                ProjectsCommand::Site(command) => return command.run(client).await,
                ProjectsCommand::Variables(varying) => vary(client, varying).await?,
                ProjectsCommand::Delete { id } => {
                    let name = client.get::<Project>(&["projects", &id]).await?.name;
                    client.delete(&["projects", &id]).await?;
                    print::note(&format!("“{name}” is deleted."));
                }
                ProjectsCommand::Builder { id, builder } => {
                    let change = ProjectChange {
                        builder: Some(builder),
                        ..ProjectChange::default()
                    };

                    let builder = client
                        .patch::<Project>(&["projects", &id], &change)
                        .await?
                        .builder;
                    print::note(&format!(
                        "Its next runs are built by {}.",
                        builder.as_deref().unwrap_or("the built-in agent")
                    ));
                }
                ProjectsCommand::DropDraft { id } => {
                    let had = client.get::<Project>(&["projects", &id]).await?.has_draft;
                    client.delete(&["projects", &id, "draft"]).await?;
                    print::note(if had {
                        "The draft is dropped."
                    } else {
                        "The project had no draft."
                    });
                }
                ProjectsCommand::ShowDraft { id } => {
                    return build(client, &["projects", &id, "draft", "show"], json!({})).await;
                }
                ProjectsCommand::Rebuild { id, anyway } => {
                    return build(
                        client,
                        &["projects", &id, "builds"],
                        json!({"anyway": anyway}),
                    )
                    .await;
                }
            }
            Ok(ExitCode::SUCCESS)
        },
    )
    .await
}

/// Prints a link that opens the preview in a browser which has not signed in.
pub async fn print_preview_link(client: &Client, project: &str) -> Result<()> {
    let link: PreviewLink = client
        .post(&["projects", project, "preview-link"], &json!({}))
        .await?;
    if link.expires_at.is_some() {
        let minutes = limits::PREVIEW_LINK_LIFE.as_secs() / 60;
        print::note(&format!(
            "The preview is private. This link lets one browser in, within {minutes} minutes; \
             `appkiln projects open {project}` makes another."
        ));
    }

    Ok(print::data(&link.url)?)
}

pub async fn build(client: &Client, route: &[&str], body: Value) -> Result<ExitCode> {
    let watched = watch::progress(client, &client.post::<Run>(route, &body).await?.id).await?;
    watched
        .build
        .and_then(|build| build.preview_url)
        .iter()
        .try_for_each(|url| print::data(url))?;
    Ok(exit_code(watched.run.status == Status::Succeeded))
}

/// A path that names nothing is a slip, which would leave the file that was meant unguarded.
async fn lock(
    client: &Client,
    Locking { id, paths, format }: Locking,
    locking: bool,
) -> Result<()> {
    let mut locked = client.get::<Project>(&["projects", &id]).await?.locked;
    let files: Page<FileEntry> = client.get(&["projects", &id, "files"]).await?;

    for path in &paths {
        let path = ProjectPath::new(path.trim_end_matches('/'))?;
        if locking {
            ensure!(
                files.items.iter().any(|file| file.path.is_within(&path)),
                "the project has no file or folder {path}"
            );
            locked.push(path);
        } else {
            ensure!(
                locked.contains(&path),
                "{path} is not in the list of locks; `appkiln projects lock {id}` prints it"
            );
            locked.retain(|other| *other != path);
        }
    }

    if !paths.is_empty() {
        let paths = Some(locked.iter().map(ToString::to_string).collect());
        let change = ProjectChange {
            locked: paths,
            ..ProjectChange::default()
        };

        locked = client
            .patch::<Project>(&["projects", &id], &change)
            .await?
            .locked;
    }

    Ok(if format.json {
        print::json(&locked)
    } else {
        locked
            .iter()
            .try_for_each(|path| print::data(path.as_str()))
    }?)
}

async fn vary(
    client: &Client,
    Varying {
        id,
        set,
        unset,
        format,
    }: Varying,
) -> Result<()> {
    let mut variables = client.get::<Project>(&["projects", &id]).await?.variables;
    if !set.is_empty() || !unset.is_empty() {
        for name in unset {
            ensure!(
                variables.remove(&name).is_some(),
                "the project has no variable {name}"
            );
        }

        variables.extend(set);
        let change = ProjectChange {
            variables: Some(variables),
            ..ProjectChange::default()
        };

        variables = client
            .patch::<Project>(&["projects", &id], &change)
            .await?
            .variables;
        print::note(&format!(
            "They apply from the next build: `appkiln projects rebuild {id}`, or publish again."
        ));
    }

    let line = |(name, value)| print::data(&format!("{name}={value}"));
    Ok(if format.json {
        print::json(&variables)
    } else {
        variables.iter().try_for_each(line)
    }?)
}
