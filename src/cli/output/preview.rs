//! Prints the link to a project's preview.

use anyhow::Result;

use super::{line, note};
use crate::client::Client;
use crate::limits;
use crate::protocol::sites::{NewPreviewLink, PreviewLink, ViewAs};

/// Creates and prints a link that opens the preview in a browser which has not signed in.
pub async fn print_preview_link(
    client: &Client,
    project: &str,
    view_as: Option<ViewAs>,
) -> Result<()> {
    let route = ["projects", project, "preview-link"];
    let request = NewPreviewLink { view_as };
    let link: PreviewLink = client.post(&route, &request).await?;

    let minutes = limits::PREVIEW_LINK_TTL.as_secs() / 60;
    if let Some(view_as) = &request.view_as {
        note(&format!(
            "This link shows one browser the preview as `{view_as}`. It works once, within \
             {minutes} minutes."
        ));
    } else if link.expires_at.is_some() {
        note(&format!(
            "The preview is private. This link lets one browser in, within {minutes} minutes; \
             `appkiln projects open {project}` makes another."
        ));
    }

    Ok(line(&link.url)?)
}
