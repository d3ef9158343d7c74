//! Reads a remote's branches, and the files of one commit.

use std::io::{Seek, Write};
use std::process::Stdio;

use bytes::Bytes;

use super::{Address, GitError, Repository};
use crate::intake::{Imported, Intake};
use crate::limits;
use crate::protocol::projects::Branches;

/// How far back a commit is looked for.
const DEPTHS: [&str; 2] = ["--depth=20", "--depth=1000"];

pub struct Fetched {
    pub branch: String,
    pub commit: String,
    pub imported: Imported,
    /// The nearest of the known commits that it grew from.
    pub ancestor: Option<String>,
}

pub(super) struct Listed {
    pub mode: String,
    id: String,
    size: u64,
    pub path: String,
}

/// git's own rules, and no leading hyphen.
pub fn check_branch(name: &str) -> Result<&str, GitError> {
    let part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    let plain = !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !name.contains("..")
        && !name.contains("@{");
    let ends = !name.starts_with('-') && !name.ends_with('.') && name.len() <= 200;
    if plain && ends && name.split('/').all(part) {
        Ok(name)
    } else {
        Err(GitError::BranchName)
    }
}

pub async fn branches(address: &Address) -> Result<Branches, GitError> {
    Repository::new(Some(address)).await?.branches().await
}

/// Reads the tip of `branch`, or of the default one. Its history is searched for the `known` commits.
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
            .ok_or(crate::intake::IntakeError::Empty)?,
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
            .text(&[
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
            match target.strip_prefix("ref: refs/heads/") {
                Some(default) if name == "HEAD" => branches.default = Some(default.to_owned()),
                Some(_) => {}
                None => branches
                    .names
                    .extend(name.strip_prefix("refs/heads/").map(str::to_owned)),
            }
        }

        // HEAD may name a branch that was never pushed.
        branches.default = branches.default.or(branches.names.first().cloned());
        Ok(branches)
    }

    /// One commit, with no history. Gives its id.
    pub(super) async fn fetch(&self, revision: &str) -> Result<String, GitError> {
        self.text(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--",
            self.url(),
            revision,
        ])
        .await?;
        self.text(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])
            .await
    }

    /// The newest of the `known` commits that `tip` is, or grew from.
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

        for depth in DEPTHS {
            self.text(&[
                "fetch",
                "--quiet",
                depth,
                "--no-tags",
                "--",
                self.url(),
                reference,
            ])
            .await?;

            let history = self.text(&["rev-list", "--date-order", tip]).await?;
            if let Some(ancestor) = history.lines().find_map(find) {
                return Ok(Some(ancestor));
            }
        }

        Ok(None)
    }

    pub(super) async fn list(&self, commit: &str) -> Result<Vec<Listed>, GitError> {
        let listing = self
            .run(
                &["ls-tree", "-r", "-l", "-z", commit],
                Stdio::null(),
                limits::GIT_LISTING_BYTES,
            )
            .await?;

        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };

            Some(Listed {
                mode: mode.to_owned(),
                id: id.to_owned(),
                size: size.parse().unwrap_or(0),
                path: path.to_owned(),
            })
        };

        Ok(String::from_utf8_lossy(&listing)
            .split('\0')
            .filter_map(entry)
            .collect())
    }

    async fn files(&self, commit: &str) -> Result<Imported, GitError> {
        let mut intake = Intake::default();
        let mut wanted = Vec::new();
        let mut ids = String::new();

        for listed in self.list(commit).await? {
            match intake.meet(&listed.path)? {
                Some(path) if listed.mode == "160000" => intake.skip(path, "")?,
                Some(path) => {
                    intake.admit(&path, listed.size)?;
                    ids.extend([&listed.id, "\n"]);
                    wanted.push(Listed { path, ..listed });
                }
                None => {}
            }
        }

        let mut input = tempfile::tempfile()?;
        input
            .write_all(ids.as_bytes())
            .and_then(|()| input.rewind())?;

        // With an empty format, each file stands between two line ends.
        let length = wanted.iter().map(|listed| listed.size as usize + 2).sum();
        let mut all = Bytes::from(
            self.run(&["cat-file", "--batch="], input.into(), length)
                .await?,
        );
        if all.len() != length {
            return Err(GitError::Failed(
                "the commit names files that the repository lacks".into(),
            ));
        }

        for Listed {
            mode, size, path, ..
        } in wanted
        {
            let bytes = all.split_to(size as usize + 2).slice(1..=size as usize);
            if mode == "120000" {
                intake.skip(path, &String::from_utf8_lossy(&bytes))?
            } else {
                intake.add(path, bytes)
            }
        }

        Ok(intake.finish(false)?)
    }
}
