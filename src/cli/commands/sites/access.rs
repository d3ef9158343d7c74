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
    /// project, chosen, members or public
    #[arg(long, value_parser = parse_audience, value_name = "WHO")]
    preview: Option<Audience>,
    /// project, chosen, members or public
    #[arg(long, value_parser = parse_audience, value_name = "WHO")]
    site: Option<Audience>,
    /// Whether strangers may register as guests. It needs a public preview or site
    #[arg(long, value_name = "BOOL")]
    sign_up: Option<bool>,
    #[command(flatten)]
    format: Format,
}

/// Applies the changes, if there are any, and prints who may open the apps now.
pub async fn run(client: &Client, args: AccessArgs) -> Result<()> {
    let route = ["projects", &args.id, "audience"];
    let has_change = args.preview.is_some() || args.site.is_some() || args.sign_up.is_some();
    let audiences: Audiences = if has_change {
        let change = AudienceChange {
            preview: args.preview,
            site: args.site,
            sign_up: args.sign_up,
        };
        client.patch(&route, &change).await?
    } else {
        client.get(&route).await?
    };

    let text = format!(
        "Preview  {}\nSite     {}\nSign-up  {}",
        wire_name(audiences.preview),
        wire_name(audiences.site),
        audiences.sign_up
    );
    Ok(output::json_or_line(args.format, &audiences, &text)?)
}

/// Parses an audience's name.
pub fn parse_audience(text: &str) -> Result<Audience, &'static str> {
    parse_serde(text).map_err(|_| "it is project, chosen, members or public")
}
