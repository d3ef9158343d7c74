//! `appkiln projects access`: shows or changes who may open a project's preview and site.

use anyhow::Result;
use clap::Args;

use crate::cli::args::{Format, parse_serde};
use crate::cli::output;
use crate::client::Client;
use crate::protocol::sites::{Audience, AudienceChange, Audiences};
use crate::protocol::text::wire_name;

#[derive(Args)]
pub struct AccessArgs {
    id: String,
    /// project, members or public
    #[arg(long, value_parser = parse_audience, value_name = "WHO")]
    preview: Option<Audience>,
    /// project, members or public
    #[arg(long, value_parser = parse_audience, value_name = "WHO")]
    site: Option<Audience>,
    #[command(flatten)]
    format: Format,
}

/// Applies the changes, if there are any, and prints both audiences.
pub async fn run(client: &Client, args: AccessArgs) -> Result<()> {
    let route = ["projects", &args.id, "audience"];
    let audiences: Audiences = if args.preview.is_some() || args.site.is_some() {
        let change = AudienceChange {
            preview: args.preview,
            site: args.site,
        };
        client.patch(&route, &change).await?
    } else {
        client.get(&route).await?
    };

    let text = format!(
        "Preview  {}\nSite     {}",
        wire_name(audiences.preview),
        wire_name(audiences.site)
    );
    Ok(output::json_or_line(args.format, &audiences, &text)?)
}

/// Parses an audience's name.
pub fn parse_audience(text: &str) -> Result<Audience, &'static str> {
    parse_serde(text).map_err(|_| "it is project, members or public")
}
