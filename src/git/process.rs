//! Runs git with none of this machine's settings, no hooks and no redirects, within bounds of time,
//! size and memory.

use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Address, GitError};
use crate::limits;
use crate::protocol::text::{single_line, tail};

static TRANSFERS: Semaphore = Semaphore::const_new(limits::GIT_TRANSFERS);

/// The oldest git that will do. Older ones silently ignore `http.curloptResolve`.
const MIN_VERSION: [u32; 2] = [2, 37];
const SETTINGS: [(&str, &str); 8] = [
    ("core.hooksPath", "/dev/null"),
    ("protocol.allow", "never"),
    ("http.followRedirects", "false"),
    ("fetch.recurseSubmodules", "false"),
    // Keep what arrives in one pack file, whose size can be limited.
    ("fetch.unpackLimit", "1"),
    ("fastimport.unpackLimit", "0"),
    ("maintenance.auto", "false"),
    ("pack.threads", "1"),
];
const INHERITED_VARIABLES: [&str; 5] =
    ["PATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];
const MEMORY_BYTES: u64 = 2 << 30;

/// A bare repository in a temporary folder, which is deleted when this is dropped.
pub struct Repository<'a> {
    folder: TempDir,
    address: Option<&'a Address>,
    _permit: SemaphorePermit<'static>,
}

/// A running git. Dropping it kills git and its helper processes.
struct ProcessGroup(Child);

impl<'a> Repository<'a> {
    /// Waits for a free slot, checks git's version, and creates an empty repository. `address` is
    /// its remote, if the job has one.
    pub async fn new(address: Option<&'a Address>) -> Result<Self, GitError> {
        let _permit = TRANSFERS
            .acquire()
            .await
            .expect("the semaphore is never closed");
        which::which("git").map_err(|_| GitError::Unavailable("it is not installed".into()))?;
        let repository = Self {
            folder: tempfile::Builder::new().prefix("appkiln-git-").tempdir()?,
            address,
            _permit,
        };
        let version = repository.output(&["version"]).await?;

        let numbers = version
            .split([' ', '.'])
            .filter_map(|part| part.parse::<u32>().ok());
        if numbers.lt(MIN_VERSION) {
            return Err(GitError::Unavailable(format!(
                "it is {version}, and 2.37 or later is needed"
            )));
        }

        repository
            .output(&["init", "--bare", "--template=", "--initial-branch=main"])
            .await?;
        Ok(repository)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Returns the remote's address, or an empty string if there is none.
    pub fn url(&self) -> &str {
        self.address.map_or("", |address| &address.url)
    }

    /// Runs git, and returns its trimmed output as text.
    pub async fn output(&self, args: &[&str]) -> Result<String, GitError> {
        let output = self
            .run(args, Stdio::null(), limits::GIT_LISTING_BYTES)
            .await?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// Runs git, and returns its output. It fails if that has more than `max` bytes.
    pub async fn run(&self, args: &[&str], input: Stdio, max: usize) -> Result<Vec<u8>, GitError> {
        let mut group = ProcessGroup(self.command().args(args).stdin(input).spawn()?);
        let output = read_up_to(group.0.stdout.take(), max);
        let stderr = read_up_to(group.0.stderr.take(), limits::GIT_LISTING_BYTES);
        let work = async {
            let (output, stderr) = tokio::try_join!(output, stderr)?;
            if group.0.wait().await?.success() {
                Ok(output)
            } else {
                Err(classify_failure(&String::from_utf8_lossy(&stderr)))
            }
        };

        tokio::time::timeout(limits::GIT_TIMEOUT, work)
            .await
            .map_err(|_| GitError::Timeout)?
    }

    fn command(&self) -> Command {
        let mut command = if self.address.is_some_and(|address| address.local) {
            Command::new("git")
        } else {
            let mut limited = Command::new("prlimit");
            limited.args([
                &format!("--fsize={}", limits::GIT_BYTES),
                &format!("--data={MEMORY_BYTES}"),
                "--core=0",
                "git",
            ]);
            limited
        };

        command.env_clear();
        for name in INHERITED_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        if let Some(file) = std::env::var_os("SSL_CERT_FILE") {
            command.env("GIT_SSL_CAINFO", file);
        }
        command.envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("LC_ALL", "C"),
            ("GIT_DIR", "."),
        ]);

        let mut settings: Vec<(&str, &str)> = SETTINGS.to_vec();
        if let Some(address) = self.address {
            settings.extend(
                address
                    .settings
                    .iter()
                    .map(|(key, value)| (*key, value.as_str())),
            );
        }
        command.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (index, (key, value)) in settings.into_iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }

        // Without a home, curl would look for the account's .netrc.
        command
            .env("HOME", self.folder())
            .current_dir(self.folder());
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        command
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, max: usize) -> Result<Vec<u8>, GitError> {
    let mut bytes = Vec::new();
    pipe.expect("it was piped")
        .take(max as u64 + 1)
        .read_to_end(&mut bytes)
        .await?;

    if bytes.len() > max {
        Err(GitError::TooLarge)
    } else {
        Ok(bytes)
    }
}

/// Works out why git failed. Its exit code does not say, so this reads its messages.
fn classify_failure(stderr: &str) -> GitError {
    let says = |signs: &[&str]| signs.iter().any(|sign| stderr.contains(sign));
    if let Some((_, rest)) = stderr.split_once("couldn't find remote ref ") {
        let reference = rest.lines().next().unwrap_or_default();
        GitError::NoBranch(single_line(
            reference.trim_start_matches("refs/heads/"),
            200,
        ))
    } else if says(&[
        "could not read Username",
        "Authentication failed",
        "error: 401",
        "error: 403",
        "' not found",
    ]) {
        GitError::Refused
    } else if says(&["to create or update workflow"]) {
        GitError::WorkflowScope
    } else if says(&["returned error: 30"]) {
        GitError::Redirect
    } else if says(&["(fetch first)", "(non-fast-forward)", "cannot lock ref"]) {
        GitError::Diverged
    } else if says(&["signal 25", "File too large", "Out of memory"]) {
        GitError::TooLarge
    } else {
        GitError::Failed(single_line(tail(stderr, 500), 500))
    }
}

/// Returns the installed git's version, or an error if it is missing or too old.
pub async fn version() -> Result<String, GitError> {
    Repository::new(None).await?.output(&["version"]).await
}
