//! A TCP proxy in front of a test's PostgreSQL, with which the test can break connections.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::support::Postgres;

/// A proxy between a server and its database.
pub struct DatabaseProxy {
    /// The settings of a server that connects through the proxy.
    pub settings: String,
    connected: watch::Sender<bool>,
    /// The text at which the next connection that sends it stalls.
    stall_trigger: Arc<Mutex<Option<&'static str>>>,
}

/// An outage, which ends when this is dropped.
pub struct Cut<'a>(&'a DatabaseProxy);

impl DatabaseProxy {
    /// Starts a proxy in front of `postgres`.
    pub async fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let upstream = postgres.url.split(['@', '/']).nth(3).unwrap().to_owned();
        let settings = postgres
            .settings()
            .replace(&upstream, &listener.local_addr().unwrap().to_string());
        let proxy = Self {
            settings,
            connected: watch::Sender::new(true),
            stall_trigger: Arc::default(),
        };

        let connected = proxy.connected.subscribe();
        let stall_trigger = proxy.stall_trigger.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let server = TcpStream::connect(&upstream).await.unwrap();
                let mut connected = connected.clone();
                let stall_trigger = stall_trigger.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = connected.wait_for(|connected| !connected) => {}
                        _ = relay(client, server, &stall_trigger) => {}
                    }
                });
            }
        });

        proxy
    }

    /// Closes every connection, and every new one, until the result is dropped.
    pub fn cut(&self) -> Cut<'_> {
        self.connected.send_replace(false);
        Cut(self)
    }

    /// Stalls the next connection that sends `word`: it stays open, but passes nothing more on.
    pub fn fall_silent_at(&self, word: &'static str) {
        *self.stall_trigger.lock().unwrap() = Some(word);
    }

    /// Returns whether the word given to [`Self::fall_silent_at`] has been sent.
    pub fn has_fallen_silent(&self) -> bool {
        self.stall_trigger.lock().unwrap().is_none()
    }
}

impl Drop for Cut<'_> {
    fn drop(&mut self) {
        self.0.connected.send_replace(true);
    }
}

/// Copies bytes both ways until the client sends the trigger, and then discards what it sends.
async fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    stall_trigger: &Mutex<Option<&str>>,
) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = server.split();

    let forward_until_trigger = async {
        let mut buffer = vec![0; 65536];
        while let length @ 1.. = from_client.read(&mut buffer).await? {
            let bytes = &buffer[..length];
            let trigger = stall_trigger
                .lock()
                .unwrap()
                .take_if(|word| String::from_utf8_lossy(bytes).contains(*word));
            if trigger.is_some() {
                return Ok(());
            }

            to_server.write_all(bytes).await?;
        }

        Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof))
    };

    tokio::select! {
        result = forward_until_trigger => result?,
        _ = tokio::io::copy(&mut from_server, &mut to_client) => return Ok(()),
    }

    tokio::io::copy(&mut from_client, &mut tokio::io::sink()).await?;
    Ok(())
}
