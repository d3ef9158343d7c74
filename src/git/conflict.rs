//! One file that both sides changed: how it merges, how its conflict is shown, and how that is
//! settled.

use std::collections::HashSet;

use bytes::Bytes;

use crate::files::LineMerge;
use crate::limits;
use crate::protocol::projects::{Conflict, ConflictKind, Hunk, ProjectPath, Side};
use crate::protocol::text::clip;

/// Files that a package manager writes. Pieces of two of them need not make a valid one.
const LOCK_FILES: [&str; 5] = [
    "bun.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];
/// How many of one file's hunks are shown.
const SHOWN_HUNKS: usize = 100;
/// How much of one side is shown in each hunk.
const SHOWN_SIDE_BYTES: usize = 16 * 1024;

/// A file that the project and the branch changed in different ways. A side that deleted it is
/// `None`.
pub struct ChangedFile {
    path: ProjectPath,
    project: Option<Bytes>,
    remote: Option<Bytes>,
    /// The merge by line. It is `None` unless both sides have the file as text that can be merged.
    lines: Option<LineMerge>,
}

impl ChangedFile {
    /// Merges the file by line, which takes a while for a long one. `base` is `None` if both sides
    /// added it.
    pub fn new(
        path: ProjectPath,
        base: Option<Bytes>,
        project: Option<Bytes>,
        remote: Option<Bytes>,
    ) -> Self {
        let lines = match (&project, &remote) {
            (Some(project), Some(remote)) => {
                LineMerge::new(&base.unwrap_or_default(), project, remote)
            }
            _ => None,
        };
        Self {
            path,
            project,
            remote,
            lines,
        }
    }

    /// Returns the merged file, if nothing in it conflicts.
    pub fn merged(&self) -> Option<Bytes> {
        let lines = self.lines.as_ref()?;
        if lines.conflicts().next().is_some() {
            return None;
        }
        Some(lines.preferring_ours().into())
    }

    /// Returns the file with its conflicts decided for `side`, or `None` if that deletes it.
    pub fn resolved_for(&self, side: Side) -> Option<Bytes> {
        if let Some(lines) = &self.lines
            && self.kind() == ConflictKind::Lines
        {
            return Some(match side {
                Side::Project => lines.preferring_ours().into(),
                Side::Remote => lines.preferring_theirs().into(),
            });
        }

        match side {
            Side::Project => self.project.clone(),
            Side::Remote => self.remote.clone(),
        }
    }

    /// Returns the number of the first line of `text` that is a conflict marker. A line that one of
    /// the sides has itself does not count.
    pub fn leftover_marker(&self, text: &str) -> Option<usize> {
        let sides = [&self.project, &self.remote]
            .map(|side| String::from_utf8_lossy(side.as_deref().unwrap_or(b"")));
        let original_markers: HashSet<_> = sides
            .iter()
            .flat_map(|side| side.lines())
            .filter(|line| is_marker(line))
            .collect();

        let index = text
            .lines()
            .position(|line| is_marker(line) && !original_markers.contains(line))?;
        Some(index + 1)
    }

    /// Describes the conflict. The size of its texts is taken out of `budget`, and they are left
    /// out once that is used up.
    pub fn describe(&self, budget: &mut usize) -> Conflict {
        let mut conflict = Conflict::new(self.path.clone(), self.kind());
        let project = self.project.as_deref().unwrap_or_default();
        let remote = self.remote.as_deref().unwrap_or_default();
        if project.contains(&0) || remote.contains(&0) {
            return conflict;
        }

        let hunks = match &self.lines {
            Some(lines) => lines
                .conflicts()
                .map(|hunk| (hunk.line, &hunk.ours[..], &hunk.theirs[..]))
                .collect(),
            None => vec![(1, project, remote)],
        };
        for (line, project, remote) in hunks.iter().take(SHOWN_HUNKS) {
            let hunk = Hunk {
                line: *line,
                project: excerpt_of_side(project),
                remote: excerpt_of_side(remote),
            };
            if !try_spend(budget, hunk.project.len() + hunk.remote.len()) {
                break;
            }

            conflict.hunks.push(hunk);
        }

        conflict.hunks_omitted = hunks.len() - conflict.hunks.len();

        let draft = match (&self.lines, conflict.kind) {
            (Some(lines), _) => lines.with_markers("project", "remote"),
            (None, ConflictKind::DeletedInProject) => remote.to_vec(),
            (None, ConflictKind::DeletedOnRemote) => project.to_vec(),
            (None, _) => return conflict,
        };
        if let Ok(text) = String::from_utf8(draft)
            && text.len() <= limits::SHOWN_FILE_BYTES
            && try_spend(budget, text.len())
        {
            conflict.text = Some(text);
        }

        conflict
    }

    fn kind(&self) -> ConflictKind {
        if self.project.is_none() {
            ConflictKind::DeletedInProject
        } else if self.remote.is_none() {
            ConflictKind::DeletedOnRemote
        } else if self.lines.is_none() || LOCK_FILES.contains(&self.path.file_name()) {
            ConflictKind::WholeFile
        } else {
            ConflictKind::Lines
        }
    }
}

fn is_marker(line: &str) -> bool {
    line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>") || line.trim_end() == "======="
}

fn excerpt_of_side(bytes: &[u8]) -> String {
    clip(&String::from_utf8_lossy(bytes), SHOWN_SIDE_BYTES)
}

/// Takes `size` out of `budget` if that much is left, and returns whether it did.
fn try_spend(budget: &mut usize, size: usize) -> bool {
    let fits = size <= *budget;
    if fits {
        *budget -= size;
    }
    fits
}
