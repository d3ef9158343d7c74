//! `appkiln user`. `add` and `password` work on the database itself, so they need no token and no running server.

use std::process::ExitCode;

use anyhow::{Context, Error, Result, ensure};
use serde_json::json;

use super::args::Places;
use super::connect::{Connection, Need};
use super::team_args::{MemberCommand, MemberRole, UserCommand};
use super::{lists, log, print};
use crate::accounts::{Accounts, Email, Password};
use crate::client::Client;
use crate::protocol::{Invitation, Member, MemberChange, NewInvitation, Transfer, Transferred};

pub async fn run(places: &Places, command: UserCommand) -> Result<ExitCode> {
    match command {
        UserCommand::Add { email, admin } => {
            let token = on_database(places, async |accounts| Ok(accounts.issue_token(&email, admin).await?)).await?;
            print::data(&token.context("this user is disabled; `appkiln user enable` lets them in again")?)?;
        }
        UserCommand::Password { email } => {
            let password =
                Password::new(print::ask_secret("New password: ")?.unwrap_or_default()).map_err(Error::msg)?;
            let found =
                on_database(places, async |accounts| Ok(accounts.set_password(&email, password).await?)).await?;
            ensure!(found, "there is no such user; `appkiln user add` makes one");
            print::note("The password is set.");
        }
        UserCommand::Member(command) => {
            Connection::with(places, Need::Api, async |connection| administer(&connection.client, command).await)
                .await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn on_database<T>(places: &Places, job: impl AsyncFnOnce(Accounts) -> Result<T>) -> Result<T> {
    let (config, folders) = places.load()?;
    let store = log::open_store(&config, &folders).await?;
    let result = job(Accounts::new(store.clone())).await;
    store.close().await;
    result
}

async fn administer(client: &Client, command: MemberCommand) -> Result<()> {
    let change = async |email: Email, admin, disabled| {
        let member: Member = client.patch(&["users", &email.to_string()], &MemberChange { admin, disabled }).await?;
        let [_, email, role, state, _] = row(&member);
        print::note(&format!("{email}: {role}, {state}"));
        Ok(())
    };
    match command {
        MemberCommand::List(listing) => {
            lists::list(client, "users", false, listing, ["USER", "EMAIL", "ROLE", "STATE", "PROJECTS"], row).await
        }
        MemberCommand::Invite { email, admin } => {
            link(client.post(&["invitations"], &NewInvitation { email: email.to_string(), admin }).await?)
        }
        MemberCommand::Reset { email } => link(client.post(&["users", &email.to_string(), "reset"], &json!({})).await?),
        MemberCommand::Role { email, role } => change(email, Some(role == MemberRole::Admin), None).await,
        MemberCommand::Disable { email } => change(email, None, Some(true)).await,
        MemberCommand::Enable { email } => change(email, None, Some(false)).await,
        MemberCommand::Transfer { from, to } => {
            let Transferred { projects } =
                client.post(&["users", &from.to_string(), "transfer"], &Transfer { to: to.to_string() }).await?;
            print::note(&format!("Projects handed to {to}: {projects}"));
            Ok(())
        }
    }
}

fn link(invitation: Invitation) -> Result<()> {
    print::note(&format!("Send this link to {}. It works once.", invitation.email));
    Ok(print::data(&invitation.url.unwrap_or_default())?)
}

fn row(member: &Member) -> [String; 5] {
    [
        member.id.to_string(),
        member.email.clone(),
        if member.admin { "admin" } else { "member" }.to_owned(),
        if member.disabled { "disabled" } else { "enabled" }.to_owned(),
        member.projects.to_string(),
    ]
}
