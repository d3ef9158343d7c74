//! Merges a branch's files into a project's.

use std::collections::BTreeMap;
use std::time::Instant;

use bytes::Bytes;

use super::GitError;
use super::conflict::ChangedFile;
use crate::files::{Files, FilesError, Tree};
use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::projects::{
    Conflict, ConflictKind, Conflicts, FileChange, NewPull, ProjectPath, Resolution, Side,
};

/// How much text one response shows, for all conflicts together.
const SHOWN_CONFLICT_BYTES: usize = 4 << 20;

/// The three trees of a merge.
pub struct MergeSides<'a> {
    /// The branch's files when the project last had all of them.
    pub base: &'a Tree,
    pub project: &'a Tree,
    pub remote: &'a Tree,
    /// Identifies this state of the project and the branch, so that resolutions for its conflicts
    /// are applied to no other.
    pub id: String,
}

/// Merges by line, and settles the conflicts as `request` says. Any that it leaves open stop the
/// merge.
pub async fn merge(
    files: &Files,
    sides: &MergeSides<'_>,
    request: &NewPull,
) -> Result<Tree, GitError> {
    match &request.conflict_id {
        Some(id) if *id != sides.id => return Err(GitError::Moved),
        None if !request.resolutions.is_empty() => return Err(GitError::NoConflictId),
        _ => {}
    }

    let mut merger = Merger {
        files,
        sides,
        keep: request.keep,
        resolutions: request.resolutions.clone(),
        tree: sides.project.clone(),
        contents: Vec::new(),
        conflicts: Vec::new(),
        text_budget: SHOWN_CONFLICT_BYTES,
    };

    let clashes = folder_clashes(sides);
    for path in &clashes {
        merger.merge_folder(path)?;
    }

    let started = Instant::now();
    for change in sides.remote.changes_since(sides.base) {
        if started.elapsed() > limits::GIT_TIMEOUT {
            return Err(GitError::Timeout);
        }
        if !clashes.iter().any(|clash| change.path.is_within(clash)) {
            merger.merge_file(change).await?;
        }
    }

    merger.finish().await
}

/// A merge that is under way.
struct Merger<'a> {
    files: &'a Files,
    sides: &'a MergeSides<'a>,
    keep: Option<Side>,
    /// The resolutions that have not been used yet.
    resolutions: BTreeMap<ProjectPath, Resolution>,
    tree: Tree,
    /// The merged files, which are stored only if the whole merge succeeds.
    contents: Vec<(ProjectPath, Bytes)>,
    conflicts: Vec<Conflict>,
    /// How much more of the conflicts' text can be shown.
    text_budget: usize,
}

impl Merger<'_> {
    /// Merges one of the branch's changes into the project.
    async fn merge_file(&mut self, change: FileChange) -> Result<(), GitError> {
        let FileChange {
            path,
            before,
            after,
        } = change;

        let in_project = self
            .sides
            .project
            .get(path.as_str())
            .map(|entry| entry.hash.clone());
        if in_project == before || in_project == after {
            self.tree.copy_from(self.sides.remote, &path);
            return Ok(());
        }

        let base = self.read(before).await?;
        let project = self.read(in_project).await?;
        let remote = self.read(after).await?;
        let file_path = path.clone();
        let merging =
            tokio::task::spawn_blocking(move || ChangedFile::new(file_path, base, project, remote));
        let file = merging
            .await
            .map_err(|error| GitError::Failed(error.to_string()))?;

        if let Some(merged) = file.merged() {
            self.contents.push((path, merged));
            return Ok(());
        }

        match self.resolution(&path) {
            None => self.conflicts.push(file.describe(&mut self.text_budget)),
            Some(Resolution::Keep(side)) => match file.resolved_for(side) {
                Some(content) => self.contents.push((path, content)),
                None => self.tree.remove(&path),
            },
            Some(Resolution::Text(text)) => {
                if let Some(line) = file.leftover_marker(&text) {
                    return Err(GitError::Resolution(
                        path,
                        format!("line {line} is still a conflict marker"),
                    ));
                }
                self.contents.push((path, text.into()));
            }
        }

        Ok(())
    }

    /// Settles a path that is a file on one side and a folder on the other.
    fn merge_folder(&mut self, path: &ProjectPath) -> Result<(), GitError> {
        match self.resolution(path) {
            None => {
                let is_file = self.sides.project.get(path.as_str()).is_some();
                let kind = if is_file {
                    ConflictKind::FolderOnRemote
                } else {
                    ConflictKind::FolderInProject
                };
                self.conflicts.push(Conflict::new(path.clone(), kind));
            }
            Some(Resolution::Keep(Side::Project)) => {}
            Some(Resolution::Keep(Side::Remote)) => self
                .tree
                .restore(self.sides.remote, |file| file.is_within(path)),
            Some(Resolution::Text(_)) => {
                return Err(GitError::Resolution(
                    path.clone(),
                    "one side has a folder there, so choose a side".into(),
                ));
            }
        }
        Ok(())
    }

    /// Takes the resolution for `path`, or else the side that the request keeps by default.
    fn resolution(&mut self, path: &ProjectPath) -> Option<Resolution> {
        self.resolutions
            .remove(path)
            .or(self.keep.map(Resolution::Keep))
    }

    async fn read(&self, hash: Option<Digest>) -> Result<Option<Bytes>, GitError> {
        match hash {
            Some(hash) => Ok(Some(self.files.get(&hash).await?)),
            None => Ok(None),
        }
    }

    /// Stores the merged files, unless a conflict is open or a resolution was not needed.
    async fn finish(mut self) -> Result<Tree, GitError> {
        if let Some((path, _)) = self.resolutions.pop_first() {
            return Err(GitError::Resolution(path, "it has no conflict".into()));
        }

        if !self.conflicts.is_empty() {
            return Err(GitError::Conflict(Conflicts {
                conflict_id: self.sides.id.clone(),
                files: self.conflicts,
            }));
        }

        for (path, content) in self.contents {
            self.files.write(&mut self.tree, path, content).await?;
        }

        self.tree.check().map_err(FilesError::from)?;
        Ok(self.tree)
    }
}

/// Returns the paths where one side wrote a file, and the other wrote files in a folder of the same
/// name.
fn folder_clashes(sides: &MergeSides<'_>) -> Vec<ProjectPath> {
    let wrote =
        |side: &Tree, path: &ProjectPath| side.get(path.as_str()) != sides.base.get(path.as_str());

    let mut clashes = Vec::new();
    for (one, other) in [(sides.project, sides.remote), (sides.remote, sides.project)] {
        for (path, _) in one.iter() {
            if wrote(one, path)
                && other
                    .paths_under(path.as_str())
                    .any(|inner| wrote(other, inner))
            {
                clashes.push(path.clone());
            }
        }
    }

    clashes
}
