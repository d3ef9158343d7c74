//! The subcommands of `appkiln projects` that manage a project's site, and `appkiln names`.

mod access;
mod domains;
pub mod names;
mod plan;
mod publish;

use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Subcommand;

use crate::cli::args::Format;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::sites::{NewPublication, Rollback, Site, SiteChange};

#[derive(Subcommand)]
pub enum SiteCommand {
    /// Build a version for production, move the site to it, and print the site's URL
    Publish(publish::PublishArgs),
    /// Show who may open a project's preview and its site, or change that
    Access(access::AccessArgs),
    /// Show a project's site, or rename it
    Site {
        id: String,
        /// Move it to this name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Move the site back to a version that was published before
    Rollback {
        id: String,
        /// The one before the current one if left out
        #[arg(long, value_name = "N")]
        version: Option<i64>,
        #[command(flatten)]
        format: Format,
    },
    /// Take the site down. It keeps its name
    Unpublish { id: String },
    /// Serve the site at domains of your own
    #[command(subcommand)]
    Domains(domains::DomainCommand),
}

/// Runs one of these subcommands.
pub async fn run(client: &Client, command: SiteCommand) -> Result<ExitCode> {
    match command {
        SiteCommand::Publish(args) => return publish::run(client, args).await,

        SiteCommand::Access(args) => access::run(client, args).await?,
        SiteCommand::Domains(command) => domains::run(client, command).await?,
        SiteCommand::Site { id, name, format } => {
            let route = ["projects", &id, "site"];
            let site = match name {
                Some(_) => client.patch(&route, &SiteChange { name }).await?,
                None => client.get(&route).await?,
            };
            print_site(&site, format)?;
        }
        SiteCommand::Rollback {
            id,
            version,
            format,
        } => {
            let site = roll_back(client, &id, version).await?;
            print_site(&site, format)?;
        }
        SiteCommand::Unpublish { id } => {
            client.delete(&["projects", &id, "site"]).await?;
            output::note("The site is down. It keeps its name and its domains.");
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn roll_back(client: &Client, id: &str, version: Option<i64>) -> Result<Site> {
    let site: Site = client.get(&["projects", id, "site"]).await?;

    let mut request = Rollback::default();
    if let Some(version) = version {
        let Some(build) = site.builds.iter().find(|build| build.version == version) else {
            bail!("version {version} has not been published");
        };
        request.build_id = Some(build.id.clone());
    }

    let target = request.build_id.as_ref().or(site.earlier_build_id.as_ref());
    if let Some(build) = site.builds.iter().find(|build| Some(&build.id) == target) {
        let publication = NewPublication {
            version: Some(build.version),
            ..NewPublication::default()
        };
        plan::print_misfits(&client.publish_plan(id, &publication).await?);
    }

    let route = ["projects", id, "site", "rollback"];
    Ok(client.post(&route, &request).await?)
}

fn print_site(site: &Site, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(site);
    }

    let name = site.name.as_deref().unwrap_or("-");
    let url = site.url.as_deref().unwrap_or("not published");
    output::line(&format!("Name     {name}\nURL      {url}"))?;

    for build in &site.builds {
        let version = build.version;
        let age = describe::age(build.created_at);
        let is_live = site.build_id.as_ref() == Some(&build.id);
        let state = if is_live { ", live" } else { "" };
        output::line(&format!("Version  {version}, published {age}{state}"))?;
    }

    for domain in &site.domains {
        let state = if domain.verified {
            ""
        } else {
            ", not verified"
        };
        output::line(&format!("Domain   {}{state}", domain.name))?;
    }
    Ok(())
}
