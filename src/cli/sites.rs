//! The commands for a project's site, its domains, and who may open it.

use std::net::IpAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::args::Format;
use super::{exit_code, print, watch};
use crate::client::Client;
use crate::protocol::log::Status;
use crate::protocol::runs::Run;
use crate::protocol::sites::{
    Audience, AudienceChange, Audiences, Domain, NewDomain, NewPublication, Rollback, Site,
    SiteChange,
};

#[derive(Subcommand)]
pub enum SiteCommand {
    /// Build a version for production, move the site to it, and print the site's URL
    Publish {
        id: String,
        /// The latest if left out
        #[arg(long, value_name = "N")]
        version: Option<i64>,
        /// The site's name: 3 to 63 characters of a-z, 0-9 and inner hyphens
        #[arg(long)]
        name: Option<String>,
        /// Who may open it: project, members or public. If left out, that stays as it is: at first, members
        #[arg(long, value_parser = audience, value_name = "WHO")]
        audience: Option<Audience>,
        /// Publish although that opens stored documents to more people
        #[arg(long)]
        confirm_access: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show who may open its preview and its site, or change that
    Access {
        id: String,
        /// project, members or public
        #[arg(long, value_parser = audience, value_name = "WHO")]
        preview: Option<Audience>,
        /// project, members or public
        #[arg(long, value_parser = audience, value_name = "WHO")]
        site: Option<Audience>,
        #[command(flatten)]
        format: Format,
    },
    /// Show its site, or rename it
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
        /// The one before the present one if left out
        #[arg(long, value_name = "N")]
        version: Option<i64>,
        #[command(flatten)]
        format: Format,
    },
    /// Take the site down. It keeps its name
    Unpublish { id: String },
    /// Serve the site at domains of your own
    #[command(subcommand)]
    Domains(DomainCommand),
}

#[derive(Subcommand)]
pub enum DomainCommand {
    /// Ask for a domain, and print the DNS records to add
    Add(Named),
    /// Look for its TXT record, after which it leads to the site
    Verify(Named),
    /// Give it up
    Remove { id: String, domain: String },
}

#[derive(Args)]
pub struct Named {
    id: String,
    domain: String,
    #[command(flatten)]
    format: Format,
}

impl SiteCommand {
    pub async fn run(self, client: &Client) -> Result<ExitCode> {
        match self {
            Self::Publish {
                id,
                version,
                name,
                audience,
                confirm_access,
                format,
            } => {
                let run: Run = client
                    .post(
                        &["projects", &id, "publish"],
                        &NewPublication {
                            version,
                            name,
                            audience,
                            confirm_access,
                        },
                    )
                    .await?;

                let published =
                    watch::progress(client, &run.id).await?.run.status == Status::Succeeded;
                let site: Site = client.get(&["projects", &id, "site"]).await?;

                match format.json {
                    true => print::json(&site)?,
                    false => site
                        .url
                        .iter()
                        .filter(|_| published)
                        .try_for_each(|url| print::data(url))?,
                }

                let who = match client
                    .get::<Audiences>(&["projects", &id, "audience"])
                    .await?
                    .site
                {
                    Audience::Project => Some("those who may see the project"),
                    Audience::Members => Some("members"),
                    Audience::Public => None,
                };

                if let Some(who) = who.filter(|_| published) {
                    print::note(&format!(
                        "Only {who} can open it. `appkiln projects access {id}` changes that."
                    ));
                }

                return Ok(exit_code(published));
            }
            Self::Access {
                id,
                preview,
                site,
                format,
            } => {
                let route = ["projects", &id, "audience"];
                let now: Audiences = match preview.or(site) {
                    Some(_) => {
                        client
                            .patch(&route, &AudienceChange { preview, site })
                            .await?
                    }
                    None => client.get(&route).await?,
                };

                match format.json {
                    true => print::json(&now)?,
                    false => print::data(&format!(
                        "Preview  {}\nSite     {}",
                        print::word(now.preview),
                        print::word(now.site)
                    ))?,
                }
            }
            Self::Site {
                id,
                name: None,
                format,
            } => show(client.get(&["projects", &id, "site"]).await?, format)?,
            Self::Site { id, name, format } => show(
                client
                    .patch(&["projects", &id, "site"], &SiteChange { name })
                    .await?,
                format,
            )?,
            Self::Rollback {
                id,
                version,
                format,
            } => {
                let builds = client.get::<Site>(&["projects", &id, "site"]).await?.builds;
                let build_of = |version| {
                    let build = builds.into_iter().find(|build| build.version == version);
                    build
                        .map(|build| build.id)
                        .with_context(|| format!("version {version} has not been published"))
                };

                let rollback = Rollback {
                    build_id: version.map(build_of).transpose()?,
                    ..Rollback::default()
                };

                show(
                    client
                        .post(&["projects", &id, "site", "rollback"], &rollback)
                        .await?,
                    format,
                )?
            }
            Self::Unpublish { id } => {
                client.delete(&["projects", &id, "site"]).await?;
                print::note("The site is down. It keeps its name and its domains.");
            }
            Self::Domains(command) => command.run(client).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl DomainCommand {
    async fn run(self, client: &Client) -> Result<()> {
        let (domain, id, format): (Domain, _, _) = match self {
            Self::Add(Named { id, domain, format }) => (
                client
                    .post(&["projects", &id, "domains"], &NewDomain { name: domain })
                    .await?,
                id,
                format,
            ),
            Self::Verify(Named { id, domain, format }) => (
                client
                    .post(&["projects", &id, "domains", &domain, "verify"], &())
                    .await?,
                id,
                format,
            ),
            Self::Remove { id, domain } => {
                client
                    .delete(&["projects", &id, "domains", &domain])
                    .await?;
                print::note(&format!("{domain} no longer leads to the site."));
                return Ok(());
            }
        };

        let Domain {
            name,
            record_name,
            record_value,
            target,
            ..
        } = &domain;

        if format.json {
            print::json(&domain)?;
        } else if domain.verified {
            print::data(&domain.url)?;
        } else {
            let target = target.trim_matches(['[', ']']);
            let pointer = match target.parse::<IpAddr>() {
                Ok(IpAddr::V4(_)) => "A",
                Ok(IpAddr::V6(_)) => "AAAA",
                Err(_) => "CNAME",
            };

            let records = [
                ["TXT", record_name.as_str(), record_value.as_str()],
                [pointer, name.as_str(), target],
            ];
            print::table(
                ["TYPE", "NAME", "VALUE"],
                records.into_iter().map(|record| record.map(str::to_owned)),
            )?;
            print::note(&format!(
                "Add these DNS records, then run: appkiln projects domains verify {id} {name}"
            ));
        }

        Ok(())
    }
}

fn audience(word: &str) -> Result<Audience, &'static str> {
    serde_json::from_value(word.into()).map_err(|_| "it is project, members or public")
}

fn show(site: Site, format: Format) -> std::io::Result<()> {
    if format.json {
        return print::json(&site);
    }

    print::data(&format!("Name     {}", site.name.as_deref().unwrap_or("-")))?;
    print::data(&format!(
        "URL      {}",
        site.url.as_deref().unwrap_or("not published")
    ))?;

    for build in site.builds {
        let live = if site.build_id.as_ref() == Some(&build.id) {
            ", live"
        } else {
            ""
        };
        print::data(&format!(
            "Version  {}, published {}{live}",
            build.version,
            print::age(build.created_at)
        ))?;
    }

    site.domains.iter().try_for_each(|domain| {
        print::data(&format!(
            "Domain   {}{}",
            domain.name,
            if domain.verified {
                ""
            } else {
                ", not verified"
            }
        ))
    })
}
