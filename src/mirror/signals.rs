//! The signals that a wrapped command should get from the mirror: those that it has not had already.
//!
//! A terminal or a CI runner signals the whole process group, and many agents take a second Ctrl-C as an order to drop everything.
//! Nothing says how a signal was sent, so a `cat` waits in the group as a witness: if it no longer echoes, the signal was the group's.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use tokio::sync::mpsc;

const FORWARDED: [i32; 6] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];

/// Gives what `start` made, and each signal from then on with whether the whole group had it.
pub fn catch_around<T>(
    start: impl FnOnce() -> io::Result<T>,
) -> io::Result<(T, mpsc::Receiver<(i32, bool)>)> {
    // A handler would undo what the command is meant to inherit, as under nohup.
    let (ignored, heeded): (Vec<_>, Vec<_>) = FORWARDED
        .into_iter()
        .partition(|&signal| is_ignored(signal));
    let mut caught = Signals::new(heeded)?;
    let mut witness = summon();
    let started = start()?;

    if !ignored.is_empty() {
        ignored
            .into_iter()
            .try_for_each(|signal| caught.add_signal(signal))?;
        dismiss(std::mem::replace(&mut witness, summon()));
    }

    let (tell, signals) = mpsc::channel(16);
    std::thread::spawn(move || {
        caught.forever().try_for_each(|signal| {
            let of_group = witness
                .as_mut()
                .is_some_and(|witness| echo(witness).is_none());
            if of_group {
                dismiss(std::mem::replace(&mut witness, summon()));
            }
            tell.blocking_send((signal, of_group))
        })
    });

    Ok((started, signals))
}

fn summon() -> Option<Child> {
    Command::new("cat")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}

fn echo(witness: &mut Child) -> Option<()> {
    witness.stdin.as_mut()?.write_all(b"?").ok()?;
    witness.stdout.as_mut()?.read_exact(&mut [0]).ok()
}

/// Waiting closes its stdin, which ends it.
fn dismiss(witness: Option<Child>) {
    witness.map(|mut witness| witness.wait());
}

fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.map_or_else(
        || shell_ignores(signal),
        |mask| mask >> (signal - 1) & 1 == 1,
    )
}

/// For a system without Linux's /proc. A shell cannot trap a signal that was ignored when it started.
fn shell_ignores(signal: i32) -> bool {
    let script = format!("trap 'exit 1' {signal}; kill -{signal} $$; exit 0");
    Command::new("/bin/sh")
        .args(["-c", script.as_str()])
        .output()
        .is_ok_and(|shell| shell.status.success())
}
