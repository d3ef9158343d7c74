//! Carries hints between the processes that share a data folder. Each has a datagram socket in one
//! folder there.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tokio::net::UnixDatagram;

use super::{Bus, MESSAGE_BYTES};
use crate::protocol::ids::random_bytes;

/// This process's socket, which is removed when this is dropped.
pub struct Sockets {
    socket: UnixDatagram,
    own_path: PathBuf,
    /// The folder, reached through the descriptor of `_handle`, because a socket's path may have
    /// only 107 bytes.
    folder: PathBuf,
    _handle: File,
}

impl Sockets {
    /// Binds a new socket in `folder`, which is created if it is missing.
    pub fn join(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let handle = File::open(folder)?;
        let folder = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        let own_path = folder.join(hex::encode(random_bytes::<8>()));

        Ok(Self {
            socket: UnixDatagram::bind(&own_path)?,
            own_path,
            folder,
            _handle: handle,
        })
    }

    /// Carries hints both ways. Never returns.
    pub async fn run(self, bus: Bus) {
        let listen = async {
            let mut message = vec![0; MESSAGE_BYTES * 2];
            while let Ok(length) = self.socket.recv(&mut message).await {
                bus.receive(&String::from_utf8_lossy(&message[..length]));
            }
        };

        let sockets = &self;
        tokio::join!(
            listen,
            bus.keep_sending(|message| async move { sockets.send(&message) })
        );
    }

    /// Sends a message to every other socket, and removes those whose process is gone.
    ///
    /// Each send uses a new socket, because what a stopped peer leaves unread counts against the
    /// sender's buffer.
    fn send(&self, message: &str) {
        let Ok(entries) = fs::read_dir(&self.folder) else {
            return;
        };

        for entry in entries.flatten() {
            let peer = entry.path();
            if peer == self.own_path {
                continue;
            }

            let sent = std::os::unix::net::UnixDatagram::unbound().and_then(|socket| {
                socket.set_nonblocking(true)?;
                socket.send_to(message.as_bytes(), &peer)
            });
            if sent.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
                let _ = fs::remove_file(peer);
            }
        }
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.own_path);
    }
}
