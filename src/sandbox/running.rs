//! A running sandbox: what the server can ask of it, and the limits on each request.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;
use tokio::io::AsyncReadExt;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Connection, OnOutput};
use super::engines::{Instance, Reader};
use super::messages::{FileEntry, Greeting, Request, RunRequest};
use super::{Engine, Exit, Mount, Program, SandboxError, Spec};
use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::text::tail;
use crate::redact::{self, Redactor};

const SUPERVISOR: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/supervisor.js"));
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// How much a sandbox may write to its stderr before that is closed.
const STDERR_BYTES: u64 = 64 << 20;

/// A sandbox that has passed the isolation checks. Dropping it kills every process inside.
pub struct Sandbox {
    instance: Box<dyn Instance>,
    connection: Connection,
    memory_limit_mb: u32,
    /// False from a request until its result. So it stays false after a request that was
    /// abandoned, whose result the next one would otherwise read as its own.
    is_ready: bool,
    /// The names of the programs that the supervisor has been given.
    loaded_programs: Vec<&'static str>,
    stderr_reader: Option<AbortOnDropHandle<()>>,
}

/// The command that runs an external agent.
pub struct AgentCommand {
    pub argv: Vec<String>,
    /// Variables to add to the sandbox's own.
    pub env: BTreeMap<String, String>,
    /// The path, inside the sandbox, of the file for its stdin.
    pub input: &'static str,
}

impl Sandbox {
    /// Starts a sandbox, and checks that it is isolated before any other code can run in it.
    pub async fn start(engine: &dyn Engine, spec: &Spec) -> Result<Self, SandboxError> {
        let mut instance = engine.start(spec, SUPERVISOR).await?;
        let stdio = instance.take_stdio().ok_or(SandboxError::Died)?;
        let mut sandbox = Self {
            instance,
            connection: Connection::new(stdio.stdin, stdio.stdout),
            memory_limit_mb: spec.memory_mb,
            is_ready: true,
            loaded_programs: Vec::new(),
            stderr_reader: None,
        };

        let greeting: Result<Greeting, _> = sandbox
            .exchange(None, limits::GUEST_TIMEOUT, &mut |_, _| {})
            .await;
        let Ok(greeting) = greeting else {
            return Err(start_failure(engine, stdio.stderr).await);
        };

        let verified = sandbox.instance.verify(spec, &greeting).await;
        verified.map_err(SandboxError::NotIsolated)?;
        let verified = greeting.check_isolation(spec);
        verified.map_err(SandboxError::NotIsolated)?;

        let reader = tokio::spawn(discard(stdio.stderr));
        sandbox.stderr_reader = Some(AbortOnDropHandle::new(reader));
        Ok(sandbox)
    }

    /// Returns whether the sandbox can take another request.
    pub fn is_usable(&mut self) -> bool {
        self.is_ready && self.instance.is_running()
    }

    /// Returns how much memory its processes use together.
    pub fn memory_mb(&self) -> u64 {
        self.instance.memory_mb()
    }

    /// Deletes what earlier jobs left behind. `spec` is the one that the sandbox was started with.
    /// After an error, the sandbox is not fit for another job.
    pub async fn reset(&mut self, spec: &Spec) -> Result<(), SandboxError> {
        let mut scratch = vec!["/tmp", "/dev/shm"];
        for mount in &spec.mounts {
            if let Mount::Scratch(folder) | Mount::Extensible(_, folder) = mount {
                scratch.push(folder);
            }
        }

        let root = "/app";
        self.request(Request::Reset { root, scratch }).await
    }

    /// Runs a command without a shell, and passes on its output with secrets redacted.
    ///
    /// Whatever the command leaves running is killed when it ends. If it goes past the limit on
    /// time or memory, the whole sandbox is killed.
    pub async fn run(
        &mut self,
        argv: &[impl AsRef<str>],
        cwd: &str,
        timeout: Duration,
        on_output: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Exit, SandboxError> {
        let request = Request::Run(RunRequest {
            argv: argv.iter().map(AsRef::as_ref).collect(),
            cwd,
            env: &BTreeMap::new(),
            stdin: None,
            output_bytes: limits::COMMAND_OUTPUT_BYTES,
        });

        let mut redactor = redact::RedactingStream::new(Redactor::shared());
        let mut emit = |text: String| {
            if !text.is_empty() {
                on_output(&text);
            }
        };

        let exit = self
            .exchange(Some(&request), timeout, &mut |_, text| {
                emit(redactor.push(text))
            })
            .await;
        emit(redactor.finish());

        exit
    }

    /// Runs an external agent. The caller must limit its time and redact its output.
    pub async fn run_agent(
        &mut self,
        command: &AgentCommand,
        cwd: &str,
        on_output: OnOutput<'_>,
    ) -> Result<Exit, SandboxError> {
        let request = Request::Run(RunRequest {
            argv: command.argv.iter().map(String::as_str).collect(),
            cwd,
            env: &command.env,
            stdin: Some(command.input),
            output_bytes: limits::AGENT_OUTPUT_BYTES,
        });
        self.exchange(Some(&request), Duration::MAX, on_output)
            .await
    }

    /// Calls a program inside the supervisor, and returns its answer.
    ///
    /// The program stays loaded, and the processes that it starts stay running until the next
    /// [`Self::run`].
    pub async fn call<J: Serialize, A: DeserializeOwned>(
        &mut self,
        program: &Program<J, A>,
        job: &J,
        timeout: Duration,
    ) -> Result<A, SandboxError> {
        self.call_with_progress(program, job, timeout, &mut |_| {})
            .await
    }

    /// Works like [`Self::call`], and passes on each text that the program reports on the way.
    pub async fn call_with_progress<J: Serialize, A: DeserializeOwned>(
        &mut self,
        program: &Program<J, A>,
        job: &J,
        timeout: Duration,
        on_progress: &mut (dyn FnMut(&str) + Send),
    ) -> Result<A, SandboxError> {
        let path = format!("/tmp/{}.mjs", program.name);
        if !self.loaded_programs.contains(&program.name) {
            self.write_file(&path, program.source.as_bytes()).await?;
            self.loaded_programs.push(program.name);
        }

        let job = to_raw_value(job).map_err(|error| SandboxError::Failed(error.to_string()))?;
        let request = Request::Call {
            program: &path,
            job: &job,
        };
        self.exchange(Some(&request), timeout, &mut |_, text| on_progress(text))
            .await
    }

    /// Deletes everything under `root` that is not in `files` with the same digest. Returns the
    /// paths of the files that are then missing.
    pub async fn prune(
        &mut self,
        root: &str,
        files: &BTreeMap<&str, &Digest>,
    ) -> Result<Vec<String>, SandboxError> {
        self.request(Request::Prune { root, files }).await
    }

    /// Lists everything under `root` except its `node_modules` and `.next`. Links are not followed.
    pub async fn list_files(&mut self, root: &str) -> Result<Vec<FileEntry>, SandboxError> {
        self.request(Request::List { root }).await
    }

    /// Replaces whatever is at `path` with a file, and creates the folders above it.
    pub async fn write_file(&mut self, path: &str, bytes: &[u8]) -> Result<(), SandboxError> {
        let base64 = BASE64_STANDARD.encode(bytes);
        self.request(Request::Write { path, base64 }).await
    }

    /// Returns the contents of a file.
    pub async fn read_file(&mut self, path: &str) -> Result<Vec<u8>, SandboxError> {
        let base64: String = self.request(Request::Read { path }).await?;
        BASE64_STANDARD
            .decode(base64)
            .map_err(|_| SandboxError::Died)
    }

    /// Forwards connections from a port on the sandbox's own loopback to a mounted Unix socket.
    pub async fn forward_port(&mut self, port: u16, socket: &str) -> Result<(), SandboxError> {
        self.request(Request::Forward { port, socket }).await
    }

    /// Makes a short request that has no output.
    async fn request<T: DeserializeOwned>(
        &mut self,
        request: Request<'_>,
    ) -> Result<T, SandboxError> {
        self.exchange(Some(&request), limits::GUEST_TIMEOUT, &mut |_, _| {})
            .await
    }

    /// Does one [`Connection::exchange`] under the limits on time and memory. Kills the sandbox
    /// unless the supervisor gives a result.
    async fn exchange<T: DeserializeOwned>(
        &mut self,
        request: Option<&Request<'_>>,
        timeout: Duration,
        on_output: OnOutput<'_>,
    ) -> Result<T, SandboxError> {
        if !self.is_ready {
            return Err(SandboxError::Died);
        }
        self.is_ready = false;

        let limit_mb = self.memory_limit_mb;
        let out_of_memory = wait_until_over_limit(self.instance.as_ref(), limit_mb);
        let result = tokio::select! {
            result = self.connection.exchange(request, on_output) => result,
            () = tokio::time::sleep(timeout) => Err(SandboxError::TimedOut(timeout.as_secs())),
            () = out_of_memory => Err(SandboxError::OutOfMemory(limit_mb)),
        };

        if matches!(result, Ok(_) | Err(SandboxError::Failed(_))) {
            self.is_ready = true;
        } else {
            self.instance.kill().await;
        }

        result
    }
}

/// Returns once the instance's processes together use more than `limit_mb` of memory. An engine's
/// own limit may hold only for each process alone.
async fn wait_until_over_limit(instance: &dyn Instance, limit_mb: u32) {
    loop {
        tokio::time::sleep(MEMORY_CHECK_INTERVAL).await;
        if instance.memory_mb() > limit_mb.into() {
            return;
        }
    }
}

/// Reads and drops a sandbox's stderr. A container's client would exit if it could not pass it on.
async fn discard(stderr: Reader) {
    let _ = tokio::io::copy(&mut stderr.take(STDERR_BYTES), &mut tokio::io::sink()).await;
}

/// Explains an instance that sent no greeting, from what it wrote to its stderr.
async fn start_failure(engine: &dyn Engine, stderr: Reader) -> SandboxError {
    let mut message = String::new();
    let mut stderr = stderr.take(4096);
    // Even with no message there is general advice to give.
    let _ = tokio::time::timeout(limits::POLL_INTERVAL, stderr.read_to_string(&mut message)).await;

    // A container's client starts with its warnings, and ends with the cause.
    let advice = engine.advice(&message);
    SandboxError::Unavailable(format!("{}. {advice}", tail(message.trim(), 500)))
}
