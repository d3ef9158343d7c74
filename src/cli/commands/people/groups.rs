//! `appkiln groups`: manages the named sets of members that projects and apps are shared with.

use anyhow::Result;
use clap::{Arg, Subcommand};

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_matching, print_top_level};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::people::{Group, GroupMember, GroupName, NewGroup};
use crate::protocol::team::Email;
use crate::protocol::text::wire_name;

#[derive(Subcommand)]
pub enum GroupsCommand {
    /// List the groups
    #[command(mut_arg("limit", in_alphabetical_order))]
    List(ListArgs),
    /// Create an empty group
    Create { name: GroupName },
    /// Rename a group, which keeps its members and its rights
    Rename {
        name: GroupName,
        new_name: GroupName,
    },
    /// Delete a group, with every right and role that it was given
    Delete { name: GroupName },
    /// List a group's members
    #[command(mut_arg("limit", in_alphabetical_order))]
    Members {
        name: GroupName,
        #[command(flatten)]
        list: ListArgs,
    },
    /// Add a member to a group
    Add { name: GroupName, email: Email },
    /// Take a member out of a group
    Remove { name: GroupName, email: Email },
}

fn in_alphabetical_order(limit: Arg) -> Arg {
    limit.help("How many to print, in alphabetical order")
}

/// Runs a `groups` subcommand.
pub async fn run(paths: &Paths, command: GroupsCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| {
        dispatch(client, command).await
    })
    .await
}

async fn dispatch(client: &Client, command: GroupsCommand) -> Result<()> {
    match command {
        GroupsCommand::List(args) => print_top_level::<Group, _>(client, args).await?,
        GroupsCommand::Create { name } => {
            let group: Group = client.post(&["groups"], &named(&name)).await?;
            output::note(&format!("The group “{}” is created.", group.name));
        }
        GroupsCommand::Rename { name, new_name } => {
            let route = ["groups", name.as_str()];
            let group: Group = client.patch(&route, &named(&new_name)).await?;
            output::note(&format!("The group is now called “{}”.", group.name));
        }
        GroupsCommand::Delete { name } => {
            client.delete(&["groups", name.as_str()]).await?;
            output::note(&format!("The group “{name}” is deleted."));
        }
        GroupsCommand::Members { name, list } => {
            let route = ["groups", name.as_str(), "members"];
            let empty_message = format!("The group “{name}” has no members.");
            print_matching::<GroupMember, _>(client, &route, &[], list, &empty_message).await?;
        }
        GroupsCommand::Add { name, email } => {
            let route = ["groups", name.as_str(), "members", email.as_str()];
            let member: GroupMember = client.put(&route, &()).await?;
            output::note(&format!("{} is in “{name}”.", member.email));
        }
        GroupsCommand::Remove { name, email } => {
            let route = ["groups", name.as_str(), "members", email.as_str()];
            client.delete(&route).await?;
            output::note(&format!("{email} is no longer in “{name}”."));
        }
    }
    Ok(())
}

fn named(name: &GroupName) -> NewGroup {
    NewGroup {
        name: name.to_string(),
    }
}

/// Warns that a right went to a group with nobody in it. With single sign-on, a misspelt name is
/// taken for a group that is yet to be seen, so this is the only sign of one.
pub fn warn_if_empty(who: &str, members: Option<i64>) {
    if members == Some(0) {
        output::note(&format!(
            "“{who}” has no members yet. `appkiln groups list` shows how the groups are spelt."
        ));
    }
}

impl Row<3> for Group {
    const PLURAL: &str = "groups";
    const HEADER: [&str; 3] = ["GROUP", "SOURCE", "MEMBERS"];

    fn cursor(&self) -> String {
        self.name.clone()
    }

    fn cells(&self) -> [String; 3] {
        [
            self.name.clone(),
            wire_name(self.source),
            self.members.to_string(),
        ]
    }
}

impl Row<3> for GroupMember {
    const PLURAL: &str = "members";
    const HEADER: [&str; 3] = ["USER", "EMAIL", "EXPIRES"];

    fn cursor(&self) -> String {
        self.email.clone()
    }

    fn cells(&self) -> [String; 3] {
        [
            self.id.to_string(),
            self.email.clone(),
            describe::expiry(self.expires_at),
        ]
    }
}
