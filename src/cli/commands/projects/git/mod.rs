//! `appkiln git`: connects projects to git repositories, and pushes and pulls.

mod pull;
mod push;

use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Subcommand;
use url::Url;

use crate::cli::args::{Format, parse_http_url};
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::{self, describe, prompt};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::projects::{
    Connected, GitCredential, GitCredentials, NewGitCredential, NewRemote, NewRepository,
};

#[derive(Subcommand)]
pub enum GitCommand {
    /// Ask for a git server's access token (or read it from stdin), and save it
    Login {
        /// GitHub if left out
        #[arg(value_parser = parse_http_url)]
        url: Option<Url>,
        /// For a server that wants a username as well as the token
        #[arg(long, value_name = "NAME")]
        username: Option<String>,
    },
    /// Forget a git server's access token
    Logout {
        /// GitHub if left out
        #[arg(value_parser = parse_http_url)]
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
    /// Disconnect a project from its repository, which is left as it is
    Disconnect { id: String },
    /// Push a version as one commit, and print the commit's id
    Push(push::PushArgs),
    /// Merge the branch's new commits, as a new version
    Pull(pull::PullArgs),
}

/// Runs a `git` subcommand.
pub async fn run(paths: &Paths, command: GitCommand) -> Result<ExitCode> {
    let need = match command {
        GitCommand::Pull(_) => Need::Runs,
        _ => Need::Api,
    };
    with_client(paths, need, async |client| dispatch(client, command).await).await
}

async fn dispatch(client: &Client, command: GitCommand) -> Result<ExitCode> {
    match command {
        GitCommand::Pull(args) => return pull::run(client, args).await,

        GitCommand::Push(args) => push::run(client, args).await?,
        GitCommand::Login { url, username } => login(client, url, username).await?,
        GitCommand::Logout { url } => logout(client, url).await?,
        GitCommand::Connect {
            id,
            repository,
            branch,
            format,
        } => {
            let request = NewRemote {
                url: repository,
                branch,
            };
            let connected = client.put(&["projects", &id, "remote"], &request).await?;
            print_remote(&connected, format)?;
        }
        GitCommand::Create {
            id,
            name,
            public,
            format,
        } => {
            let route = ["projects", &id, "remote", "github"];
            let connected = client.post(&route, &NewRepository { name, public }).await?;
            print_remote(&connected, format)?;
        }
        GitCommand::Status { id, format } => {
            let connected = client.get(&["projects", &id, "remote"]).await?;
            print_remote(&connected, format)?;
        }
        GitCommand::Disconnect { id } => {
            client.delete(&["projects", &id, "remote"]).await?;
            output::note("The repository is disconnected.");
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn login(client: &Client, url: Option<Url>, username: Option<String>) -> Result<()> {
    let request = NewGitCredential {
        url: url.map(String::from),
        username,
        token: prompt::ask_secret("Token: ")?.unwrap_or_default(),
    };
    let saved: GitCredential = client.post(&["git", "credentials"], &request).await?;

    output::note(&format!(
        "The token is saved, and is sent only to {}.",
        saved.origin
    ));
    Ok(())
}

async fn logout(client: &Client, url: Option<Url>) -> Result<()> {
    let saved: GitCredentials = client.get(&["git", "credentials"]).await?;
    let origin = match url {
        Some(url) => url.origin().ascii_serialization(),
        None => saved.github_url,
    };

    let Some(credential) = saved.items.iter().find(|item| item.origin == origin) else {
        bail!("you have no token for {origin}");
    };
    client
        .delete(&["git", "credentials", credential.id.as_str()])
        .await?;

    output::note(&format!(
        "The token is forgotten here. It works until you revoke it at {origin}."
    ));
    Ok(())
}

fn print_remote(connected: &Connected, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(connected);
    }
    let Some(remote) = &connected.remote else {
        return output::line("No repository is connected.");
    };

    let last_sync = match (&remote.commit, remote.synced_at) {
        (Some(commit), Some(time)) => format!("{commit:.7}, {}", describe::age(time)),
        _ => "never".to_owned(),
    };
    output::line(&format!(
        "Repository  {}\nBranch      {}\nLast sync   {last_sync}",
        remote.url, remote.branch
    ))
}
