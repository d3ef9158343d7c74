//! `appkiln projects share` and `appkiln runs share`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::cli::args::{Format, parse_serde};
use crate::cli::output::{self, describe};
use crate::client::Client;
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

/// Changes who can see an item of `collection`, which is `projects` or `runs`. Prints the new link
/// if one was asked for, and otherwise how the item is shared now.
pub async fn run(client: &Client, collection: &str, args: ShareArgs) -> Result<()> {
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
        output::json(&json!({"visibility": visibility, "links": links}))?;
        return Ok(());
    }

    output::line(&format!("Members  {}", wire_name(visibility)))?;
    for link in links {
        let age = describe::age(link.created_at);
        output::line(&format!("Link     {}, made {age}", link.id))?;
    }
    Ok(())
}
