//! `appkiln projects share` and `appkiln runs share`.

use anyhow::Result;
use serde_json::{Value, json};

use super::print;
use super::team_args::Sharing;
use crate::client::Client;
use crate::protocol::team::Share;

/// `kind` is `projects` or `runs`. Unless it makes a link, it prints how things stand.
pub async fn run(
    client: &Client,
    kind: &str,
    Sharing {
        id,
        members,
        link,
        revoke,
        format,
    }: Sharing,
) -> Result<()> {
    let subject: Value = match members {
        Some(visibility) => {
            client
                .patch(&[kind, &id], &json!({"visibility": visibility}))
                .await?
        }
        None => client.get(&[kind, &id]).await?,
    };

    if let Some(share) = revoke {
        client.delete(&["shares", &share]).await?;
    }

    if link {
        let share: Share = client.post(&[kind, &id, "shares"], &json!({})).await?;
        return Ok(if format.json {
            print::json(&share)
        } else {
            print::data(&share.url.unwrap_or_default())
        }?);
    }

    let (links, _) = client
        .list::<Share>(&[kind, &id, "shares"], usize::MAX)
        .await?;
    if format.json {
        return Ok(print::json(
            &json!({"visibility": subject["visibility"], "links": links}),
        )?);
    }

    print::data(&format!("Members  {}", print::word(&subject["visibility"])))?;
    Ok(links.iter().try_for_each(|link| {
        print::data(&format!(
            "Link     {}, made {}",
            link.id,
            print::age(link.created_at)
        ))
    })?)
}
