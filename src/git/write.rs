//! Makes commits, through `git fast-import`.

use std::collections::HashSet;

use tokio::fs::File;
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};

use super::GitError;
use super::process::Repository;
use crate::files::Files;
use crate::limits;
use crate::protocol::projects::FileChange;

/// Who made a commit, when, and with what message.
pub struct CommitInfo {
    pub email: String,
    pub message: String,
    pub at: i64,
}

/// Builds commits for the branch `main`, each on top of the one before.
pub struct Commits {
    stream: BufWriter<File>,
    /// How much has been written to `stream`.
    bytes: u64,
    /// The files that are executable on the remote, and stay so.
    pub executable: HashSet<String>,
}

impl Commits {
    pub fn new() -> Result<Self, GitError> {
        Ok(Self {
            stream: BufWriter::new(tempfile::tempfile()?.into()),
            bytes: 0,
            executable: HashSet::new(),
        })
    }

    /// Adds a commit with `changes`. Only the first commit may be given a `parent`.
    pub async fn add(
        &mut self,
        files: &Files,
        info: &CommitInfo,
        parent: Option<&str>,
        changes: &[FileChange],
    ) -> Result<(), GitError> {
        let email = info
            .email
            .replace(|c: char| c.is_control() || "<>".contains(c), "");
        let name = email.split('@').next().unwrap_or_default();
        let seconds = info.at / 1000;
        let message = format!("{}\n", info.message.replace('\0', "").trim());

        self.write("commit refs/heads/main\n").await?;
        self.write(format!("committer {name} <{email}> {seconds} +0000\n"))
            .await?;
        self.write_data(message.as_bytes()).await?;
        if let Some(parent) = parent {
            self.write(format!("from {parent}\n")).await?;
        }

        let mut changes: Vec<_> = changes
            .iter()
            .filter(|change| !is_git_metadata(change.path.as_str()))
            .collect();

        // Deletions go first, because a file may be taking a folder's place.
        changes.sort_by_key(|change| change.after.is_some());
        for FileChange { path, after, .. } in changes {
            // A project's path has no backslash and no control character.
            let quoted = format!("\"{}\"", path.as_str().replace('"', "\\\""));
            let Some(hash) = after else {
                self.write(format!("D {quoted}\n")).await?;
                continue;
            };

            let mode = if self.executable.contains(path.as_str()) {
                755
            } else {
                644
            };
            self.write(format!("M {mode} inline {quoted}\n")).await?;
            self.write_data(&files.get(hash).await?).await?;
        }

        Ok(())
    }

    /// Imports the commits into `repository`, and returns the id of the last one.
    pub async fn store(mut self, repository: &Repository<'_>) -> Result<String, GitError> {
        self.stream.flush().await?;
        self.stream.rewind().await?;
        repository
            .run(
                &["fast-import", "--quiet"],
                self.stream.into_inner().into_std().await.into(),
                1024,
            )
            .await?;

        repository.output(&["rev-parse", "refs/heads/main"]).await
    }

    async fn write_data(&mut self, bytes: &[u8]) -> Result<(), GitError> {
        self.write(format!("data {}\n", bytes.len())).await?;
        self.write(bytes).await?;
        self.write("\n").await
    }

    async fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), GitError> {
        self.bytes += bytes.as_ref().len() as u64;
        if self.bytes > limits::GIT_BYTES {
            return Err(GitError::TooLarge);
        }
        Ok(self.stream.write_all(bytes.as_ref()).await?)
    }
}

/// Returns whether a file at `path` would land inside `.git` on a Mac or on Windows.
pub fn is_git_metadata(path: &str) -> bool {
    path.split('/').any(|name| {
        let name = name.trim_end_matches(['.', ' ']);
        name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
    })
}
