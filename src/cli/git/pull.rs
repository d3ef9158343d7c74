//! `appkiln git pull`: it shows conflicts, and sends the user's resolutions of them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::details;
use crate::cli::args::{Format, by_name};
use crate::cli::{exit_code, print, watch};
use crate::client::Client;
use crate::protocol::log::Status;
use crate::protocol::projects::{
    Conflict, ConflictKind, Conflicts, NewPull, ProjectPath, Pulled, Resolution, Side,
};

/// The flags that settle conflicts.
#[derive(Args)]
pub struct Settling {
    /// Who wins the conflicts that no other flag settles: project or remote
    #[arg(long, value_name = "SIDE", value_parser = by_name::<Side>)]
    keep: Option<Side>,
    /// The id that was shown with the conflicts. Nothing is pulled if either side has changed since
    #[arg(long, value_name = "ID")]
    conflict: Option<String>,
    /// Settle this file's conflicts with the project's side
    #[arg(long, value_name = "PATH", requires = "conflict", value_parser = by_name::<ProjectPath>)]
    keep_project: Vec<ProjectPath>,
    /// Settle this file's conflicts with the remote's side
    #[arg(long, value_name = "PATH", requires = "conflict", value_parser = by_name::<ProjectPath>)]
    keep_remote: Vec<ProjectPath>,
    /// Settle the file at PATH with the text of FILE, which is on this machine
    #[arg(long, value_name = "PATH=FILE", requires = "conflict", value_parser = path_and_file)]
    text: Vec<(ProjectPath, PathBuf)>,
    /// Write the files that conflict to this folder, with conflict markers, to be edited for --text
    #[arg(long, value_name = "DIR")]
    write_conflicts: Option<PathBuf>,
}

impl Settling {
    fn request(&self) -> Result<NewPull> {
        let mut given = Vec::new();
        given.extend(
            self.keep_project
                .iter()
                .map(|path| (path, Resolution::Keep(Side::Project))),
        );
        given.extend(
            self.keep_remote
                .iter()
                .map(|path| (path, Resolution::Keep(Side::Remote))),
        );

        for (path, file) in &self.text {
            let text = std::fs::read_to_string(file)
                .with_context(|| format!("cannot read {}", file.display()))?;
            given.push((path, Resolution::Text(text)));
        }

        let mut resolutions = BTreeMap::new();
        for (path, resolution) in given {
            ensure!(
                resolutions.insert(path.clone(), resolution).is_none(),
                "{path} is settled twice"
            );
        }

        Ok(NewPull {
            keep: self.keep,
            resolutions,
            conflict_id: self.conflict.clone(),
        })
    }
}

pub async fn run(
    client: &Client,
    id: &str,
    settling: Settling,
    format: Format,
) -> Result<ExitCode> {
    let mut pulled: Pulled = match client
        .post(&["projects", id, "pull"], &settling.request()?)
        .await
    {
        Ok(pulled) => pulled,
        Err(error) => {
            if let Some(conflicts) = details(&error, "diverged") {
                show_conflicts(&conflicts, format)?;
                if let Some(folder) = &settling.write_conflicts {
                    write_conflicts(&conflicts, folder)?;
                }
            }
            return Err(error.into());
        }
    };

    match &mut pulled.run {
        Some(run) => *run = watch::progress(client, &run.id).await?.run,
        None => print::note("The project has all that the branch has."),
    }

    if format.json {
        print::json(&pulled)
    } else {
        print::data(&pulled.commit)
    }?;

    Ok(exit_code(
        pulled.run.is_none_or(|run| run.status == Status::Succeeded),
    ))
}

fn show_conflicts(conflicts: &Conflicts, format: Format) -> std::io::Result<()> {
    if format.json {
        return print::json(conflicts);
    }

    for conflict in &conflicts.files {
        print::note(&describe(conflict));
    }

    print::note(&format!(
        "To settle them, pull again with --conflict {} and, for each file, one of:\n  \
         --keep-project PATH\n  --keep-remote PATH\n  --text PATH=FILE (--write-conflicts DIR gives you files to edit)",
        conflicts.conflict_id
    ));
    Ok(())
}

fn describe(conflict: &Conflict) -> String {
    let cause = match conflict.kind {
        ConflictKind::Lines => "both sides changed the same lines",
        ConflictKind::WholeFile => {
            "both sides changed it, and the side that you keep is taken whole"
        }
        ConflictKind::DeletedInProject => "the project deleted it, and the remote changed it",
        ConflictKind::DeletedOnRemote => "the remote deleted it, and the project changed it",
        ConflictKind::FolderInProject => "it is a folder in the project, and a file on the remote",
        ConflictKind::FolderOnRemote => "it is a file in the project, and a folder on the remote",
    };

    let whole_lines = |side: &str| {
        side.lines()
            .map(|line| format!("{line}\n"))
            .collect::<String>()
    };

    let mut text = format!("{}: {cause}\n", conflict.path);
    for hunk in &conflict.hunks {
        text.push_str(&format!(
            "<<<<<<< project, line {}\n{}",
            hunk.line,
            whole_lines(&hunk.project)
        ));
        text.push_str(&format!(
            "=======\n{}>>>>>>> remote\n",
            whole_lines(&hunk.remote)
        ));
    }

    if conflict.hunks_omitted > 0 {
        text.push_str(&format!(
            "[{} more places are not shown]\n",
            conflict.hunks_omitted
        ));
    }

    text
}

/// Overwrites no file, since it may hold the user's edits.
fn write_conflicts(conflicts: &Conflicts, folder: &Path) -> Result<()> {
    for conflict in &conflicts.files {
        let Some(text) = &conflict.text else { continue };

        let file = folder.join(conflict.path.as_str());

        let write = || {
            std::fs::create_dir_all(file.parent().unwrap_or(folder))?;
            std::fs::File::create_new(&file)?.write_all(text.as_bytes())
        };
        write().with_context(|| format!("cannot write {}", file.display()))?;
        print::note(&format!("Wrote {}", file.display()));
    }
    Ok(())
}

fn path_and_file(given: &str) -> Result<(ProjectPath, PathBuf)> {
    let (path, file) = given.split_once('=').context("give it as PATH=FILE")?;
    Ok((ProjectPath::new(path)?, file.into()))
}
