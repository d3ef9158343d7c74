//! The signals that ask a command to stop.

use std::io::IsTerminal;

use tokio::signal::unix::{SignalKind, signal};

/// Listens from this call on, and resolves at Ctrl-C, SIGTERM, or the closing of the terminal that it writes to.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    // Under nohup, stderr is no terminal, and a hang-up stays ignored.
    let mut hang_up = signal(if std::io::stderr().is_terminal() {
        SignalKind::hangup()
    } else {
        SignalKind::terminate()
    })?;

    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}
