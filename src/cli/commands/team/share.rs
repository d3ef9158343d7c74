//! `appkiln projects share` and `appkiln runs share`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::cli::args::{Format, parse_serde};
use crate::cli::commands::people::groups::warn_if_empty;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::people::{Collaborator, CollaboratorAccess, CollaboratorChange, Grantee};
use crate::protocol::team::{Share, Visibility};
use crate::protocol::text::wire_name;

#[derive(Args)]
pub struct ShareArgs {
    id: String,
    /// What all members may do: private, view or edit
    #[arg(long, value_name = "RIGHT", value_parser = parse_serde::<Visibility>)]
    members: Option<Visibility>,
    /// Print a new link with which anyone can read it
    #[arg(long)]
    link: bool,
    /// Revoke a link
    #[arg(long, value_name = "LINK_ID")]
    revoke: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct ProjectShareArgs {
    /// Share it with a member's email address, or with group:NAME
    #[arg(long, value_name = "WHO")]
    with: Option<Grantee>,
    /// With --with: what they may do, which is view or edit [default: view]
    #[arg(long, value_name = "RIGHT", value_parser = parse_access, requires = "with")]
    access: Option<CollaboratorAccess>,
    /// Stop sharing it with an email address, or with group:NAME
    #[arg(long, value_name = "WHO")]
    remove: Option<Grantee>,
    #[command(flatten)]
    share: ShareArgs,
}

fn parse_access(text: &str) -> Result<CollaboratorAccess, &'static str> {
    parse_serde(text).map_err(|_| "it is view or edit")
}

/// Runs `appkiln projects share`.
pub async fn share_project(client: &Client, args: ProjectShareArgs) -> Result<()> {
    let id = args.share.id.as_str();

    if let Some(who) = &args.remove {
        let route = ["projects", id, "collaborators", &who.to_string()];
        client.delete(&route).await?;
    }

    if let Some(who) = &args.with {
        let route = ["projects", id, "collaborators", &who.to_string()];
        let change = CollaboratorChange {
            access: args.access.unwrap_or(CollaboratorAccess::View),
        };
        let collaborator: Collaborator = client.put(&route, &change).await?;
        warn_if_empty(&collaborator.who, collaborator.members);
    }

    let route = ["projects", id, "collaborators"];
    let collaborators = client.list_all(&route, &[]).await?;
    share(client, "projects", args.share, Some(collaborators)).await
}

/// Runs `appkiln runs share`.
pub async fn share_run(client: &Client, args: ShareArgs) -> Result<()> {
    share(client, "runs", args, None).await
}

/// Changes who can see an item of `collection`, which is `projects` or `runs`. Prints the new link
/// if one was asked for, and otherwise how the item is shared now. A run has no `collaborators`.
async fn share(
    client: &Client,
    collection: &str,
    args: ShareArgs,
    collaborators: Option<Vec<Collaborator>>,
) -> Result<()> {
    let item_route = [collection, &args.id];
    let links_route = [collection, &args.id, "shares"];

    let item: Value = match args.members {
        Some(visibility) => {
            let change = json!({"visibility": visibility});
            client.patch(&item_route, &change).await?
        }
        None => client.get(&item_route).await?,
    };

    if let Some(link_id) = &args.revoke {
        client.delete(&["shares", link_id]).await?;
    }

    if args.link {
        let link: Share = client.post(&links_route, &json!({})).await?;
        let url = link.url.as_deref().unwrap_or_default();
        return Ok(output::json_or_line(args.format, &link, url)?);
    }

    let visibility = &item["visibility"];
    let links: Vec<Share> = client.list_all(&links_route, &[]).await?;
    if args.format.json {
        let mut sharing = json!({"visibility": visibility, "links": links});
        if let Some(collaborators) = collaborators {
            sharing["collaborators"] = json!(collaborators);
        }
        return Ok(output::json(&sharing)?);
    }

    output::line(&format!("Members  {}", wire_name(visibility)))?;
    for collaborator in collaborators.unwrap_or_default() {
        let access = wire_name(collaborator.access);
        output::line(&format!("With     {}, to {access}", collaborator.who))?;
    }
    for link in links {
        let age = describe::age(link.created_at);
        output::line(&format!("Link     {}, made {age}", link.id))?;
    }
    Ok(())
}
