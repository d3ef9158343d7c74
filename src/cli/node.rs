//! Wires the parts of one running server together, and takes them down in order.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::args::Role;
use super::data_folder;
use crate::accounts::Accounts;
use crate::agent::Agent;
use crate::blob::Blobs;
use crate::build::Builder;
use crate::config::{Config, Folders};
use crate::events::Events;
use crate::files::Files;
use crate::meter::Models;
use crate::protocol::RunId;
use crate::queue::Queue;
use crate::server::{self, Server};
use crate::store::Store;
use crate::token::Vault;
use crate::{fetch, worker};

pub struct Node {
    pub store: Store,
    /// Where this machine's own clients reach it.
    pub address: SocketAddr,
    /// The link that makes the first administrator, until it has been used.
    pub setup_link: Option<String>,
    stop: CancellationToken,
    services: JoinSet<()>,
    stop_log: CancellationToken,
    log: JoinHandle<()>,
}

impl Node {
    /// A `passing` node is there for one command. It takes no older run, whose model call it would pay for and then abandon.
    pub async fn start(
        config: Config,
        folders: &Folders,
        role: Role,
        passing: bool,
        listener: TcpListener,
    ) -> Result<Self> {
        let config = Arc::new(config);
        let store = open_store(&config, folders).await?;
        let files = open_files(&config, folders)?;
        let vault = Vault::new(&config.secret_key.clone().map_or_else(|| data_folder::secret_key(&folders.data), Ok)?);
        let setup_link =
            store.needs_setup().await?.then(|| format!("{}/setup#{}", config.public_origin(), vault.setup_token()));
        let http = fetch::client().redirect(reqwest::redirect::Policy::none()).build()?;
        let models = Models { config: config.clone(), store: store.clone(), vault, http };
        let builder = Builder::new(config.clone(), folders.cache.clone(), files.clone(), fetch::client().build()?);
        let (events, committer) = Events::new(store.clone());
        let queue = Queue::new(store.clone(), events.clone(), &config);

        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        let (stop, stop_log) = (CancellationToken::new(), CancellationToken::new());
        let log = tokio::spawn(committer.run(stop_log.clone().cancelled_owned()));
        let mut services = JoinSet::new();
        if role != Role::Api {
            let agent = Agent {
                config: config.clone(),
                store: store.clone(),
                files: files.clone(),
                models: models.clone(),
                builder,
                reader: fetch::Reader::new(config.fetch.allow.clone())?,
            };
            services.spawn(worker::run(queue.clone(), Arc::new(agent), passing.then(RunId::generate), stop.clone()));
        }
        if role == Role::Worker {
            services.spawn(server::run_health(listener, stop.clone()));
        } else {
            let accounts = Accounts::new(store.clone());
            services.spawn(
                Server { config, store: store.clone(), events, queue, accounts, files, models, stop: stop.clone() }
                    .run(listener),
            );
        }
        Ok(Self { store, address, setup_link, stop, services, stop_log, log })
    }

    /// The log goes last, since handing runs back is a commit.
    pub async fn stop(mut self) {
        self.stop.cancel();
        while self.services.join_next().await.is_some() {}
        self.stop_log.cancel();
        let _ = self.log.await;
        self.store.close().await;
    }
}

pub async fn open_store(config: &Config, folders: &Folders) -> Result<Store> {
    data_folder::create(&folders.data)?;
    Ok(match &config.database_url {
        Some(url) => Store::postgres(url.expose_secret()).await?,
        None => Store::sqlite(&folders.data.join("appkiln.db")).await?,
    })
}

fn open_files(config: &Config, folders: &Folders) -> Result<Files> {
    fetch::install_crypto();
    Ok(Files::new(match &config.storage_url {
        Some(url) if url.scheme() == "s3" => Blobs::bucket(url)?,
        Some(url) => Blobs::folder(&url.to_file_path().map_err(|()| anyhow!("storage_url names no folder"))?)?,
        None => Blobs::folder(&folders.data)?,
    }))
}

/// Listens from this call on, and resolves at Ctrl-C, SIGTERM, or the closing of the terminal that it writes to.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Under nohup, stderr is no terminal, and a hang-up stays ignored.
    let mut hang_up =
        signal(if std::io::stderr().is_terminal() { SignalKind::hangup() } else { SignalKind::terminate() })?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}
