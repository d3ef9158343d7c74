//! Runs the wrapped command so that neither it nor whoever reads it can tell, but that its output is a pipe.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::inbox::Inbox;
use crate::protocol::runs::{Ending, Verdict};

const ENDS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
/// Between asking the command to stop and making it.
const STOP_TIME: Duration = Duration::from_secs(10);
/// For a filter that the command put on its own output to finish.
const AFTERMATH: Duration = Duration::from_secs(1);
const SIGNAL_TIME: Duration = Duration::from_millis(20);
const LOOK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

pub struct Wrapped {
    child: Child,
    /// Each with whether the command has had it too.
    signals: mpsc::Receiver<(i32, bool)>,
    copiers: Vec<JoinHandle<()>>,
    exited: Arc<AtomicBool>,
}

pub struct Exit {
    status: ExitStatus,
    interrupted: bool,
}

impl Wrapped {
    /// `adjust` sets its environment.
    pub fn start(
        argv: &[OsString],
        output: &Inbox,
        adjust: impl FnOnce(&mut Command),
    ) -> io::Result<Self> {
        let (program, args) = argv.split_first().ok_or(io::ErrorKind::NotFound)?;
        let [stdout, stderr] = [io::stdout().as_fd(), io::stderr().as_fd()]
            .map(|ours| ours.try_clone_to_owned().map(File::from));
        let stdout = stdout?;
        let stderr = stderr?;
        let (out, child_out) = io::pipe()?;

        // What is bound for one place goes through one pipe, and so keeps its order.
        let place = |file: &File| file.metadata().map(|known| (known.dev(), known.ino()));
        let (err, child_err) = if place(&stdout)? == place(&stderr)? {
            (None, child_out.try_clone()?)
        } else {
            io::pipe().map(|(err, end)| (Some(err), end))?
        };

        let mut command = Command::new(program);
        adjust(command.args(args).stdout(child_out).stderr(child_err));
        let (child, signals) = super::signals::catch_around(|| command.spawn())?;

        let exited = Arc::new(AtomicBool::new(false));
        let copiers = [(Some(out), stdout), (err, stderr)]
            .into_iter()
            .enumerate()
            .filter_map(|(pipe, (from, to))| {
                let from = from?;
                let output = output.clone();
                let exited = exited.clone();
                Some(tokio::task::spawn_blocking(move || {
                    drop(copy(from, to, &exited, |bytes| output.add(pipe, bytes)))
                }))
            });

        Ok(Self {
            copiers: copiers.collect(),
            child,
            signals,
            exited,
        })
    }

    /// Returns when it has exited and all that it wrote has been passed on. `stop` ends it.
    pub async fn wait(&mut self, stop: &CancellationToken) -> io::Result<Exit> {
        // Only while it is unreaped can its id be no other's.
        let pid = self.child.id().and_then(|id| Pid::from_raw(id as i32));
        let send = |signal| {
            pid.zip(Signal::from_named_raw(signal))
                .map(|(pid, signal)| kill_process(pid, signal))
        };

        let stopping = async {
            stop.cancelled().await;
            send(SIGTERM);
            tokio::time::sleep(STOP_TIME).await;
            send(SIGKILL);
            std::future::pending().await
        };
        let mut stopping = std::pin::pin!(stopping);
        let mut interrupted = false;
        let status = loop {
            tokio::select! {
                biased;
                Some((signal, has_it)) = self.signals.recv() => {
                    interrupted |= matches!(signal, SIGINT | SIGTERM);
                    if !has_it {
                        send(signal);
                    }
                }
                status = self.child.wait() => break status?,
                () = &mut stopping => {}
            }
        };

        self.exited.store(true, Ordering::Release);
        // A signal to the whole group may have ended the command before this process heard of it.
        let mut copied = std::pin::pin!(futures_util::future::join(
            futures_util::future::join_all(std::mem::take(&mut self.copiers)),
            tokio::time::sleep(SIGNAL_TIME)
        ));

        loop {
            tokio::select! {
                _ = &mut copied => break,
                () = self.interruption() => if std::mem::replace(&mut interrupted, true) { break },
            }
        }

        Ok(Exit {
            status,
            interrupted: interrupted
                || status.signal().is_some_and(|signal| ENDS.contains(&signal)),
        })
    }

    /// For after the command has exited.
    pub async fn interruption(&mut self) {
        while !self
            .signals
            .recv()
            .await
            .is_some_and(|(signal, _)| matches!(signal, SIGINT | SIGTERM))
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

impl Exit {
    pub fn ending(&self) -> Ending {
        Ending {
            exit_code: Some(self.code()),
            verdict: self.interrupted.then_some(Verdict::Cancelled),
            ..Ending::default()
        }
    }

    /// Dies of the same signal as the command did, unless that would leave a core of this process.
    pub fn pass_on(self) -> ExitCode {
        if let Some(signal) = self.status.signal().filter(|signal| {
            ENDS.contains(signal) || [SIGKILL, SIGPIPE, SIGUSR1, SIGUSR2].contains(signal)
        }) {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        ExitCode::from(self.code() as u8)
    }

    fn code(&self) -> i32 {
        self.status
            .code()
            .or(self.status.signal().map(|signal| 128 + signal))
            .unwrap_or(1)
    }
}

/// If `to` closes, so does `from`, and the command meets its broken pipe as it would have.
fn copy(
    mut from: PipeReader,
    mut to: File,
    exited: &AtomicBool,
    keep: impl Fn(&[u8]),
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    let mut left = None;
    let mut since = Instant::now();

    loop {
        if left.is_none() && exited.load(Ordering::Acquire) {
            (left, since) = (Some(rustix::io::ioctl_fionread(&from)?), Instant::now());
        }

        let mut waiting = [PollFd::new(&from, PollFlags::IN)];
        let ready = poll(&mut waiting, Some(&LOOK)).is_ok_and(|count| count > 0);

        // Something that the command left running still has the pipe. It must neither be waited for nor lose its output.
        if left == Some(0)
            && since.elapsed() > AFTERMATH
            && !waiting[0].revents().contains(PollFlags::HUP)
        {
            let heir = std::process::Command::new("cat")
                .stdin(OwnedFd::from(from))
                .stdout(to)
                .stderr(Stdio::null())
                .spawn();
            return heir.map(drop);
        }

        if ready {
            let count @ 1.. = from.read(&mut buffer)? else {
                return Ok(());
            };
            keep(&buffer[..count]);
            write_all(&mut to, &buffer[..count])?;
            left = left.map(|left| left.saturating_sub(count as u64));
        }
    }
}

/// Whoever shares the file may have made it non-blocking, as Node does.
fn write_all(to: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) =>
            {
                let _ = poll(&mut [PollFd::new(to, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
