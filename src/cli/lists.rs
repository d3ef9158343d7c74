//! The `list` commands.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::args::{Listing, Owned};
use super::print;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::projects::Project;
use crate::protocol::runs::Run;
use crate::protocol::text::shorten;

pub async fn projects(client: &Client, Owned { shared, listing }: Owned) -> Result<()> {
    let row = |project: &Project| {
        let version = project
            .version
            .map_or("-".to_owned(), |version| version.to_string());
        [
            project.id.to_string(),
            shorten(&project.name, 40),
            version,
            project.preview_url.clone().unwrap_or("-".to_owned()),
        ]
    };
    list(
        client,
        "projects",
        shared,
        listing,
        ["PROJECT", "NAME", "VERSION", "PREVIEW"],
        row,
    )
    .await
}

pub async fn runs(client: &Client, Owned { shared, listing }: Owned) -> Result<()> {
    let row = |run: &Run| {
        let outcome: Vec<_> = run
            .reason
            .iter()
            .map(|reason| shorten(reason, 40))
            .chain(run.pull_request_url.clone())
            .collect();
        [
            run.id.to_string(),
            print::status(run).to_owned(),
            print::age(run.created_at),
            shorten(&run.name, 60),
            outcome.join(" "),
        ]
    };
    list(
        client,
        "runs",
        shared,
        listing,
        ["RUN", "STATUS", "STARTED", "NAME", "OUTCOME"],
        row,
    )
    .await
}

/// Of a route of one word. A row's first cell is its id, which is also the API's cursor.
pub async fn list<T: Serialize + DeserializeOwned, const N: usize>(
    client: &Client,
    what: &str,
    shared: bool,
    listing: Listing,
    head: [&str; N],
    row: impl Fn(&T) -> [String; N],
) -> Result<()> {
    let (items, more) = client
        .list_where::<T>(
            &[what],
            shared.then_some(("shared", "true")).as_slice(),
            listing.limit,
        )
        .await?;
    if listing.format.json {
        print::json(&Page {
            next: items
                .last()
                .filter(|_| more)
                .map(|last| row(last)[0].clone()),
            items,
        })?;
    } else if items.is_empty() && !more {
        let advice = if shared || what == "tokens" {
            ""
        } else {
            " `appkiln build PROMPT` makes the first."
        };
        print::note(&format!(
            "There are no {}{what} yet.{advice}",
            if shared { "shared " } else { "" }
        ));
    } else {
        print::table(head, items.iter().map(row))?;
    }

    note_more(more, what);
    Ok(())
}

/// Of any route. `cursor` gives the API's cursor for what follows an item.
pub async fn list_at<T: Serialize + DeserializeOwned, const N: usize>(
    client: &Client,
    route: &[&str],
    what: &str,
    Listing { limit, format }: Listing,
    cursor: impl Fn(&T) -> String,
    head: [&str; N],
    row: impl Fn(T) -> [String; N],
) -> Result<()> {
    let (items, more) = client.list::<T>(route, limit).await?;
    if format.json {
        print::json(&Page {
            next: items.last().filter(|_| more).map(cursor),
            items,
        })?;
    } else {
        print::table(head, items.into_iter().map(row))?;
    }

    note_more(more, what);
    Ok(())
}

fn note_more(more: bool, what: &str) {
    if more {
        print::note(&format!(
            "There are more {what}: raise --limit to see them."
        ));
    }
}
