//! A running sandbox, and the requests that its supervisor answers.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::StreamExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::{Engine, Mount, SandboxError, Spec, bubblewrap, parent, processes, verify};
use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::text::shorten;
use crate::redact::{self, Redactor};

const SUPERVISOR: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/supervisor.js"));
const MEMORY_CHECK: Duration = Duration::from_millis(100);

/// Dropping it kills every process inside.
pub struct Sandbox {
    child: Child,
    input: ChildStdin,
    answers: FramedRead<ChildStdout, LinesCodec>,
    memory_mb: u32,
    /// False from a request until its answer, so that one which was abandoned marks the sandbox as spoiled.
    settled: bool,
    /// The names of the programs that it has been given.
    programs: Vec<&'static str>,
}

/// A module whose default export takes a job and gives an answer.
pub struct Program {
    pub name: &'static str,
    pub source: &'static str,
}

#[derive(Debug, Deserialize)]
pub struct Exit {
    /// None if a signal ended it.
    pub code: Option<i32>,
    /// Bytes of output past the limit.
    pub omitted: u64,
}

/// A long-running program, with variables of its own and a file for its stdin.
pub struct Job {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub input: &'static str,
}

/// Takes a pipe's number, 0 for stdout or for both and 1 for stderr, and its text.
type Pipes<'a> = &'a mut (dyn FnMut(usize, &str) + Send);

/// As the sandbox tells it, so nothing here is to be trusted.
#[derive(Debug, Deserialize)]
pub struct Listed {
    pub path: String,
    pub size: u64,
    /// None for a link, or anything else that is no regular file.
    pub hash: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Ok(T),
    Error(String),
    Output(String),
    Errors(String),
}

impl Sandbox {
    pub async fn start(engine: &dyn Engine, spec: &Spec) -> Result<Self, SandboxError> {
        let mut command = engine.command(spec, SUPERVISOR);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true);

        let mut child = parent::spawn(command).await.map_err(|error| {
            SandboxError::Unavailable(format!("bubblewrap cannot be run: {error}"))
        })?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(SandboxError::Died);
        };

        let answers = FramedRead::new(
            output,
            LinesCodec::new_with_max_length(limits::GUEST_LINE_BYTES),
        );
        let mut sandbox = Self {
            child,
            input,
            answers,
            memory_mb: spec.memory_mb,
            settled: true,
            programs: Vec::new(),
        };

        let Ok(greeting) = sandbox
            .exchange(None, limits::GUEST_TIMEOUT, &mut |_, _| {})
            .await
        else {
            let mut complaint = String::new();
            let _ = tokio::time::timeout(
                limits::POLL,
                errors.take(4096).read_to_string(&mut complaint),
            )
            .await;
            let advice = bubblewrap::advice(&complaint);
            return Err(SandboxError::Unavailable(format!(
                "{}. {advice}",
                shorten(complaint.trim(), 300)
            )));
        };

        let mounted: Vec<_> = spec
            .mounts
            .iter()
            .map(|mount| match mount {
                Mount::ReadOnly(_, at)
                | Mount::Writable(_, at)
                | Mount::Scratch(at)
                | Mount::Lasting(at) => at,
                Mount::InPlace(folder) => folder.to_str().unwrap_or_default(),
            })
            .collect();
        match verify::fault(&greeting, sandbox.child.id().unwrap_or_default(), &mounted) {
            Some(fault) => Err(SandboxError::NotIsolated(fault)),
            None => Ok(sandbox),
        }
    }

    /// Whether it can take another request.
    pub fn is_usable(&mut self) -> bool {
        self.settled && matches!(self.child.try_wait(), Ok(None))
    }

    /// Clears away what earlier jobs left in a sandbox that was made to `spec`. If that fails, it is not fit for another.
    pub async fn reset(&mut self, spec: &Spec) -> Result<(), SandboxError> {
        let mut scratch = vec!["/tmp", "/dev/shm"];
        for mount in &spec.mounts {
            if let Mount::Scratch(at) = mount {
                scratch.push(at);
            }
        }

        self.ask(json!({"op": "reset", "root": "/app", "scratch": scratch}))
            .await
    }

    /// Runs a program without a shell. What it leaves running is killed when it ends; past a limit, the whole sandbox is.
    /// Its output is redacted.
    pub async fn run(
        &mut self,
        argv: &[impl AsRef<str>],
        folder: &str,
        time: Duration,
        output: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Exit, SandboxError> {
        let argv: Vec<_> = argv.iter().map(AsRef::as_ref).collect();
        let request = json!({"op": "run", "argv": argv, "cwd": folder, "outputBytes": limits::COMMAND_OUTPUT_BYTES});
        let mut redacted = redact::Stream::new(Redactor::shared());
        let mut show = |text: String| {
            Some(text)
                .filter(|text| !text.is_empty())
                .into_iter()
                .for_each(|text| output(&text))
        };

        let exit = self
            .exchange(Some(request), time, &mut |_, text| {
                show(redacted.push(text))
            })
            .await;
        show(redacted.finish());
        exit
    }

    /// Its time is for the caller to bound, and its output for the caller to redact.
    pub async fn run_job(
        &mut self,
        Job { argv, env, input }: &Job,
        folder: &str,
        output: Pipes<'_>,
    ) -> Result<Exit, SandboxError> {
        let request = json!({"op": "run", "argv": argv, "cwd": folder, "env": env, "input": input, "outputBytes": limits::AGENT_OUTPUT_BYTES});
        self.exchange(Some(request), Duration::MAX, output).await
    }

    /// The program stays loaded, and what it starts stays running until the next [`Self::run`].
    pub async fn call<T: DeserializeOwned>(
        &mut self,
        program: &Program,
        job: &Value,
        time: Duration,
    ) -> Result<T, SandboxError> {
        self.call_with_progress(program, job, time, &mut |_| {})
            .await
    }

    /// Like [`Self::call`], and passes on each text that the program reports before it answers.
    pub async fn call_with_progress<T: DeserializeOwned>(
        &mut self,
        program: &Program,
        job: &Value,
        time: Duration,
        progress: &mut (dyn FnMut(&str) + Send),
    ) -> Result<T, SandboxError> {
        let path = format!("/tmp/{}.mjs", program.name);
        if !self.has_called(program) {
            self.put(&path, program.source.as_bytes()).await?;
            self.programs.push(program.name);
        }

        let request = json!({"op": "call", "program": path, "job": job, "outputBytes": limits::COMMAND_OUTPUT_BYTES});
        self.exchange(Some(request), time, &mut |_, text| progress(text))
            .await
    }

    pub fn has_called(&self, program: &Program) -> bool {
        self.programs.contains(&program.name)
    }

    pub fn memory_mb(&self) -> u64 {
        self.child.id().map_or(0, processes::memory_mb)
    }

    /// Removes from `root` whatever is not in `files` with the same digest, and names the files that it lacks.
    pub async fn mirror(
        &mut self,
        root: &str,
        files: &BTreeMap<&str, &Digest>,
    ) -> Result<Vec<String>, SandboxError> {
        self.ask(json!({"op": "mirror", "root": root, "files": files}))
            .await
    }

    /// Everything under `root` but its node_modules and .next. Links are not followed.
    pub async fn list(&mut self, root: &str) -> Result<Vec<Listed>, SandboxError> {
        self.ask(json!({"op": "list", "root": root})).await
    }

    pub async fn put(&mut self, path: &str, bytes: &[u8]) -> Result<(), SandboxError> {
        self.ask(json!({"op": "put", "path": path, "data": BASE64_STANDARD.encode(bytes)}))
            .await
    }

    pub async fn get(&mut self, path: &str) -> Result<Vec<u8>, SandboxError> {
        let data: String = self.ask(json!({"op": "get", "path": path})).await?;
        BASE64_STANDARD.decode(data).map_err(|_| SandboxError::Died)
    }

    /// Joins a port on the sandbox's own loopback to a mounted Unix socket.
    pub async fn bridge(&mut self, port: u16, socket: &str) -> Result<(), SandboxError> {
        self.ask(json!({"op": "bridge", "port": port, "socket": socket}))
            .await
    }

    async fn ask<T: DeserializeOwned>(&mut self, request: Value) -> Result<T, SandboxError> {
        self.exchange(Some(request), limits::GUEST_TIMEOUT, &mut |_, _| {})
            .await
    }

    async fn exchange<T: DeserializeOwned>(
        &mut self,
        request: Option<Value>,
        time: Duration,
        output: Pipes<'_>,
    ) -> Result<T, SandboxError> {
        let (true, Some(pid)) = (self.settled, self.child.id()) else {
            return Err(SandboxError::Died);
        };

        self.settled = false;
        let memory_mb = self.memory_mb;

        // The kernel's limit holds for each process alone; this one holds for all together.
        let overdrawn = async {
            loop {
                tokio::time::sleep(MEMORY_CHECK).await;
                if processes::memory_mb(pid) > memory_mb.into() {
                    break;
                }
            }
        };

        let answer = tokio::select! {
            answer = self.converse(request, output) => answer.ok_or(SandboxError::Died),
            () = tokio::time::sleep(time) => Err(SandboxError::TimedOut(time.as_secs())),
            () = overdrawn => Err(SandboxError::OutOfMemory(memory_mb)),
        };
        if answer.is_err() {
            processes::kill_sandbox(pid);
            let _ = self.child.kill().await;
        }

        self.settled = answer.is_ok();
        answer?.map_err(|error| SandboxError::Failed(shorten(&error, 300)))
    }

    /// None if the supervisor is gone or breaks the protocol.
    async fn converse<T: DeserializeOwned>(
        &mut self,
        request: Option<Value>,
        output: Pipes<'_>,
    ) -> Option<Result<T, String>> {
        let limit = request
            .as_ref()
            .and_then(|request| request["outputBytes"].as_u64())
            .unwrap_or(0) as usize;
        if let Some(request) = request {
            self.input
                .write_all(format!("{request}\n").as_bytes())
                .await
                .ok()?;
        }

        // The supervisor applies the limit; the margin is for a character that it cut in two.
        let mut room = limit + 4;
        loop {
            let (pipe, text) = match serde_json::from_str(&self.answers.next().await?.ok()?).ok()? {
                Answer::Ok(value) => return Some(Ok(value)),
                Answer::Error(error) => return Some(Err(error)),
                Answer::Output(text) => (0, text),
                Answer::Errors(text) => (1, text),
            };
            room = room.checked_sub(text.len().max(1))?;
            output(pipe, &text);
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // An id is given only while the child is unreaped, so it cannot be another process's.
        if let Some(pid) = self.child.id() {
            processes::kill_sandbox(pid);
        }
    }
}
