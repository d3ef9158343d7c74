//! `appkiln projects domains`: serves a site at custom domains.

use std::net::IpAddr;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::cli::args::Format;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::sites::{Domain, NewDomain};

#[derive(Subcommand)]
pub enum DomainCommand {
    /// Add a domain, and print the DNS records that it needs
    Add(DomainArgs),
    /// Look for a domain's TXT record, after which the domain leads to the site
    Verify(DomainArgs),
    /// Remove a domain
    Remove { id: String, domain: String },
}

#[derive(Args)]
pub struct DomainArgs {
    id: String,
    domain: String,
    #[command(flatten)]
    format: Format,
}

/// Runs a `projects domains` subcommand.
pub async fn run(client: &Client, command: DomainCommand) -> Result<()> {
    match command {
        DomainCommand::Add(args) => {
            let route = ["projects", &args.id, "domains"];
            let domain = client
                .post(&route, &NewDomain { name: args.domain })
                .await?;
            print_domain(&domain, &args.id, args.format)
        }
        DomainCommand::Verify(args) => {
            let route = ["projects", &args.id, "domains", &args.domain, "verify"];
            let domain = client.post(&route, &()).await?;
            print_domain(&domain, &args.id, args.format)
        }
        DomainCommand::Remove { id, domain } => {
            client
                .delete(&["projects", &id, "domains", &domain])
                .await?;
            output::note(&format!("{domain} no longer leads to the site."));
            Ok(())
        }
    }
}

/// Prints a verified domain's URL, or else the DNS records that it still needs.
fn print_domain(domain: &Domain, project_id: &str, format: Format) -> Result<()> {
    if format.json || domain.verified {
        return Ok(output::json_or_line(format, domain, &domain.url)?);
    }

    let name = domain.name.as_str();
    let target = domain.target.trim_matches(['[', ']']);
    let record_type = match target.parse::<IpAddr>() {
        Ok(IpAddr::V4(_)) => "A",
        Ok(IpAddr::V6(_)) => "AAAA",
        Err(_) => "CNAME",
    };

    let records = [
        ["TXT", &domain.record_name, &domain.record_value].map(str::to_owned),
        [record_type, name, target].map(str::to_owned),
    ];
    output::table(["TYPE", "NAME", "VALUE"], records)?;
    output::note(&format!(
        "Add these DNS records, then run: appkiln projects domains verify {project_id} {name}"
    ));
    Ok(())
}
