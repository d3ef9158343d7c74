//! `appkiln projects variables`: sets a project's build-time variables.

use anyhow::{Result, ensure};
use clap::Args;

use crate::cli::args::{Format, parse_assignment};
use crate::cli::output;
use crate::client::Client;
use crate::protocol::projects::{Project, ProjectChange};

#[derive(Args)]
pub struct VariablesArgs {
    id: String,
    /// Names start with VITE_ or NEXT_PUBLIC_. Every visitor can read the values
    #[arg(value_name = "NAME=VALUE", value_parser = parse_assignment)]
    set: Vec<(String, String)>,
    /// Remove this variable
    #[arg(long, value_name = "NAME")]
    unset: Vec<String>,
    #[command(flatten)]
    format: Format,
}

/// Applies the changes, if there are any, and prints all variables.
pub async fn run(client: &Client, args: VariablesArgs) -> Result<()> {
    let id = &args.id;
    let mut project: Project = client.get(&["projects", id]).await?;

    if !args.set.is_empty() || !args.unset.is_empty() {
        let mut variables = project.variables;
        for name in &args.unset {
            let removed = variables.remove(name);
            ensure!(removed.is_some(), "the project has no variable {name}");
        }
        variables.extend(args.set);

        let change = ProjectChange {
            variables: Some(variables),
            ..ProjectChange::default()
        };
        project = client.patch(&["projects", id], &change).await?;
        output::note(&format!(
            "They apply from the next build: `appkiln projects rebuild {id}`, or publish again."
        ));
    }

    if args.format.json {
        return Ok(output::json(&project.variables)?);
    }

    for (name, value) in &project.variables {
        output::line(&format!("{name}={value}"))?;
    }
    Ok(())
}
