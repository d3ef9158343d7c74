//! Unix sockets through which a sandbox, which has no network, makes HTTP requests to the server.

use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use super::temp::LockedTempDir;
use super::{SOCKETS, create_shared_dir, create_temp_dir};
use crate::limits;
use crate::sandbox::{Engine, Mount};

const FILE_NAME: &str = "socket";

/// A listening socket in a folder of its own, for one sandbox to mount.
pub struct HostSocket {
    listener: UnixListener,
    folder: LockedTempDir,
}

impl HostSocket {
    /// Creates a socket in the cache folder.
    pub fn bind(engine: &dyn Engine, cache: &Path) -> io::Result<Self> {
        let folder = create_temp_dir(engine, &create_shared_dir(engine, cache, SOCKETS)?)?;

        // A socket's path holds only 107 bytes, so it is bound through the folder's descriptor.
        let handle = File::open(folder.path())?;
        let short_path = format!("/proc/self/fd/{}/{FILE_NAME}", handle.as_raw_fd());
        let listener = UnixListener::bind(short_path)?;
        engine.grant_access(&folder.path().join(FILE_NAME))?;

        Ok(Self { listener, folder })
    }

    /// Returns the mount that makes the socket appear in a sandbox as `<folder>/socket`.
    pub fn mount(&self, folder: &'static str) -> Mount {
        Mount::ReadOnly(self.folder.path().to_owned(), folder)
    }

    /// Returns false once the socket has been deleted, as it is with the cache folder.
    pub fn exists(&self) -> bool {
        self.folder.path().join(FILE_NAME).exists()
    }

    /// Answers the sandbox's requests with `router` until `work` is done, and returns its output.
    ///
    /// Open connections are then closed, so a sandbox that is kept for another job cannot go on
    /// using this router. A connection that is made in between waits for the next call.
    pub async fn serve_during<T>(&self, router: Router, work: impl Future<Output = T>) -> T {
        tokio::select! {
            output = work => output,
            never = self.serve(router) => match never {},
        }
    }

    async fn serve(&self, router: Router) -> Infallible {
        let mut connections = JoinSet::new();
        loop {
            if connections.len() >= limits::SANDBOX_CONNECTIONS {
                connections.join_next().await;
            }

            let Ok((stream, _)) = self.listener.accept().await else {
                // The process is probably out of file descriptors, which may pass.
                tokio::time::sleep(limits::POLL_INTERVAL).await;
                continue;
            };

            let service = TowerToHyperService::new(router.clone());
            let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
            connections.spawn(connection.with_upgrades());

            // Finished tasks stay in the set until they are joined.
            while connections.try_join_next().is_some() {}
        }
    }
}
