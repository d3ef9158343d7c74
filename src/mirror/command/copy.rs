//! Copies a wrapped command's output to where it would have gone, and captures it on the way.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::task::JoinHandle;

use super::buffer::OutputBuffer;

/// How long a pipe is still read after the command has exited. It lets a filter that the command
/// put on its own output finish.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// How often a silent pipe's copier checks whether the command has exited.
const POLL_TIMEOUT: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// The state of a pipe once its command has exited.
struct Draining {
    since: Instant,
    /// How many of the bytes that were in the pipe at that time are still to be copied.
    remaining: u64,
}

/// Starts a thread that copies `from` to `to`, and adds the bytes to `output` as those of `pipe`.
pub fn spawn_copier(
    pipe: usize,
    from: PipeReader,
    to: File,
    output: &OutputBuffer,
    exited: &Arc<AtomicBool>,
) -> JoinHandle<()> {
    let output = output.clone();
    let exited = exited.clone();

    tokio::task::spawn_blocking(move || {
        let _ = copy(from, to, &exited, |bytes| output.push(pipe, bytes));
    })
}

/// Copies until the pipe ends. If `to` is closed, `from` is closed too, so the command gets the
/// broken pipe that it would have got without the mirror.
fn copy(
    mut from: PipeReader,
    mut to: File,
    exited: &AtomicBool,
    capture: impl Fn(&[u8]),
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    let mut draining = None;

    loop {
        if draining.is_none() && exited.load(Ordering::Acquire) {
            draining = Some(Draining {
                remaining: rustix::io::ioctl_fionread(&from)?,
                since: Instant::now(),
            });
        }

        let mut poll_fds = [PollFd::new(&from, PollFlags::IN)];
        let is_ready = poll(&mut poll_fds, Some(&POLL_TIMEOUT)).is_ok_and(|count| count > 0);
        let has_writer = !poll_fds[0].revents().contains(PollFlags::HUP);

        if let Some(draining) = &draining
            && draining.remaining == 0
            && draining.since.elapsed() > GRACE_PERIOD
            && has_writer
        {
            return hand_over_to_cat(from, to);
        }
        if !is_ready {
            continue;
        }

        let count = from.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }

        capture(&buffer[..count]);
        write_all(&mut to, &buffer[..count])?;
        if let Some(draining) = &mut draining {
            draining.remaining = draining.remaining.saturating_sub(count as u64);
        }
    }
}

/// Leaves the copying to a `cat` that outlives this process. Something that the command left
/// running still has the pipe, and must neither be waited for nor lose its output.
fn hand_over_to_cat(from: PipeReader, to: File) -> io::Result<()> {
    Command::new("cat")
        .stdin(from)
        .stdout(to)
        .stderr(Stdio::null())
        .spawn()
        .map(drop)
}

/// Writes all bytes, even if a process that shares the file made it non-blocking, as Node does.
fn write_all(to: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                let _ = poll(&mut [PollFd::new(to, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
