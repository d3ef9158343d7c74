//! Hints between the processes that share a data folder: each has a datagram socket in one folder there.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tokio::net::UnixDatagram;

use super::{Bus, MESSAGE_BYTES};
use crate::protocol::ids::random_bytes;

pub struct Sockets {
    socket: UnixDatagram,
    own: PathBuf,
    /// The folder by way of `_handle`, since a socket's path may have only 107 bytes.
    folder: PathBuf,
    _handle: File,
}

impl Sockets {
    pub fn join(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let handle = File::open(folder)?;
        let folder = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        let own = folder.join(hex::encode(random_bytes::<8>()));

        Ok(Self {
            socket: UnixDatagram::bind(&own)?,
            own,
            folder,
            _handle: handle,
        })
    }

    /// Never returns.
    pub async fn carry(self, bus: Bus) {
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

    /// A socket of its own for each message: what a stopped peer leaves unread counts against the sender's buffer.
    fn send(&self, message: &str) {
        let peers = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        for peer in peers.filter(|peer| *peer != self.own) {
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
        let _ = fs::remove_file(&self.own);
    }
}
