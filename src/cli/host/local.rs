//! The server of the local data folder: one that runs already, or one in this process.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::node::Node;
use super::{data_folder, log};
use crate::cli::args::Places;
use crate::cli::connect::{Need, variable};
use crate::cli::host_args::Role;
use crate::client::Client;
use crate::config::{Config, Folders};

/// A server in this process.
pub struct Own {
    node: Node,
    _announcement: Option<File>,
}

impl Own {
    pub async fn stop(self) {
        self.node.stop().await;
    }
}

pub async fn connect(places: &Places, need: Need) -> Result<(Client, Option<Own>)> {
    let (mut config, folders) = places.load()?;
    let token = token(&config, &folders).await?;

    if let Some(address) = data_folder::running_server(&folders.data) {
        return Ok((client(address, token)?, None));
    }

    // A server that serves no previews takes any port, and names apps as `serve` will.
    let usual = if need == Need::Previews {
        TcpListener::bind(config.listen).await.ok()
    } else {
        None
    };
    let listener = match usual {
        Some(listener) => listener,
        None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
    };

    if need == Need::Previews {
        config.listen = listener.local_addr()?;
    }

    let node = Node::start(
        config,
        &folders,
        if need == Need::Api {
            Role::Api
        } else {
            Role::All
        },
        true,
        listener,
    )
    .await?;

    let announcement = (need == Need::Previews)
        .then(|| data_folder::announce(&folders.data, node.address))
        .transpose()?;
    Ok((
        client(node.address, token)?,
        Some(Own {
            node,
            _announcement: announcement,
        }),
    ))
}

/// Of the server that another process runs.
pub async fn running(places: &Places) -> Result<Client> {
    let (config, folders) = places.load()?;
    let address = data_folder::running_server(&folders.data)
        .context("there is no server. Run `appkiln login URL`, or `appkiln serve`")?;
    client(address, token(&config, &folders).await?)
}

pub fn client(address: SocketAddr, token: String) -> Result<Client> {
    Ok(Client::new(format!("http://{address}").parse()?, token)?)
}

async fn token(config: &Config, folders: &Folders) -> Result<String> {
    if let Some(token) = variable("APPKILN_TOKEN") {
        return Ok(token);
    }
    let store = log::open_store(config, folders).await?;
    let token = data_folder::local_token(&folders.data, &store).await?;
    store.close().await;
    Ok(token)
}
