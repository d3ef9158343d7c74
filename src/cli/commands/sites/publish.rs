//! `appkiln projects publish`: builds a version for production and moves the site to it.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::access::parse_audience;
use super::plan;
use crate::cli::args::Format;
use crate::cli::output::{self, exit_code, watch_run};
use crate::client::Client;
use crate::protocol::runs::Run;
use crate::protocol::sites::{Audience, Audiences, NewPublication, Site, StartingData};

#[derive(Args)]
pub struct PublishArgs {
    id: String,
    /// The latest if left out
    #[arg(long, value_name = "N")]
    version: Option<i64>,
    /// The site's name: 3 to 63 characters of a-z, 0-9 and inner hyphens
    #[arg(long)]
    name: Option<String>,
    /// Who may open it: project, chosen, members or public. If left out, that stays as it is: at
    /// first, members
    #[arg(long, value_parser = parse_audience, value_name = "WHO")]
    audience: Option<Audience>,
    /// What a new site starts with: empty, or preview for a copy of the preview's data. If left
    /// out, a terminal is asked, and otherwise it is empty
    #[arg(long, value_name = "WHAT")]
    data: Option<StartingData>,
    /// Publish although that opens stored documents to more people
    #[arg(long)]
    confirm_access: bool,
    /// Publish although stored documents do not fit the version's types
    #[arg(long)]
    confirm_misfits: bool,
    #[command(flatten)]
    format: Format,
}

/// Says who will see what, publishes, follows the run, and prints the site's URL.
pub async fn run(client: &Client, args: PublishArgs) -> Result<ExitCode> {
    let id = args.id.as_str();
    let mut request = NewPublication {
        version: args.version,
        name: args.name,
        audience: args.audience,
        confirm_access: args.confirm_access,
        confirm_misfits: args.confirm_misfits,
        data: args.data.unwrap_or_default(),
    };

    let plan = client.publish_plan(id, &request).await?;
    plan::print(id, &plan);
    if args.data.is_none() {
        request.data = plan::ask_for_data(&plan)?;
    }

    // A newer version may have come while the owner was reading.
    request.version = Some(plan.version);
    let run: Run = client.post(&["projects", id, "publish"], &request).await?;
    let published = watch_run(client, &run.id).await?.succeeded();

    let site: Site = client.get(&["projects", id, "site"]).await?;
    if args.format.json {
        output::json(&site)?;
    } else if published && let Some(url) = &site.url {
        output::line(url)?;
    }

    if published {
        warn_if_private(client, id).await?;
    }
    Ok(exit_code(published))
}

async fn warn_if_private(client: &Client, id: &str) -> Result<()> {
    let audiences: Audiences = client.get(&["projects", id, "audience"]).await?;
    let who = match audiences.site {
        Audience::Project => "those who may see the project",
        Audience::Chosen => {
            output::note(&format!(
                "Only you and the app's people can open it. `appkiln projects people {id}` lists \
                 them."
            ));
            return Ok(());
        }
        Audience::Members => "members",
        Audience::Public => return Ok(()),
    };

    output::note(&format!(
        "Only {who} can open it. `appkiln projects access {id}` changes that."
    ));
    Ok(())
}
