//! `appkiln projects export`: saves a version as a zip.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use crate::cli::args::parse_serde;
use crate::cli::output::{self, watch_run};
use crate::client::Client;
use crate::protocol::projects::Project;
use crate::protocol::runs::Run;
use crate::protocol::sites::ExportFormat;
use crate::protocol::text::slug;

#[derive(Args)]
pub struct ExportArgs {
    id: String,
    /// The latest if left out
    #[arg(long, value_name = "N")]
    version: Option<i64>,
    /// A file that does not exist yet, or - for stdout; named after the project if left out
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// source, git (with a commit for each version) or site (built)
    #[arg(long, default_value = "source", value_parser = parse_serde::<ExportFormat>)]
    format: ExportFormat,
}

impl ExportArgs {
    /// Returns whether a run has to build the site before it can be downloaded.
    pub fn needs_build(&self) -> bool {
        self.format == ExportFormat::Site
    }
}

/// Downloads the zip to a new file or to stdout.
pub async fn run(client: &Client, args: ExportArgs) -> Result<()> {
    let project: Project = client.get(&["projects", &args.id]).await?;
    let version = args.version.or(project.version);

    if args.needs_build() {
        let number = version.context("the project has no version yet")?;
        build_site(client, &args.id, number).await?;
    }

    let query = (("version", version), ("format", args.format));
    let zip = client
        .download(&["projects", &args.id, "export"], &query)
        .await?;

    let path = match args.out {
        Some(path) if path.as_os_str() == "-" => return Ok(output::bytes(&zip)?),
        Some(path) => path,
        None => args.format.file_name(&slug(&project.name)).into(),
    };

    File::create_new(&path)
        .and_then(|mut file| file.write_all(&zip))
        .map_err(|error| {
            let path = path.display();
            anyhow!("cannot write {path}: {error}. Name another file with --out")
        })?;
    Ok(output::line(&path.to_string_lossy())?)
}

async fn build_site(client: &Client, id: &str, version: i64) -> Result<()> {
    let route = ["projects", id, "versions", &version.to_string(), "package"];
    let run: Run = client.post(&route, &()).await?;

    let finished = watch_run(client, &run.id).await?;
    ensure!(finished.succeeded(), "nothing was saved");
    Ok(())
}
