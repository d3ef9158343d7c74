//! `appkiln projects import`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use walkdir::WalkDir;

use super::args::Format;
use super::{print, read_file, versions};
use crate::client::Client;
use crate::intake::{self, Imported, Intake};
use crate::protocol::projects::NewImport;
use crate::{git, limits};

#[derive(Args)]
pub struct ImportArgs {
    /// A .zip, a .tar.gz, a folder, or a git repository's https:// or file:// address
    #[arg(value_name = "PATH_OR_GIT_URL")]
    source: String,
    /// Named after the folder or the repository if left out
    #[arg(long)]
    name: Option<String>,
    /// Of a git repository. With it, a folder is read as one
    #[arg(long)]
    branch: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(
    client: &Client,
    ImportArgs {
        source,
        name,
        branch,
        format,
    }: ImportArgs,
) -> Result<ExitCode> {
    const ROUTE: &[&str] = &["projects", "import"];
    let started = if source.starts_with("https://") || source.starts_with("http://") {
        client
            .post(
                ROUTE,
                &NewImport {
                    url: source,
                    branch,
                    name,
                },
            )
            .await?
    } else {
        client
            .upload(
                ROUTE,
                &[("name", name)],
                archive(&source, branch.as_deref()).await?,
            )
            .await?
    };

    versions::first_build(client, started, format).await
}

/// The server never reads this machine's paths: what is here is sent as an archive.
async fn archive(source: &str, branch: Option<&str>) -> Result<Vec<u8>> {
    let file_url = url::Url::parse(source)
        .ok()
        .filter(|url| url.scheme() == "file")
        .and_then(|url| url.to_file_path().ok());
    let path = file_url.as_deref().unwrap_or(Path::new(source)).canonicalize().map_err(|error| {
        anyhow::anyhow!("cannot read {source}: {error}. A git repository's address starts with https:// or file://")
    })?;
    if path.is_file() {
        ensure!(
            branch.is_none(),
            "--branch is for a git repository, and {source} is a file"
        );
        let bytes = read_file(&path, "archive", limits::IMPORT_BYTES)?;
        ensure!(
            bytes.len() <= limits::IMPORT_BYTES,
            "an archive may have {} MiB at most",
            limits::IMPORT_BYTES >> 20
        );
        return Ok(bytes);
    }

    let is_bare = path.join("HEAD").is_file() && path.join("objects").is_dir();
    let Imported { files, notes, .. } = match file_url.is_some() || branch.is_some() || is_bare {
        true => {
            git::clone(&git::Address::local(&path.to_string_lossy()), branch, None)
                .await?
                .imported
        }
        false => folder(&path)?,
    };
    notes.iter().for_each(|note| print::note(note));
    let name = path
        .file_name()
        .map_or("app".into(), |name| name.to_string_lossy());
    let name = name.trim_end_matches(".git");

    Ok(intake::pack(
        if name.is_empty() || Intake::is_dropped(name) {
            "app"
        } else {
            name
        },
        files,
    )?)
}

fn folder(root: &Path) -> Result<Imported> {
    let mut intake = Intake::default();
    let mut walk = WalkDir::new(root).min_depth(1).into_iter();
    while let Some(entry) = walk.next().transpose()? {
        let Some(name) = entry.path().strip_prefix(root)?.to_str() else {
            bail!("the name of {} is not UTF-8", entry.path().display());
        };

        let unreadable = |error| anyhow!("cannot read {}: {error}", entry.path().display());
        match (intake.meet(name)?, entry.file_type()) {
            (None, kind) if kind.is_dir() => walk.skip_current_dir(),
            (Some(path), kind) if kind.is_file() => {
                intake.admit(&path, entry.metadata()?.len())?;
                intake.add(
                    path,
                    std::fs::read(entry.path()).map_err(unreadable)?.into(),
                );
            }
            (Some(path), kind) if !kind.is_dir() => intake.skip(
                path,
                &entry
                    .path()
                    .read_link()
                    .unwrap_or_default()
                    .to_string_lossy(),
            )?,
            _ => {}
        }
    }

    Ok(intake.finish(true)?)
}
