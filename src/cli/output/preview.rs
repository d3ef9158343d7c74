//! Prints the link to a project's preview.

use anyhow::Result;
use serde_json::json;

use super::{line, note};
use crate::client::Client;
use crate::limits;
use crate::protocol::sites::PreviewLink;

/// Creates and prints a link that opens the preview in a browser which has not signed in.
pub async fn print_preview_link(client: &Client, project: &str) -> Result<()> {
    let route = ["projects", project, "preview-link"];
    let link: PreviewLink = client.post(&route, &json!({})).await?;

    if link.expires_at.is_some() {
        let minutes = limits::PREVIEW_LINK_TTL.as_secs() / 60;
        note(&format!(
            "The preview is private. This link lets one browser in, within {minutes} minutes; \
             `appkiln projects open {project}` makes another."
        ));
    }

    Ok(line(&link.url)?)
}
