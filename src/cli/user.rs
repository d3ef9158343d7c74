//! `appkiln user`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::args::Places;
use super::connect::{Connection, Need};
use super::team_args::{MemberCommand, MemberRole, UserCommand};
use super::{host, lists, print};
use crate::client::Client;
use crate::protocol::team::{
    Email, Invitation, Member, MemberChange, NewInvitation, Transfer, Transferred,
};

pub async fn run(places: &Places, command: UserCommand) -> Result<ExitCode> {
    match command {
        UserCommand::Add { email, admin } => host::add_user(places, &email, admin).await?,
        UserCommand::Password { email } => host::set_password(places, &email).await?,
        UserCommand::Member(command) => {
            Connection::with(places, Need::Api, async |connection| {
                administer(&connection.client, command).await
            })
            .await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn administer(client: &Client, command: MemberCommand) -> Result<()> {
    let change = async |email: Email, admin, disabled| {
        let member: Member = client
            .patch(
                &["users", &email.to_string()],
                &MemberChange { admin, disabled },
            )
            .await?;
        let [_, email, role, state, _] = row(&member);
        print::note(&format!("{email}: {role}, {state}"));

        Ok(())
    };
    match command {
        MemberCommand::List(listing) => {
            lists::list(
                client,
                "users",
                false,
                listing,
                ["USER", "EMAIL", "ROLE", "STATE", "PROJECTS"],
                row,
            )
            .await
        }
        MemberCommand::Invite { email, admin } => link(
            client
                .post(
                    &["invitations"],
                    &NewInvitation {
                        email: email.to_string(),
                        admin,
                    },
                )
                .await?,
        ),
        MemberCommand::Reset { email } => link(
            client
                .post(&["users", &email.to_string(), "reset"], &json!({}))
                .await?,
        ),
        MemberCommand::Role { email, role } => {
            change(email, Some(role == MemberRole::Admin), None).await
        }
        MemberCommand::Disable { email } => change(email, None, Some(true)).await,
        MemberCommand::Enable { email } => change(email, None, Some(false)).await,
        MemberCommand::Transfer { from, to } => {
            let Transferred { projects } = client
                .post(
                    &["users", &from.to_string(), "transfer"],
                    &Transfer { to: to.to_string() },
                )
                .await?;
            print::note(&format!("Projects handed to {to}: {projects}"));
            Ok(())
        }
    }
}

fn link(invitation: Invitation) -> Result<()> {
    print::note(&format!(
        "Send this link to {}. It works once.",
        invitation.email
    ));
    Ok(print::data(&invitation.url.unwrap_or_default())?)
}

fn row(member: &Member) -> [String; 5] {
    [
        member.id.to_string(),
        member.email.clone(),
        if member.admin { "admin" } else { "member" }.to_owned(),
        if member.disabled {
            "disabled"
        } else {
            "enabled"
        }
        .to_owned(),
        member.projects.to_string(),
    ]
}
