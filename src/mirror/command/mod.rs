//! Runs the wrapped command transparently. The only difference that it or its caller can notice is
//! that its output is a pipe.

mod buffer;
mod copy;
mod signals;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{join, join_all};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::buffer::STDERR;
use self::copy::spawn_copier;
use self::signals::{CaughtSignal, spawn_and_catch_signals};
use crate::protocol::runs::{Ending, Verdict};

pub use self::buffer::{OutputBuffer, STDOUT};

/// A command that dies of one of these signals counts as cancelled, not as failed.
const CANCEL_SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
/// The fatal signals that leave no core dump, and so are safe to raise in this process.
const PROPAGATED_SIGNALS: [i32; 7] = [SIGINT, SIGTERM, SIGHUP, SIGKILL, SIGPIPE, SIGUSR1, SIGUSR2];
/// The time between SIGTERM and SIGKILL when the command is stopped.
const KILL_DELAY: Duration = Duration::from_secs(10);
/// How long to wait, after the command has exited, for a signal that is still on its way here.
const LATE_SIGNAL_WAIT: Duration = Duration::from_millis(20);

/// A running command whose output is both passed on and captured.
pub struct WrappedCommand {
    child: Child,
    signals: mpsc::Receiver<CaughtSignal>,
    /// The threads that copy the command's output.
    copiers: Vec<JoinHandle<()>>,
    /// Tells the copiers that the command has exited.
    exited: Arc<AtomicBool>,
}

/// How a wrapped command ended.
pub struct CommandExit {
    status: ExitStatus,
    interrupted: bool,
}

impl WrappedCommand {
    /// Starts the command. Its output goes to this process's stdout and stderr, and to `output`.
    pub fn start(mut command: Command, output: &OutputBuffer) -> io::Result<Self> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);

        // If both streams go to the same place, they share one pipe so as to keep their order.
        let (stdout_reader, stdout_writer) = io::pipe()?;
        let (stderr_reader, stderr_writer) = if is_same_file(&stdout, &stderr)? {
            (None, stdout_writer.try_clone()?)
        } else {
            let (reader, writer) = io::pipe()?;
            (Some(reader), writer)
        };

        command.stdout(stdout_writer).stderr(stderr_writer);
        let (child, signals) = spawn_and_catch_signals(&mut command)?;

        let exited = Arc::new(AtomicBool::new(false));
        let mut copiers = vec![spawn_copier(STDOUT, stdout_reader, stdout, output, &exited)];
        if let Some(reader) = stderr_reader {
            copiers.push(spawn_copier(STDERR, reader, stderr, output, &exited));
        }

        Ok(Self {
            child,
            signals,
            copiers,
            exited,
        })
    }

    /// Waits until the command has exited and all of its output has been passed on. Cancelling
    /// `stop` terminates the command.
    pub async fn wait(&mut self, stop: &CancellationToken) -> io::Result<CommandExit> {
        let mut exit = self.wait_for_exit(stop).await?;
        self.exited.store(true, Ordering::Release);

        // A signal to the whole group may have ended the command before it arrived here.
        let copiers = join_all(std::mem::take(&mut self.copiers));
        let mut copied = pin!(join(copiers, tokio::time::sleep(LATE_SIGNAL_WAIT)));
        loop {
            tokio::select! {
                _ = &mut copied => break,
                () = self.next_interrupt() => {
                    // A second interrupt gives up on the remaining output.
                    if exit.interrupted {
                        break;
                    }
                    exit.interrupted = true;
                }
            }
        }

        if let Some(signal) = exit.status.signal() {
            exit.interrupted |= CANCEL_SIGNALS.contains(&signal);
        }
        Ok(exit)
    }

    /// Waits for SIGINT or SIGTERM. It forwards no signal, so it is for after the command's exit.
    pub async fn next_interrupt(&mut self) {
        while let Some(signal) = self.signals.recv().await {
            if signal.is_interrupt() {
                return;
            }
        }
        std::future::pending().await
    }

    /// Forwards signals to the command until it exits.
    async fn wait_for_exit(&mut self, stop: &CancellationToken) -> io::Result<CommandExit> {
        // Signals are sent only before the child is reaped, so its id cannot have been reused.
        let pid = self.child.id().and_then(|id| Pid::from_raw(id as i32));
        let send_signal = |number| {
            if let (Some(pid), Some(signal)) = (pid, Signal::from_named_raw(number)) {
                let _ = kill_process(pid, signal);
            }
        };

        let mut terminate = pin!(async {
            stop.cancelled().await;
            send_signal(SIGTERM);
            tokio::time::sleep(KILL_DELAY).await;
            send_signal(SIGKILL);
            std::future::pending().await
        });

        let mut interrupted = false;
        loop {
            tokio::select! {
                biased;
                Some(signal) = self.signals.recv() => {
                    interrupted |= signal.is_interrupt();
                    if !signal.sent_to_group {
                        send_signal(signal.number);
                    }
                }
                status = self.child.wait() => {
                    return Ok(CommandExit { status: status?, interrupted });
                }
                () = &mut terminate => {}
            }
        }
    }
}

impl CommandExit {
    /// Returns what the exit says about how the run ended.
    pub fn ending(&self) -> Ending {
        Ending {
            exit_code: Some(self.code()),
            verdict: self.interrupted.then_some(Verdict::Cancelled),
            ..Ending::default()
        }
    }

    /// Ends this process the way that the command ended. It raises the signal that killed the
    /// command, unless that would dump core. Otherwise it returns the exit code.
    pub fn propagate(self) -> ExitCode {
        if let Some(signal) = self.status.signal()
            && PROPAGATED_SIGNALS.contains(&signal)
        {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        ExitCode::from(self.code() as u8)
    }

    /// Returns the exit code as a shell would report it.
    fn code(&self) -> i32 {
        match (self.status.code(), self.status.signal()) {
            (Some(code), _) => code,
            (None, Some(signal)) => 128 + signal,
            (None, None) => 1,
        }
    }
}

fn is_same_file(a: &File, b: &File) -> io::Result<bool> {
    let a = a.metadata()?;
    let b = b.metadata()?;
    Ok(a.dev() == b.dev() && a.ino() == b.ino())
}
