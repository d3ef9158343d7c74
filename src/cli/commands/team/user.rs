//! `appkiln user`: manages who has access to a server.

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use serde_json::json;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::describe;
use crate::cli::output::list::{Row, print_top_level};
use crate::cli::paths::Paths;
use crate::cli::{host, output};
use crate::client::Client;
use crate::protocol::team::{
    Email, Invitation, Member, MemberChange, NewInvitation, Transfer, Transferred,
};

#[derive(Subcommand)]
pub enum UserCommand {
    /// On the server: create the user if needed, and print a new API token
    Add {
        email: Email,
        /// Let the user manage members and models
        #[arg(long)]
        admin: bool,
    },
    /// On the server: ask for a password for the web app (or read it from stdin), and end the
    /// user's sessions
    Password { email: Email },
    #[command(flatten)]
    Member(MemberCommand),
}

/// The subcommands that go through the API.
#[derive(Subcommand)]
pub enum MemberCommand {
    /// Print an invitation link, and mail it if the server sends mail
    Invite {
        email: Email,
        /// Let the user manage members and models
        #[arg(long)]
        admin: bool,
    },
    /// List the users
    List(ListArgs),
    /// Make a user an administrator or a member
    Role { email: Email, role: MemberRole },
    /// Drop a user's password and tokens, and print a link at which they set a new password
    Reset { email: Email },
    /// Lock a user out, cancel their runs, and revoke their tokens and share links
    Disable { email: Email },
    /// Let a disabled user sign in again
    Enable { email: Email },
    /// Hand a disabled user's projects and mirrored runs to someone else
    Transfer { from: Email, to: Email },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MemberRole {
    Admin,
    Member,
}

/// Runs a `user` subcommand.
pub async fn run(paths: &Paths, command: UserCommand) -> Result<()> {
    match command {
        UserCommand::Add { email, admin } => host::add_user(paths, &email, admin).await,
        UserCommand::Password { email } => host::set_password(paths, &email).await,
        UserCommand::Member(command) => {
            with_client(paths, Need::Api, async |client| {
                run_member_command(client, command).await
            })
            .await
        }
    }
}

async fn run_member_command(client: &Client, command: MemberCommand) -> Result<()> {
    match command {
        MemberCommand::List(args) => print_top_level::<Member, _>(client, args).await,
        MemberCommand::Invite { email, admin } => {
            let request = NewInvitation {
                email: email.to_string(),
                admin,
            };
            print_invitation(client.post(&["invitations"], &request).await?)
        }
        MemberCommand::Reset { email } => {
            let route = ["users", &email.to_string(), "reset"];
            print_invitation(client.post(&route, &json!({})).await?)
        }
        MemberCommand::Role { email, role } => {
            let change = MemberChange {
                admin: Some(role == MemberRole::Admin),
                disabled: None,
            };
            update_member(client, &email, &change).await
        }
        MemberCommand::Disable { email } => set_disabled(client, &email, true).await,
        MemberCommand::Enable { email } => set_disabled(client, &email, false).await,
        MemberCommand::Transfer { from, to } => {
            let route = ["users", &from.to_string(), "transfer"];
            let request = Transfer { to: to.to_string() };
            let Transferred { projects, runs } = client.post(&route, &request).await?;

            output::note(&format!("Projects handed to {to}: {projects}"));
            output::note(&format!("Mirrored runs handed to {to}: {runs}"));
            Ok(())
        }
    }
}

async fn set_disabled(client: &Client, email: &Email, disabled: bool) -> Result<()> {
    let change = MemberChange {
        admin: None,
        disabled: Some(disabled),
    };
    update_member(client, email, &change).await
}

async fn update_member(client: &Client, email: &Email, change: &MemberChange) -> Result<()> {
    let member: Member = client.patch(&["users", &email.to_string()], change).await?;
    let role = role_name(&member);
    let state = state_name(&member);

    output::note(&format!("{}: {role}, {state}", member.email));
    Ok(())
}

fn print_invitation(invitation: Invitation) -> Result<()> {
    output::note(&describe::link_delivery(
        &invitation.email,
        invitation.mailed,
    ));
    Ok(output::line(&invitation.url.unwrap_or_default())?)
}

fn role_name(member: &Member) -> &'static str {
    if member.admin { "admin" } else { "member" }
}

fn state_name(member: &Member) -> &'static str {
    if member.disabled {
        "disabled"
    } else {
        "enabled"
    }
}

impl Row<7> for Member {
    const PLURAL: &str = "users";
    const HEADER: [&str; 7] = [
        "USER", "EMAIL", "ROLE", "STATE", "PROJECTS", "MIRRORS", "SSO",
    ];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 7] {
        [
            self.id.to_string(),
            self.email.clone(),
            role_name(self).to_owned(),
            state_name(self).to_owned(),
            self.projects.to_string(),
            self.runs.to_string(),
            if self.sso { "yes" } else { "no" }.to_owned(),
        ]
    }
}
