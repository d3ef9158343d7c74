//! Finds the server that a command talks to, or runs one in this process.

use std::env;

use anyhow::{Context, Result, anyhow};
use url::Url;

use super::args::Places;
use super::{host, login};
use crate::client::Client;

pub struct Connection {
    pub client: Client,
    /// The server in this process, if there is one.
    own: Option<host::Own>,
}

/// What a server in this process would be for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Api,
    Runs,
    /// Runs, and previews at their lasting addresses.
    Previews,
}

impl Connection {
    async fn open(places: &Places, need: Need) -> Result<Self> {
        let (client, own) = match remote(places)? {
            Some((url, token)) => (Client::new(url, token)?, None),
            None => host::connect(places, need).await?,
        };
        Ok(Self { client, own })
    }

    /// Opens a connection for the length of one job.
    pub async fn with<T>(
        places: &Places,
        need: Need,
        job: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let connection = Self::open(places, need).await?;
        let result = job(&connection).await;
        drop(connection.client);
        if let Some(own) = connection.own {
            own.stop().await;
        }
        result
    }

    pub fn is_in_process(&self) -> bool {
        self.own.is_some()
    }
}

/// A server that some other process runs.
pub struct Found {
    pub client: Client,
    /// None for the one on the local data folder, whose port may change.
    pub origin: Option<String>,
}

/// Asks nothing of the network.
pub async fn running(places: &Places) -> Result<Found> {
    if let Some((url, token)) = remote(places)? {
        return Ok(Found {
            origin: Some(url.origin().ascii_serialization()),
            client: Client::new(url, token)?,
        });
    }
    Ok(Found {
        client: host::running(places).await?,
        origin: None,
    })
}

/// Of `APPKILN_URL`, even if there is no token for it.
pub fn named_origin() -> Option<String> {
    Some(
        login::server_url(&variable("APPKILN_URL")?)
            .ok()?
            .origin()
            .ascii_serialization(),
    )
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn remote(places: &Places) -> Result<Option<(Url, String)>> {
    let token = variable("APPKILN_TOKEN");
    // Naming a place on this machine says that it is meant.
    let local = places.config.is_some() || places.data_dir.is_some();
    Ok(match (variable("APPKILN_URL"), token) {
        (Some(url), token) => {
            let url = login::server_url(&url).map_err(|fault| anyhow!("APPKILN_URL {fault}"))?;
            let token = match token {
                Some(token) => Some(token),
                None => login::saved()?
                    .filter(|saved| saved.url.origin() == url.origin())
                    .map(|saved| saved.token),
            };

            let advice = "APPKILN_URL is set, so set APPKILN_TOKEN too. On the server, `appkiln user add EMAIL` prints one";
            Some((url, token.context(advice)?))
        }
        // A token alone is the local server's, and must not be sent to another.
        (None, None) if !local => login::saved()?.map(|saved| (saved.url, saved.token)),
        (None, _) => None,
    })
}
