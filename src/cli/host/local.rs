//! Connects to the server on the local data folder, starting one in this process if none runs.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::data_folder;
use super::log::open_store;
use super::node::Node;
use crate::cli::host_args::{Need, Role};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::config::{Config, Folders};

/// A server that runs in this process for the length of one command.
pub struct EmbeddedServer {
    node: Node,
    /// While this file is open, other commands find this server and use it.
    _address_file: Option<File>,
}

impl EmbeddedServer {
    /// Shuts the server down in an orderly way.
    pub async fn stop(self) {
        self.node.stop().await;
    }
}

/// Connects to the server that runs on the data folder, or else starts one in this process.
/// With no `token`, the client acts as the local administrator.
pub async fn connect_or_start(
    paths: &Paths,
    need: Need,
    token: Option<String>,
) -> Result<(Client, Option<EmbeddedServer>)> {
    let (mut config, folders) = paths.load_config()?;
    let token = token_or_local(token, &config, &folders).await?;

    if let Some(address) = data_folder::running_server(&folders.data) {
        return Ok((local_client(address, token)?, None));
    }

    let listener = bind(&mut config, need).await?;
    let role = if need == Need::Api {
        Role::Api
    } else {
        Role::All
    };
    let is_temporary = true;
    let node = Node::start(config, &folders, role, is_temporary, listener).await?;

    let address_file = match need {
        Need::Previews => Some(data_folder::publish_address(&folders.data, node.address)?),
        Need::Api | Need::Runs => None,
    };

    let client = local_client(node.address, token)?;
    let server = EmbeddedServer {
        node,
        _address_file: address_file,
    };
    Ok((client, Some(server)))
}

/// Connects to the server that another process runs on the data folder.
pub async fn connect_to_running(paths: &Paths, token: Option<String>) -> Result<Client> {
    let (config, folders) = paths.load_config()?;
    let address = data_folder::running_server(&folders.data)
        .context("there is no server. Run `appkiln login URL`, or `appkiln serve`")?;

    local_client(address, token_or_local(token, &config, &folders).await?)
}

/// Creates a client for a server on this machine.
pub fn local_client(address: SocketAddr, token: String) -> Result<Client> {
    Ok(Client::new(format!("http://{address}").parse()?, token)?)
}

/// Binds the embedded server's port.
///
/// A server that serves previews prefers the configured address. Any other takes a free port and
/// leaves `config.listen` alone, so that apps get the URLs that `appkiln serve` will give them.
async fn bind(config: &mut Config, need: Need) -> io::Result<TcpListener> {
    let any_port = (Ipv4Addr::LOCALHOST, 0);
    if need != Need::Previews {
        return TcpListener::bind(any_port).await;
    }

    let listener = match TcpListener::bind(config.listen).await {
        Ok(listener) => listener,
        Err(_) => TcpListener::bind(any_port).await?,
    };
    config.listen = listener.local_addr()?;
    Ok(listener)
}

async fn token_or_local(
    token: Option<String>,
    config: &Config,
    folders: &Folders,
) -> Result<String> {
    if let Some(token) = token {
        return Ok(token);
    }

    let store = open_store(config, folders).await?;
    let token = data_folder::local_token(&folders.data, &store).await?;
    store.close().await;
    Ok(token)
}
