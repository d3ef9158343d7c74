//! Finds the server that a command talks to, or starts one in this process.
//!
//! The server in `APPKILN_URL` comes first, then the one that `appkiln login` saved, and last the
//! one on the local data folder.

use anyhow::{Result, anyhow, bail};
use url::Url;

use super::args::parse_http_url;
use super::host::{self, EmbeddedServer};
use super::host_args::Need;
use super::paths::Paths;
use super::saved_login::SavedLogin;
use crate::client::Client;

/// A client, together with the server in this process if one had to be started.
pub struct Connection {
    pub client: Client,
    embedded: Option<EmbeddedServer>,
}

impl Connection {
    async fn open(paths: &Paths, need: Need) -> Result<Self> {
        let (client, embedded) = match remote_server(paths)? {
            Some((url, token)) => (Client::new(url, token)?, None),
            None => host::connect_or_start(paths, need, env_token()).await?,
        };
        Ok(Self { client, embedded })
    }

    /// Returns whether the server runs in this process, and so stops when the command ends.
    pub fn is_in_process(&self) -> bool {
        self.embedded.is_some()
    }
}

/// Connects, runs `job`, and then stops the server if it was started for that job.
pub async fn with_connection<T>(
    paths: &Paths,
    need: Need,
    job: impl AsyncFnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    let connection = Connection::open(paths, need).await?;
    let result = job(&connection).await;

    drop(connection.client);
    if let Some(server) = connection.embedded {
        server.stop().await;
    }
    result
}

/// Like [`with_connection`], for a job that needs only the client.
pub async fn with_client<T>(
    paths: &Paths,
    need: Need,
    job: impl AsyncFnOnce(&Client) -> Result<T>,
) -> Result<T> {
    with_connection(paths, need, async |connection| {
        job(&connection.client).await
    })
    .await
}

/// A server that another process runs.
pub struct RunningServer {
    pub client: Client,
    /// The server's origin, or `None` for the one on the local data folder, whose port may change.
    pub origin: Option<String>,
}

/// Finds a server without starting one. It sends no request, so a remote server may be down.
pub async fn find_running_server(paths: &Paths) -> Result<RunningServer> {
    if let Some((url, token)) = remote_server(paths)? {
        return Ok(RunningServer {
            origin: Some(url.origin().ascii_serialization()),
            client: Client::new(url, token)?,
        });
    }

    Ok(RunningServer {
        client: host::connect_to_running(paths, env_token()).await?,
        origin: None,
    })
}

/// Returns the origin of `APPKILN_URL`, even if there is no token for it.
pub fn env_origin() -> Option<String> {
    let url = parse_http_url(&env_var("APPKILN_URL")?).ok()?;
    Some(url.origin().ascii_serialization())
}

/// Returns the token in `APPKILN_TOKEN`.
pub fn env_token() -> Option<String> {
    env_var("APPKILN_TOKEN")
}

/// Returns an environment variable's trimmed value, unless it is unset or blank.
fn env_var(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    match value.trim() {
        "" => None,
        value => Some(value.to_owned()),
    }
}

/// Returns the URL and token of the remote server to use, or `None` for the local data folder.
fn remote_server(paths: &Paths) -> Result<Option<(Url, String)>> {
    let token = env_token();

    let Some(url) = env_var("APPKILN_URL") else {
        // A token without a URL belongs to the local server, and must not be sent to another.
        // Naming a settings file or a data folder also means the local server.
        if token.is_some() || paths.config.is_some() || paths.data_dir.is_some() {
            return Ok(None);
        }
        return Ok(SavedLogin::load()?.map(|login| (login.url, login.token)));
    };

    let url = parse_http_url(&url).map_err(|reason| anyhow!("APPKILN_URL {reason}"))?;
    if let Some(token) = token {
        return Ok(Some((url, token)));
    }

    match SavedLogin::load()? {
        Some(login) if login.url.origin() == url.origin() => Ok(Some((url, login.token))),
        _ => bail!(
            "APPKILN_URL is set, so set APPKILN_TOKEN too. On the server, \
             `appkiln user add EMAIL` prints one"
        ),
    }
}
