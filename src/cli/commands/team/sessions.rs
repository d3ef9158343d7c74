//! `appkiln sessions`: lists and ends the sign-ins of browsers.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_matching};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::team::{ActiveSession, Email};
use crate::protocol::text::{single_line, wire_name};

#[derive(Subcommand)]
pub enum SessionsCommand {
    /// List the browsers in which you are signed in
    List {
        /// List another user's. For administrators
        #[arg(long, value_name = "EMAIL")]
        user: Option<Email>,
        #[command(flatten)]
        list: ListArgs,
    },
    /// Sign one of your browsers out, or all of them. API tokens stay
    End {
        #[arg(value_parser = parse_session_id, required_unless_present = "all")]
        id: Option<String>,
        /// End every session
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// With --all: end another user's. For administrators
        #[arg(long, value_name = "EMAIL", conflicts_with = "id")]
        user: Option<Email>,
    },
}

/// Runs a `sessions` subcommand.
pub async fn run(paths: &Paths, command: SessionsCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| {
        dispatch(client, command).await
    })
    .await
}

async fn dispatch(client: &Client, command: SessionsCommand) -> Result<()> {
    match command {
        SessionsCommand::List { user, list } => {
            let route = sessions_route(user.as_ref());
            let empty_message = "No browser is signed in.";
            print_matching::<ActiveSession, _>(client, &route, &[], list, empty_message).await?;
        }
        SessionsCommand::End { id: Some(id), .. } => {
            client.delete(&["sessions", &id]).await?;
            output::note("The session is ended.");
        }
        SessionsCommand::End { id: None, user, .. } => {
            client.delete(&sessions_route(user.as_ref())).await?;
            output::note("Every session is ended. API tokens still work.");
        }
    }
    Ok(())
}

/// Returns the route of a user's sessions, or of the caller's own.
fn sessions_route(user: Option<&Email>) -> Vec<&str> {
    match user {
        Some(email) => vec!["users", email.as_str(), "sessions"],
        None => vec!["sessions"],
    }
}

/// Checks a session's id. A URL drops `.` and `..`, which would leave the route that ends them all.
fn parse_session_id(text: &str) -> Result<String, &'static str> {
    if text.starts_with("ses_") {
        Ok(text.to_owned())
    } else {
        Err("a session's id starts with ses_, as `appkiln sessions list` shows")
    }
}

impl Row<6> for ActiveSession {
    const PLURAL: &str = "sessions";
    const HEADER: [&str; 6] = [
        "SESSION", "METHOD", "ADDRESS", "STARTED", "EXPIRES", "BROWSER",
    ];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 6] {
        [
            self.id.to_string(),
            self.method.map_or("-".to_owned(), wire_name),
            self.address.as_deref().unwrap_or("-").to_owned(),
            describe::age(self.created_at),
            describe::time(self.expires_at),
            single_line(self.user_agent.as_deref().unwrap_or("-"), 140),
        ]
    }
}
