//! Makes commits, through `git fast-import`.

use std::collections::HashSet;

use tokio::fs::File;
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};

use super::{GitError, Repository};
use crate::files::Files;
use crate::limits;
use crate::protocol::projects::FileChange;

pub struct Authored {
    pub email: String,
    pub message: String,
    pub at: i64,
}

/// Commits for the branch `main`, each on top of the one before.
pub struct Commits {
    stream: BufWriter<File>,
    bytes: u64,
    /// Files that the remote has marked so, and that stay so.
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

    /// `parent` is for the first alone.
    pub async fn add(
        &mut self,
        files: &Files,
        Authored { email, message, at }: &Authored,
        parent: Option<&str>,
        changes: &[FileChange],
    ) -> Result<(), GitError> {
        let email = email.replace(|c: char| c.is_control() || "<>".contains(c), "");
        let name = email.split('@').next().unwrap_or_default();
        self.write(format!(
            "commit refs/heads/main\ncommitter {name} <{email}> {} +0000\n",
            at / 1000
        ))
        .await?;
        self.data(format!("{}\n", message.replace('\0', "").trim()).as_bytes())
            .await?;
        self.write(
            parent
                .map(|parent| format!("from {parent}\n"))
                .unwrap_or_default(),
        )
        .await?;

        let mut changes: Vec<_> = changes
            .iter()
            .filter(|change| !is_gits_own(change.path.as_str()))
            .collect();

        // A file may be taking a folder's place.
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
            self.data(&files.get(hash).await?).await?;
        }

        Ok(())
    }

    /// Gives the last commit's id.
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

        repository.text(&["rev-parse", "refs/heads/main"]).await
    }

    async fn data(&mut self, bytes: &[u8]) -> Result<(), GitError> {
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

/// On a Mac or on Windows, such a file would land among the repository's own.
pub fn is_gits_own(path: &str) -> bool {
    path.split('/').any(|name| {
        [".git", "git~1"]
            .iter()
            .any(|own| name.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(own))
    })
}
