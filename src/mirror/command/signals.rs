//! Catches signals, and works out whether the wrapped command has received each one already.
//!
//! A terminal or a CI runner signals the whole process group. Forwarding such a signal would
//! deliver it twice, and many agents take a second Ctrl-C as an order to drop everything. Nothing
//! says how a signal was sent, so an idle `cat` waits in the group as a canary: if it no longer
//! echoes, the signal went to the group.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use tokio::process;
use tokio::sync::mpsc;

const FORWARDED: [i32; 6] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];

/// A signal that this process received.
pub struct CaughtSignal {
    pub number: i32,
    /// Whether the whole process group received it, the wrapped command included.
    pub sent_to_group: bool,
}

impl CaughtSignal {
    /// Returns whether this is SIGINT or SIGTERM.
    pub fn is_interrupt(&self) -> bool {
        matches!(self.number, SIGINT | SIGTERM)
    }
}

/// Spawns the command, and returns it with the signals that this process receives from then on.
pub fn spawn_and_catch_signals(
    command: &mut process::Command,
) -> io::Result<(process::Child, mpsc::Receiver<CaughtSignal>)> {
    // The command must inherit the signals that are ignored, as under nohup. A handler would undo
    // that, so those get theirs only after the spawn.
    let (ignored, handled): (Vec<_>, Vec<_>) = FORWARDED
        .into_iter()
        .partition(|&signal| is_ignored(signal));
    let mut signals = Signals::new(handled)?;
    let mut canary = Canary::spawn();
    let child = command.spawn()?;

    if !ignored.is_empty() {
        for signal in ignored {
            signals.add_signal(signal)?;
        }
        // The first canary inherited the ignored signals too, and would survive them.
        canary.replace();
    }

    let (sender, receiver) = mpsc::channel(16);
    std::thread::spawn(move || {
        for number in signals.forever() {
            let sent_to_group = canary.has_died();
            if sent_to_group {
                canary.replace();
            }

            let caught = CaughtSignal {
                number,
                sent_to_group,
            };
            if sender.blocking_send(caught).is_err() {
                break;
            }
        }
    });

    Ok((child, receiver))
}

/// A `cat` in this process group, or `None` if it could not be started.
struct Canary(Option<Child>);

impl Canary {
    fn spawn() -> Self {
        let cat = Command::new("cat")
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        Self(cat.ok())
    }

    fn has_died(&mut self) -> bool {
        let Some(Child {
            stdin: Some(stdin),
            stdout: Some(stdout),
            ..
        }) = &mut self.0
        else {
            return false;
        };
        stdin.write_all(b"?").is_err() || stdout.read_exact(&mut [0]).is_err()
    }

    /// Starts a new canary and reaps the old one. Waiting closes its stdin, which ends it.
    fn replace(&mut self) {
        if let Self(Some(mut old)) = std::mem::replace(self, Self::spawn()) {
            let _ = old.wait();
        }
    }
}

/// Returns whether this process currently ignores a signal.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());

    match mask {
        Some(mask) => mask & (1 << (signal - 1)) != 0,
        None => is_ignored_by_shell(signal),
    }
}

/// Finds out whether a signal is ignored on a system without Linux's `/proc`. It relies on the rule
/// that a shell cannot trap a signal that was ignored when it started.
fn is_ignored_by_shell(signal: i32) -> bool {
    let script = format!("trap 'exit 1' {signal}; kill -{signal} $$; exit 0");
    Command::new("/bin/sh")
        .args(["-c", script.as_str()])
        .output()
        .is_ok_and(|shell| shell.status.success())
}
