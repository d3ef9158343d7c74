//! Runs git with none of this machine's settings, no hooks and no redirects, within bounds of time, size and memory.

use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Address, GitError};
use crate::limits;
use crate::protocol::text::{tail, title};

static TRANSFERS: Semaphore = Semaphore::const_new(limits::GIT_TRANSFERS);

/// Older ones pass over `http.curloptResolve` in silence.
const OLDEST: [u32; 2] = [2, 37];
const SETTINGS: [(&str, &str); 8] = [
    ("core.hooksPath", "/dev/null"),
    ("protocol.allow", "never"),
    ("http.followRedirects", "false"),
    ("fetch.recurseSubmodules", "false"),
    // What arrives stays one file, whose size can be limited.
    ("fetch.unpackLimit", "1"),
    ("fastimport.unpackLimit", "0"),
    ("maintenance.auto", "false"),
    ("pack.threads", "1"),
];
const PASSED_ON: [&str; 5] = ["PATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];
const MEMORY_BYTES: u64 = 2 << 30;

pub struct Repository<'a> {
    folder: TempDir,
    address: Option<&'a Address>,
    _turn: SemaphorePermit<'static>,
}

/// git's helpers end with it.
struct Group(Child);

impl<'a> Repository<'a> {
    pub async fn new(address: Option<&'a Address>) -> Result<Self, GitError> {
        let _turn = TRANSFERS
            .acquire()
            .await
            .expect("the semaphore is never closed");
        which::which("git").map_err(|_| GitError::Unavailable("it is not installed".into()))?;
        let repository = Self {
            folder: tempfile::Builder::new().prefix("appkiln-git-").tempdir()?,
            address,
            _turn,
        };
        let version = repository.text(&["version"]).await?;

        if version
            .split([' ', '.'])
            .filter_map(|part| part.parse::<u32>().ok())
            .lt(OLDEST)
        {
            return Err(GitError::Unavailable(format!(
                "it is {version}, and 2.37 or later is needed"
            )));
        }

        repository
            .text(&["init", "--bare", "--template=", "--initial-branch=main"])
            .await?;
        Ok(repository)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> &str {
        self.address.map_or("", |address| &address.url)
    }

    pub async fn text(&self, args: &[&str]) -> Result<String, GitError> {
        let output = self
            .run(args, Stdio::null(), limits::GIT_LISTING_BYTES)
            .await?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// Gives its stdout, of `max` bytes at most.
    pub async fn run(&self, args: &[&str], input: Stdio, max: usize) -> Result<Vec<u8>, GitError> {
        let mut group = Group(self.command().args(args).stdin(input).spawn()?);
        let output = read(group.0.stdout.take(), max);
        let errors = read(group.0.stderr.take(), limits::GIT_LISTING_BYTES);
        let work = async {
            let (output, errors) = tokio::try_join!(output, errors)?;
            if group.0.wait().await?.success() {
                Ok(output)
            } else {
                Err(failure(&String::from_utf8_lossy(&errors)))
            }
        };

        tokio::time::timeout(limits::GIT_TIME, work)
            .await
            .map_err(|_| GitError::Slow)?
    }

    fn command(&self) -> Command {
        let local = self.address.is_some_and(|address| address.local);
        let mut command = Command::new(if local { "git" } else { "prlimit" });

        if !local {
            command.args([
                &format!("--fsize={}", limits::GIT_BYTES),
                &format!("--data={MEMORY_BYTES}"),
                "--core=0",
                "git",
            ]);
        }

        command.env_clear().envs(
            PASSED_ON
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command.envs(std::env::var_os("SSL_CERT_FILE").map(|file| ("GIT_SSL_CAINFO", file)));
        command.envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("LC_ALL", "C"),
            ("GIT_DIR", "."),
        ]);

        let own = self
            .address
            .iter()
            .flat_map(|address| &address.settings)
            .map(|(key, value)| (*key, value.as_str()));
        for (index, (key, value)) in SETTINGS.into_iter().chain(own).enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
            command.env("GIT_CONFIG_COUNT", (index + 1).to_string());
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

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, max: usize) -> Result<Vec<u8>, GitError> {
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

/// git tells its failures apart only in words.
fn failure(said: &str) -> GitError {
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if let Some((_, branch)) = said.split_once("couldn't find remote ref ") {
        GitError::NoBranch(title(
            branch
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("refs/heads/"),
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
    } else if says(&["returned error: 30"]) {
        GitError::Redirect
    } else if says(&["(fetch first)", "(non-fast-forward)", "cannot lock ref"]) {
        GitError::Diverged
    } else if says(&["signal 25", "File too large", "Out of memory"]) {
        GitError::TooLarge
    } else {
        GitError::Failed(title(tail(said, 500), 500))
    }
}

/// Of a git that will do.
pub async fn version() -> Result<String, GitError> {
    Repository::new(None).await?.text(&["version"]).await
}
