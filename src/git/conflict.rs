//! One file that both sides changed: how it merges, how its conflict is shown, and how that is settled.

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
/// How many of one file's conflicting places are shown.
const SHOWN_HUNKS: usize = 100;
/// How much of one side is shown at each place.
const SHOWN_SIDE_BYTES: usize = 16 * 1024;

/// A file that the project and the branch changed in different ways. A side that deleted it is `None`.
pub struct ChangedFile {
    path: ProjectPath,
    project: Option<Bytes>,
    remote: Option<Bytes>,
    /// `None` unless both sides have it as text that can be merged.
    lines: Option<LineMerge>,
}

impl ChangedFile {
    /// Merges the file by line, which takes a while for a long one. `base` is `None` if both sides added it.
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

    /// The merged file, if nothing in it conflicts.
    pub fn merged(&self) -> Option<Bytes> {
        let lines = self
            .lines
            .as_ref()
            .filter(|lines| lines.conflicts().next().is_none())?;
        Some(lines.preferring_ours().into())
    }

    /// The file with its conflicts decided for `side`, or `None` if that deletes it.
    pub fn keeping(&self, side: Side) -> Option<Bytes> {
        let lines = self
            .lines
            .as_ref()
            .filter(|_| self.kind() == ConflictKind::Lines);
        match (lines, side) {
            (Some(lines), Side::Project) => Some(lines.preferring_ours().into()),
            (Some(lines), Side::Remote) => Some(lines.preferring_theirs().into()),
            (None, Side::Project) => self.project.clone(),
            (None, Side::Remote) => self.remote.clone(),
        }
    }

    /// The number of the first line of `text` that is a conflict marker, unless one of the sides has that line itself.
    pub fn leftover_marker(&self, text: &str) -> Option<usize> {
        let sides = [&self.project, &self.remote]
            .map(|side| String::from_utf8_lossy(side.as_deref().unwrap_or(b"")));
        let own: HashSet<_> = sides
            .iter()
            .flat_map(|side| side.lines())
            .filter(is_marker)
            .collect();

        let index = text
            .lines()
            .position(|line| is_marker(&line) && !own.contains(line))?;
        Some(index + 1)
    }

    /// Describes the conflict. Its texts are taken out of `room`, and left out when that is used up.
    pub fn describe(&self, room: &mut usize) -> Conflict {
        let mut conflict = Conflict::new(self.path.clone(), self.kind());
        let project = self.project.as_deref().unwrap_or_default();
        let remote = self.remote.as_deref().unwrap_or_default();
        if project.contains(&0) || remote.contains(&0) {
            return conflict;
        }

        let places = match &self.lines {
            Some(lines) => lines
                .conflicts()
                .map(|place| (place.line, &place.ours[..], &place.theirs[..]))
                .collect(),
            None => vec![(1, project, remote)],
        };
        for (line, project, remote) in places.iter().take(SHOWN_HUNKS) {
            let hunk = Hunk {
                line: *line,
                project: shown(project),
                remote: shown(remote),
            };
            if !take(room, hunk.project.len() + hunk.remote.len()) {
                break;
            }

            conflict.hunks.push(hunk);
        }

        conflict.hunks_omitted = places.len() - conflict.hunks.len();

        let draft = match (&self.lines, conflict.kind) {
            (Some(lines), _) => lines.with_markers("project", "remote"),
            (None, ConflictKind::DeletedInProject) => remote.to_vec(),
            (None, ConflictKind::DeletedOnRemote) => project.to_vec(),
            (None, _) => return conflict,
        };
        let draft = String::from_utf8(draft).ok();
        conflict.text =
            draft.filter(|text| text.len() <= limits::SHOWN_FILE_BYTES && take(room, text.len()));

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

fn is_marker(line: &&str) -> bool {
    line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>") || line.trim_end() == "======="
}

fn shown(bytes: &[u8]) -> String {
    clip(&String::from_utf8_lossy(bytes), SHOWN_SIDE_BYTES)
}

/// Takes `size` out of `room`, if that much is left.
fn take(room: &mut usize, size: usize) -> bool {
    let fits = size <= *room;
    if fits {
        *room -= size;
    }
    fits
}
