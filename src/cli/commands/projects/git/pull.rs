//! `appkiln git pull`: merges a branch, shows any conflicts, and sends the user's resolutions.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::cli::args::{Format, parse_serde};
use crate::cli::output::{self, exit_code, watch_run};
use crate::client::Client;
use crate::protocol::projects::{
    Conflict, ConflictKind, Conflicts, NewPull, ProjectPath, Pulled, Resolution, Side,
};

#[derive(Args)]
pub struct PullArgs {
    id: String,
    /// The side that wins the conflicts that no other flag resolves: project or remote
    #[arg(long, value_name = "SIDE", value_parser = parse_serde::<Side>)]
    keep: Option<Side>,
    /// The id that was shown with the conflicts. Nothing is pulled if either side has changed since
    #[arg(long, value_name = "ID")]
    conflict: Option<String>,
    /// Resolve this file's conflicts with the project's side
    #[arg(long, value_name = "PATH", requires = "conflict")]
    #[arg(value_parser = parse_serde::<ProjectPath>)]
    keep_project: Vec<ProjectPath>,
    /// Resolve this file's conflicts with the remote's side
    #[arg(long, value_name = "PATH", requires = "conflict")]
    #[arg(value_parser = parse_serde::<ProjectPath>)]
    keep_remote: Vec<ProjectPath>,
    /// Resolve the file at PATH with the text of FILE, which is on this machine
    #[arg(long, value_name = "PATH=FILE", requires = "conflict")]
    #[arg(value_parser = parse_path_and_file)]
    text: Vec<(ProjectPath, PathBuf)>,
    /// Write the files that conflict to this folder, with conflict markers, to be edited for --text
    #[arg(long, value_name = "DIR")]
    write_conflicts: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

impl PullArgs {
    /// Builds the request, reading the files that `--text` names.
    fn to_request(&self) -> Result<NewPull> {
        let mut given = Vec::new();
        for path in &self.keep_project {
            given.push((path, Resolution::Keep(Side::Project)));
        }
        for path in &self.keep_remote {
            given.push((path, Resolution::Keep(Side::Remote)));
        }
        for (path, file) in &self.text {
            let text = fs::read_to_string(file)
                .with_context(|| format!("cannot read {}", file.display()))?;
            given.push((path, Resolution::Text(text)));
        }

        let mut resolutions = BTreeMap::new();
        for (path, resolution) in given {
            let earlier = resolutions.insert(path.clone(), resolution);
            ensure!(earlier.is_none(), "{path} is settled twice");
        }

        Ok(NewPull {
            keep: self.keep,
            resolutions,
            conflict_id: self.conflict.clone(),
        })
    }
}

/// Pulls, follows the build of the merged version, and prints the commit's id.
pub async fn run(client: &Client, args: PullArgs) -> Result<ExitCode> {
    let request = args.to_request()?;
    let mut pulled: Pulled = match client.post(&["projects", &args.id, "pull"], &request).await {
        Ok(pulled) => pulled,
        Err(error) => {
            if let Some(conflicts) = error.details("diverged") {
                print_conflicts(&conflicts, args.format)?;
                if let Some(folder) = &args.write_conflicts {
                    write_conflicts(&conflicts, folder)?;
                }
            }
            return Err(error.into());
        }
    };

    let mut succeeded = true;
    if let Some(run) = &mut pulled.run {
        let finished = watch_run(client, &run.id).await?;
        succeeded = finished.succeeded();
        *run = finished.run;
    } else {
        output::note("The project has all that the branch has.");
    }

    output::json_or_line(args.format, &pulled, &pulled.commit)?;
    Ok(exit_code(succeeded))
}

fn print_conflicts(conflicts: &Conflicts, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(conflicts);
    }

    for conflict in &conflicts.files {
        output::note(&describe_conflict(conflict));
    }

    output::note(&format!(
        "To settle them, pull again with --conflict {} and, for each file, one of:\n  \
         --keep-project PATH\n  \
         --keep-remote PATH\n  \
         --text PATH=FILE (--write-conflicts DIR gives you files to edit)",
        conflicts.conflict_id
    ));
    Ok(())
}

/// Says why a file conflicts, and shows each conflicting hunk between git's markers.
fn describe_conflict(conflict: &Conflict) -> String {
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

    let mut lines = vec![format!("{}: {cause}", conflict.path)];
    for hunk in &conflict.hunks {
        lines.push(format!("<<<<<<< project, line {}", hunk.line));
        lines.extend(hunk.project.lines().map(str::to_owned));
        lines.push("=======".to_owned());
        lines.extend(hunk.remote.lines().map(str::to_owned));
        lines.push(">>>>>>> remote".to_owned());
    }

    let omitted = conflict.hunks_omitted;
    if omitted > 0 {
        lines.push(format!("[{omitted} more places are not shown]"));
    }

    lines.join("\n") + "\n"
}

/// Writes each conflicting text file into `folder`, with conflict markers. It overwrites no file,
/// since that may hold the user's edits.
fn write_conflicts(conflicts: &Conflicts, folder: &Path) -> Result<()> {
    for conflict in &conflicts.files {
        let Some(text) = &conflict.text else { continue };
        let file = folder.join(conflict.path.as_str());

        fs::create_dir_all(file.parent().unwrap_or(folder))
            .and_then(|()| File::create_new(&file)?.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", file.display()))?;
        output::note(&format!("Wrote {}", file.display()));
    }
    Ok(())
}

fn parse_path_and_file(text: &str) -> Result<(ProjectPath, PathBuf)> {
    let (path, file) = text.split_once('=').context("give it as PATH=FILE")?;
    Ok((ProjectPath::new(path)?, file.into()))
}
