//! The signals that ask a command to stop.

use std::io::{self, IsTerminal};

use tokio::signal::unix::{SignalKind, signal};

/// Returns a future that resolves on Ctrl-C, on SIGTERM, or when the command's terminal closes.
/// Signals are caught from this call on, even before the future is first polled.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    // Under nohup, stderr is not a terminal, and SIGHUP must stay ignored.
    let mut hang_up = if io::stderr().is_terminal() {
        signal(SignalKind::hangup())?
    } else {
        signal(SignalKind::terminate())?
    };

    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}
