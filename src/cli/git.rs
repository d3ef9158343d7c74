//! `appkiln git`.

mod pull;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde::de::DeserializeOwned;
use url::Url;

use super::args::{Format, Places};
use super::connect::{Connection, Need};
use super::login::server_url;
use super::print;
use crate::client::{Client, ClientError};
use crate::protocol::projects::{
    Connected, GitCredential, GitCredentials, NewGitCredential, NewPush, NewRemote, NewRepository,
    Pushed, UndoEffect, Undone,
};

#[derive(Subcommand)]
pub enum GitCommand {
    /// Ask for a git server's access token (or read it from stdin), and save it
    Login {
        /// GitHub if left out
        #[arg(value_parser = server_url)]
        url: Option<Url>,
        /// For a server that wants one beside the token
        #[arg(long, value_name = "NAME")]
        username: Option<String>,
    },
    /// Forget that token
    Logout {
        /// GitHub if left out
        #[arg(value_parser = server_url)]
        url: Option<Url>,
    },
    /// Connect a project to a repository that exists, or choose another branch
    Connect {
        id: String,
        /// Its https address, or owner/name on GitHub
        repository: String,
        /// Its default branch if left out
        #[arg(long)]
        branch: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Create a private repository on GitHub, and connect the project to it
    Create {
        id: String,
        /// name, or organisation/name
        name: String,
        /// Let anyone read it
        #[arg(long)]
        public: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show the repository that a project is connected to
    Status {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Disconnect it. The repository is left as it is
    Disconnect { id: String },
    /// Push a version as one commit, and print the commit's id
    Push {
        id: String,
        /// The latest if left out
        #[arg(long, value_name = "N")]
        version: Option<i64>,
        /// The version's if left out
        #[arg(long, short)]
        message: Option<String>,
        /// Push even if that undoes changes that were pulled from the branch
        #[arg(long)]
        confirm_undo: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Merge the branch's new commits, as a new version
    Pull {
        id: String,
        #[command(flatten)]
        settling: pull::Settling,
        #[command(flatten)]
        format: Format,
    },
}

pub async fn run(places: &Places, command: GitCommand) -> Result<ExitCode> {
    let need = if matches!(command, GitCommand::Pull { .. }) {
        Need::Runs
    } else {
        Need::Api
    };
    Connection::with(places, need, async |Connection { client, .. }| {
        match command {
            GitCommand::Login { url, username } => {
                let token = print::ask_secret("Token: ")?.unwrap_or_default();
                let new = NewGitCredential {
                    url: url.map(String::from),
                    username,
                    token,
                };
                let saved: GitCredential = client.post(&["git", "credentials"], &new).await?;
                print::note(&format!(
                    "The token is saved, and is sent only to {}.",
                    saved.origin
                ));
            }
            GitCommand::Logout { url } => logout(client, url).await?,
            GitCommand::Connect {
                id,
                repository,
                branch,
                format,
            } => show(
                client
                    .put(
                        &["projects", &id, "remote"],
                        &NewRemote {
                            url: repository,
                            branch,
                        },
                    )
                    .await?,
                format,
            )?,
            GitCommand::Create {
                id,
                name,
                public,
                format,
            } => show(
                client
                    .post(
                        &["projects", &id, "remote", "github"],
                        &NewRepository { name, public },
                    )
                    .await?,
                format,
            )?,
            GitCommand::Status { id, format } => {
                show(client.get(&["projects", &id, "remote"]).await?, format)?
            }
            GitCommand::Disconnect { id } => {
                client.delete(&["projects", &id, "remote"]).await?;
                print::note("The repository is disconnected.");
            }
            GitCommand::Push {
                id,
                version,
                message,
                confirm_undo,
                format,
            } => {
                push(
                    client,
                    &id,
                    NewPush {
                        version,
                        message,
                        confirm_undo,
                        expected_commit: None,
                    },
                    format,
                )
                .await?
            }
            GitCommand::Pull {
                id,
                settling,
                format,
            } => return pull::run(client, &id, settling, format).await,
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

async fn logout(client: &Client, url: Option<Url>) -> Result<()> {
    let saved: GitCredentials = client.get(&["git", "credentials"]).await?;
    let origin = url.map_or(saved.github_url, |url| url.origin().ascii_serialization());
    let token = saved
        .items
        .iter()
        .find(|token| token.origin == origin)
        .with_context(|| format!("you have no token for {origin}"))?;
    client
        .delete(&["git", "credentials", token.id.as_str()])
        .await?;
    print::note(&format!(
        "The token is forgotten here. It works until you revoke it at {origin}."
    ));

    Ok(())
}

async fn push(client: &Client, id: &str, new: NewPush, format: Format) -> Result<()> {
    let pushed: Pushed = match client.post(&["projects", id, "push"], &new).await {
        Ok(pushed) => pushed,
        Err(error) => {
            if let Some(undone) = details(&error, "undoes_work") {
                show_undone(&undone, format)?;
            }
            return Err(error.into());
        }
    };

    for path in &pushed.left_out {
        print::note(&format!("Left out, as it may hold a secret: {path}"));
    }

    let outcome = if pushed.changed {
        "is pushed"
    } else {
        "was on the branch already"
    };
    print::note(&format!("Version {} {outcome}.", pushed.version));

    if format.json {
        print::json(&pushed)
    } else {
        print::data(&pushed.commit)
    }?;

    Ok(())
}

fn show_undone(undone: &Undone, format: Format) -> std::io::Result<()> {
    if format.json {
        return print::json(undone);
    }

    for file in &undone.files {
        let effect = match file.effect {
            UndoEffect::Deleted => "would be deleted",
            UndoEffect::Reverted => "would lose edits",
            UndoEffect::Restored => "would come back",
        };
        print::note(&format!("{} {effect}", file.path));
    }

    print::note("To push it anyway, add --confirm-undo.");
    Ok(())
}

/// The details of a refusal, if it has this code.
fn details<T: DeserializeOwned>(error: &ClientError, code: &str) -> Option<T> {
    match error {
        ClientError::Refused(_, refusal) if refusal.code == code => {
            T::deserialize(refusal.details.as_ref()?).ok()
        }
        _ => None,
    }
}

fn show(connected: Connected, format: Format) -> std::io::Result<()> {
    let Some(remote) = connected.remote.as_ref().filter(|_| !format.json) else {
        return if format.json {
            print::json(&connected)
        } else {
            print::data("No repository is connected.")
        };
    };

    let synced = remote
        .commit
        .as_ref()
        .zip(remote.synced_at)
        .map(|(commit, at)| format!("{commit:.7}, {}", print::age(at)));
    let synced = synced.unwrap_or("never".to_owned());
    print::data(&format!(
        "Repository  {}\nBranch      {}\nLast sync   {synced}",
        remote.url, remote.branch
    ))
}
