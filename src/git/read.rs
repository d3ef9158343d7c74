//! Reads a remote's branches, and the files of one commit.

use std::io::{Seek, Write};
use std::process::Stdio;

use bytes::Bytes;

use super::process::Repository;
use super::{Address, GitError};
use crate::intake::{Imported, Intake, IntakeError};
use crate::limits;
use crate::protocol::projects::Branches;

/// How much history is fetched, in turn, to look for a known commit.
const SEARCH_DEPTHS: [u32; 2] = [20, 1000];

#[cfg(feature = "server")]
pub(super) const EXECUTABLE_MODE: &str = "100755";
const SYMLINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

/// The tip of a branch, and its files.
pub struct Fetched {
    pub branch: String,
    pub commit: String,
    pub imported: Imported,
    /// The newest of the known commits that the tip grew from.
    pub ancestor: Option<String>,
}

/// One file of a commit, as `git ls-tree` lists it.
pub(super) struct TreeEntry {
    pub mode: String,
    id: String,
    size: u64,
    pub path: String,
}

/// Checks a branch's name against git's own rules, and refuses a leading hyphen.
pub fn check_branch(name: &str) -> Result<&str, GitError> {
    let is_segment =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    let is_valid = !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !name.contains("..")
        && !name.contains("@{")
        && !name.starts_with('-')
        && !name.ends_with('.')
        && name.len() <= 200
        && name.split('/').all(is_segment);

    if is_valid {
        Ok(name)
    } else {
        Err(GitError::BranchName)
    }
}

/// Lists a repository's branches.
pub async fn list_branches(address: &Address) -> Result<Branches, GitError> {
    Repository::new(Some(address)).await?.branches().await
}

/// Reads the tip of `branch`, or of the default one. Its history is searched for the `known`
/// commits.
pub async fn clone(
    address: &Address,
    branch: Option<&str>,
    known: Option<&[String]>,
) -> Result<Fetched, GitError> {
    let repository = Repository::new(Some(address)).await?;
    let branch = match branch {
        Some(branch) => branch.to_owned(),
        None => repository
            .branches()
            .await?
            .default
            .ok_or(IntakeError::Empty)?,
    };

    let reference = format!("refs/heads/{}", check_branch(&branch)?);
    let commit = repository.fetch(&reference).await?;
    let imported = repository.files(&commit).await?;
    let ancestor = repository
        .nearest_ancestor(&reference, &commit, known.unwrap_or_default())
        .await?;

    Ok(Fetched {
        imported,
        branch,
        commit,
        ancestor,
    })
}

impl Repository<'_> {
    async fn branches(&self) -> Result<Branches, GitError> {
        let listing = self
            .output(&[
                "ls-remote",
                "--symref",
                "--",
                self.url(),
                "HEAD",
                "refs/heads/*",
            ])
            .await?;

        let mut branches = Branches::default();
        for (target, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if let Some(default) = target.strip_prefix("ref: refs/heads/") {
                if name == "HEAD" {
                    branches.default = Some(default.to_owned());
                }
            } else if let Some(branch) = name.strip_prefix("refs/heads/") {
                branches.names.push(branch.to_owned());
            }
        }

        // HEAD may name a branch that was never pushed.
        branches.default = branches.default.or(branches.names.first().cloned());
        Ok(branches)
    }

    /// Fetches one commit with no history, and returns its id.
    pub(super) async fn fetch(&self, revision: &str) -> Result<String, GitError> {
        self.fetch_to_depth(revision, 1).await?;
        self.output(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])
            .await
    }

    async fn fetch_to_depth(&self, revision: &str, depth: u32) -> Result<(), GitError> {
        let depth = format!("--depth={depth}");
        let args = [
            "fetch",
            "--quiet",
            &depth,
            "--no-tags",
            "--",
            self.url(),
            revision,
        ];
        self.output(&args).await?;
        Ok(())
    }

    /// Returns the newest of the `known` commits that `tip` is, or grew from.
    async fn nearest_ancestor(
        &self,
        reference: &str,
        tip: &str,
        known: &[String],
    ) -> Result<Option<String>, GitError> {
        let find = |commit: &str| known.iter().find(|known| *known == commit).cloned();
        if known.is_empty() || find(tip).is_some() {
            return Ok(find(tip));
        }

        for depth in SEARCH_DEPTHS {
            self.fetch_to_depth(reference, depth).await?;

            let history = self.output(&["rev-list", "--date-order", tip]).await?;
            if let Some(ancestor) = history.lines().find_map(find) {
                return Ok(Some(ancestor));
            }
        }

        Ok(None)
    }

    /// Lists the files of a commit that has been fetched.
    pub(super) async fn list(&self, commit: &str) -> Result<Vec<TreeEntry>, GitError> {
        let listing = self
            .run(
                &["ls-tree", "-r", "-l", "-z", commit],
                Stdio::null(),
                limits::GIT_LISTING_BYTES,
            )
            .await?;

        Ok(String::from_utf8_lossy(&listing)
            .split('\0')
            .filter_map(parse_tree_entry)
            .collect())
    }

    /// Reads the files of a commit, under the rules for imports.
    async fn files(&self, commit: &str) -> Result<Imported, GitError> {
        let mut intake = Intake::default();
        let mut wanted = Vec::new();
        let mut ids = String::new();

        for entry in self.list(commit).await? {
            match intake.register(&entry.path)? {
                Some(path) if entry.mode == SUBMODULE_MODE => intake.skip(path, "")?,
                Some(path) => {
                    intake.reserve(&path, entry.size)?;
                    ids.extend([&entry.id, "\n"]);
                    wanted.push(TreeEntry { path, ..entry });
                }
                None => {}
            }
        }

        let mut input = tempfile::tempfile()?;
        input.write_all(ids.as_bytes())?;
        input.rewind()?;

        // With an empty format, each file stands between two line ends.
        let length = wanted.iter().map(|entry| entry.size as usize + 2).sum();
        let mut contents = Bytes::from(
            self.run(&["cat-file", "--batch="], input.into(), length)
                .await?,
        );
        if contents.len() != length {
            return Err(GitError::Failed(
                "the commit names files that the repository lacks".into(),
            ));
        }

        for TreeEntry {
            mode, size, path, ..
        } in wanted
        {
            let bytes = contents
                .split_to(size as usize + 2)
                .slice(1..=size as usize);
            if mode == SYMLINK_MODE {
                intake.skip(path, &String::from_utf8_lossy(&bytes))?
            } else {
                intake.add(path, bytes)
            }
        }

        Ok(intake.finish(false)?)
    }
}

/// Parses one line of `git ls-tree -l`. A submodule has no size, and gets 0.
fn parse_tree_entry(line: &str) -> Option<TreeEntry> {
    let (columns, path) = line.split_once('\t')?;
    let [mode, _, id, size] = columns.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };

    Some(TreeEntry {
        mode: mode.to_owned(),
        id: id.to_owned(),
        size: size.parse().unwrap_or(0),
        path: path.to_owned(),
    })
}
