//! Finds the server that a command talks to, or runs one in this process.

use std::env;
use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokio::net::TcpListener;
use url::Url;

use super::args::{Places, Role};
use super::node::Node;
use super::{data_folder, log, login};
use crate::client::Client;
use crate::config::{Config, Folders};

pub struct Connection {
    pub client: Client,
    /// The server in this process, if there is one.
    own: Option<Node>,
    _announcement: Option<File>,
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
        if let Some((url, token)) = remote(places)? {
            return Ok(Self { client: Client::new(url, token)?, own: None, _announcement: None });
        }
        let (mut config, folders) = places.load()?;
        let token = local_token(&config, &folders).await?;
        if let Some(address) = data_folder::running_server(&folders.data) {
            return Ok(Self { client: local_client(address, token)?, own: None, _announcement: None });
        }

        // A server that serves no previews takes any port, and names apps as `serve` will.
        let usual = if need == Need::Previews { TcpListener::bind(config.listen).await.ok() } else { None };
        let listener = match usual {
            Some(listener) => listener,
            None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
        };
        if need == Need::Previews {
            config.listen = listener.local_addr()?;
        }
        let node = Node::start(config, &folders, if need == Need::Api { Role::Api } else { Role::All }, true, listener)
            .await?;
        let announcement =
            (need == Need::Previews).then(|| data_folder::announce(&folders.data, node.address)).transpose()?;
        Ok(Self { client: local_client(node.address, token)?, own: Some(node), _announcement: announcement })
    }

    /// Opens a connection for the length of one job.
    pub async fn with<T>(places: &Places, need: Need, job: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<T> {
        let connection = Self::open(places, need).await?;
        let result = job(&connection).await;
        drop(connection.client);
        if let Some(node) = connection.own {
            node.stop().await;
        }
        result
    }

    pub fn is_in_process(&self) -> bool {
        self.own.is_some()
    }
}

pub fn local_client(address: SocketAddr, token: String) -> Result<Client> {
    Ok(Client::new(format!("http://{address}").parse()?, token)?)
}

/// A server that some other process runs.
pub struct Found {
    pub client: Arc<Client>,
    /// None for the one on the local data folder, whose port may change.
    pub origin: Option<String>,
}

/// Asks nothing of the network.
pub async fn running(places: &Places) -> Result<Found> {
    if let Some((url, token)) = remote(places)? {
        return Ok(Found { origin: Some(url.origin().ascii_serialization()), client: Client::new(url, token)?.into() });
    }
    let (config, folders) = places.load()?;
    let address = data_folder::running_server(&folders.data)
        .context("there is no server. Run `appkiln login URL`, or `appkiln serve`")?;
    Ok(Found { client: local_client(address, local_token(&config, &folders).await?)?.into(), origin: None })
}

/// Of `APPKILN_URL`, even if there is no token for it.
pub fn named_origin() -> Option<String> {
    Some(login::server_url(&variable("APPKILN_URL")?).ok()?.origin().ascii_serialization())
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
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
                None => login::saved()?.filter(|saved| saved.url.origin() == url.origin()).map(|saved| saved.token),
            };
            let advice =
                "APPKILN_URL is set, so set APPKILN_TOKEN too. On the server, `appkiln user add EMAIL` prints one";
            Some((url, token.context(advice)?))
        }
        // A token alone is the local server's, and must not be sent to another.
        (None, None) if !local => login::saved()?.map(|saved| (saved.url, saved.token)),
        (None, _) => None,
    })
}

async fn local_token(config: &Config, folders: &Folders) -> Result<String> {
    if let Some(token) = variable("APPKILN_TOKEN") {
        return Ok(token);
    }
    let store = log::open_store(config, folders).await?;
    let token = data_folder::local_token(&folders.data, &store).await?;
    store.close().await;
    Ok(token)
}
