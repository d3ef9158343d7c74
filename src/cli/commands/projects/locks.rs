//! `appkiln projects lock` and `unlock`: choose the files that the agent may not change.

use anyhow::{Result, ensure};
use clap::Args;

use crate::cli::args::Format;
use crate::cli::output;
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::projects::{FileEntry, Project, ProjectChange, ProjectPath};

#[derive(Args)]
pub struct LockArgs {
    id: String,
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    #[command(flatten)]
    format: Format,
}

/// Locks the given paths, and prints all locks.
///
/// A path that matches no file is rejected. It is probably a typo, which would leave the file that
/// was meant unprotected.
pub async fn lock(client: &Client, args: LockArgs) -> Result<()> {
    let project: Project = client.get(&["projects", &args.id]).await?;
    let files: Page<FileEntry> = client.get(&["projects", &args.id, "files"]).await?;

    let mut locked = project.locked;
    for path in &args.paths {
        let path = ProjectPath::new(path.trim_end_matches('/'))?;
        let exists = files.items.iter().any(|file| file.path.is_within(&path));
        ensure!(exists, "the project has no file or folder {path}");
        locked.push(path);
    }

    save_and_print(client, &args, locked).await
}

/// Unlocks the given paths, and prints the locks that remain.
pub async fn unlock(client: &Client, args: LockArgs) -> Result<()> {
    let id = &args.id;
    let project: Project = client.get(&["projects", id]).await?;

    let mut locked = project.locked;
    for path in &args.paths {
        let path = ProjectPath::new(path.trim_end_matches('/'))?;
        ensure!(
            locked.contains(&path),
            "{path} is not in the list of locks; `appkiln projects lock {id}` prints it"
        );
        locked.retain(|other| *other != path);
    }

    save_and_print(client, &args, locked).await
}

/// Saves the locks if any paths were given, and prints them as the server has them.
async fn save_and_print(
    client: &Client,
    args: &LockArgs,
    mut locked: Vec<ProjectPath>,
) -> Result<()> {
    if !args.paths.is_empty() {
        let change = ProjectChange {
            locked: Some(locked.iter().map(ToString::to_string).collect()),
            ..ProjectChange::default()
        };
        let project: Project = client.patch(&["projects", &args.id], &change).await?;
        locked = project.locked;
    }

    if args.format.json {
        return Ok(output::json(&locked)?);
    }

    for path in &locked {
        output::line(path.as_str())?;
    }
    Ok(())
}
