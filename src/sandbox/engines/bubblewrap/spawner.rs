//! The thread that spawns every sandbox, and lives as long as the process.
//!
//! With `--die-with-parent`, a sandbox is killed when the thread that spawned it exits. Tokio's
//! threads come and go, and so do its workers once a commit has blocked one.

use std::sync::{LazyLock, mpsc};
use std::{io, thread};

use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

struct SpawnRequest {
    command: Command,
    /// The runtime that is to drive the child's pipes.
    runtime: Handle,
    reply: oneshot::Sender<io::Result<Child>>,
}

static REQUESTS: LazyLock<mpsc::Sender<SpawnRequest>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel::<SpawnRequest>();
    thread::spawn(move || {
        for mut request in receiver {
            let _context = request.runtime.enter();
            // The caller may have stopped waiting.
            let _ = request.reply.send(request.command.spawn());
        }
    });

    sender
});

/// Spawns a command from the long-lived thread.
pub async fn spawn(command: Command) -> io::Result<Child> {
    let (reply, spawned) = oneshot::channel();
    // If the send fails, `reply` is dropped, and the wait below reports that.
    let _ = REQUESTS.send(SpawnRequest {
        command,
        runtime: Handle::current(),
        reply,
    });

    spawned.await.map_err(io::Error::other)?
}
