//! `appkiln projects import`: creates a project from an archive, a folder or a git repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use url::Url;
use walkdir::WalkDir;

use super::watch::watch_first_build;
use crate::cli::args::Format;
use crate::cli::files::read_bounded;
use crate::cli::output;
use crate::client::Client;
use crate::intake::{self, Imported, Intake};
use crate::protocol::projects::NewImport;
use crate::{git, limits};

const ROUTE: &[&str] = &["projects", "import"];

#[derive(Args)]
pub struct ImportArgs {
    /// A .zip, a .tar.gz, a folder, or a git repository's https:// or file:// address
    #[arg(value_name = "PATH_OR_GIT_URL")]
    source: String,
    /// Named after the folder or the repository if left out
    #[arg(long)]
    name: Option<String>,
    /// The git branch to import. With it, a folder is read as a git repository
    #[arg(long)]
    branch: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Imports the source and follows the first build.
///
/// The server clones a remote repository itself. It never reads this machine's paths, so anything
/// local is uploaded as an archive.
pub async fn run(client: &Client, args: ImportArgs) -> Result<ExitCode> {
    let is_remote = args.source.starts_with("https://") || args.source.starts_with("http://");

    let started = if is_remote {
        let request = NewImport {
            url: args.source,
            branch: args.branch,
            name: args.name,
        };
        client.post(ROUTE, &request).await?
    } else {
        let archive = archive_local_source(&args.source, args.branch.as_deref()).await?;
        client
            .upload(ROUTE, &[("name", args.name)], archive)
            .await?
    };

    watch_first_build(client, started, args.format).await
}

/// Reads a local archive, or packs a local folder or repository into one.
async fn archive_local_source(source: &str, branch: Option<&str>) -> Result<Vec<u8>> {
    let url_path = file_url_path(source);
    let path = url_path.as_deref().unwrap_or(Path::new(source));
    let path = path.canonicalize().map_err(|error| {
        anyhow!(
            "cannot read {source}: {error}. A git repository's address starts with https:// or \
             file://"
        )
    })?;

    if path.is_file() {
        ensure!(
            branch.is_none(),
            "--branch is for a git repository, and {source} is a file"
        );
        return read_archive(&path);
    }

    let is_bare_repository = path.join("HEAD").is_file() && path.join("objects").is_dir();
    let imported = if url_path.is_some() || branch.is_some() || is_bare_repository {
        let address = git::Address::local(&path.to_string_lossy());
        git::clone(&address, branch, None).await?.imported
    } else {
        read_folder(&path)?
    };

    for note in &imported.notes {
        output::note(note);
    }
    Ok(intake::pack(&root_folder_name(&path), imported.files)?)
}

/// Returns the path that `source` names, if it is a `file://` URL.
fn file_url_path(source: &str) -> Option<PathBuf> {
    match Url::parse(source) {
        Ok(url) if url.scheme() == "file" => url.to_file_path().ok(),
        _ => None,
    }
}

/// Returns the name of the archive's top folder, after which the server names the project.
fn root_folder_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".git");

    if name.is_empty() || Intake::is_dropped(name) {
        "app".to_owned()
    } else {
        name.to_owned()
    }
}

fn read_archive(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_bounded(path, "archive", limits::IMPORT_BYTES)?;
    ensure!(
        bytes.len() <= limits::IMPORT_BYTES,
        "an archive may have {} MiB at most",
        limits::IMPORT_BYTES >> 20
    );
    Ok(bytes)
}

/// Reads a folder by the rules for imported files, without entering the folders that they exclude.
fn read_folder(root: &Path) -> Result<Imported> {
    let mut intake = Intake::default();
    let mut walk = WalkDir::new(root).min_depth(1).into_iter();

    while let Some(entry) = walk.next().transpose()? {
        let source = entry.path();
        let file_type = entry.file_type();
        let Some(name) = source.strip_prefix(root)?.to_str() else {
            bail!("the name of {} is not UTF-8", source.display());
        };

        let Some(path) = intake.register(name)? else {
            if file_type.is_dir() {
                walk.skip_current_dir();
            }
            continue;
        };

        if file_type.is_file() {
            intake.reserve(&path, entry.metadata()?.len())?;
            let bytes = fs::read(source)
                .map_err(|error| anyhow!("cannot read {}: {error}", source.display()))?;
            intake.add(path, bytes.into());
        } else if !file_type.is_dir() {
            let link_target = source.read_link().unwrap_or_default();
            intake.skip(path, &link_target.to_string_lossy())?;
        }
    }

    Ok(intake.finish(true)?)
}
