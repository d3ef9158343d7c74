//! Writes a project's source and its built site to the folder that `build --out` names.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::cli::output;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::log::BuildEvent;
use crate::protocol::projects::{FileEntry, Project};

/// Fails unless `out` is missing or an empty folder.
pub fn check_out_folder(out: &Path) -> Result<()> {
    let is_empty = out
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        !out.exists() || is_empty,
        "{} is not an empty folder; give --out a new one",
        out.display()
    );
    Ok(())
}

/// Downloads the project's source into `out`, and the build's files into `out/dist`.
pub async fn save_files(
    client: &Client,
    project: &Project,
    build: Option<&BuildEvent>,
    out: &Path,
) -> Result<()> {
    let source = ["projects", project.id.as_str()];
    download_tree(client, source, "files", project.version, out).await?;

    if let Some(build) = build {
        let site = ["builds", build.build_id.as_str()];
        download_tree(client, site, "manifest", project.version, &out.join("dist")).await?;
    }

    output::note(&format!("The files are in {}", out.display()));
    Ok(())
}

/// Downloads each file that the route `{owner}/{listing}` lists, from `{owner}/files/{path}`.
///
/// Every listed path is parsed as a `ProjectPath`, so no server can cause a write outside `folder`.
async fn download_tree(
    client: &Client,
    owner: [&str; 2],
    listing: &str,
    version: Option<i64>,
    folder: &Path,
) -> Result<()> {
    let [collection, id] = owner;
    let query = [("version", version)];
    let listed = client.download(&[collection, id, listing], &query).await?;
    let listed: Page<FileEntry> = serde_json::from_slice(&listed)?;

    for entry in listed.items {
        let mut route = vec![collection, id, "files"];
        route.extend(entry.path.as_str().split('/'));
        let bytes = client.download(&route, &query).await?;

        let file = folder.join(entry.path.as_str());
        fs::create_dir_all(file.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&file, bytes))
            .map_err(|error| anyhow!("cannot write {}: {error}", file.display()))?;
    }
    Ok(())
}
