//! Wires the parts of one running server together, and takes them down in order.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::args::Role;
use super::data_folder;
use crate::accounts::Accounts;
use crate::agent::Agent;
use crate::blob::Blobs;
use crate::build::Builder;
use crate::bus::{self, Bus, Sockets};
use crate::config::{Config, Folders};
use crate::events::Events;
use crate::files::Files;
use crate::meter::Models;
use crate::protocol::RunId;
use crate::queue::Queue;
use crate::server::{self, Rates, Server};
use crate::store::{Notices, Store};
use crate::token::Vault;
use crate::{fetch, limits, worker};

const STOP_TIME: Duration = Duration::from_secs(15);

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
    hints: AbortOnDropHandle<()>,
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
        let models = open_models(config.clone(), folders, store.clone())?;
        let setup_link = store
            .needs_setup()
            .await?
            .then(|| format!("{}/setup#{}", config.public_origin(), models.vault.setup_token()));
        let builder = Builder::new(config.clone(), folders.cache.clone(), files.patient(), fetch::client().build()?);
        let bus = Bus::default();
        let (events, committer) = Events::new(store.clone(), bus.clone());
        let queue = Queue::new(store.clone(), events.clone(), bus.clone(), &config);

        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        let (stop, stop_log) = (CancellationToken::new(), CancellationToken::new());
        let log = tokio::spawn(committer.run(stop_log.clone().cancelled_owned()));
        let hints = AbortOnDropHandle::new(tokio::spawn(carry_hints(
            bus.clone(),
            config.clone(),
            folders.clone(),
            store.clone(),
        )));
        let mut services = JoinSet::new();
        if !passing {
            let (queue, stop) = (queue.clone(), stop.clone());
            services.spawn(async move { stop.run_until_cancelled(queue.keep_reaping()).await.unwrap_or_default() });
        }
        if role != Role::Api {
            let agent = Agent {
                config: config.clone(),
                store: store.clone(),
                files: files.patient(),
                models: models.clone(),
                builder,
                reader: fetch::Reader::new(config.fetch.allow.clone())?,
            };
            services.spawn(worker::run(queue.clone(), Arc::new(agent), passing.then(RunId::generate), stop.clone()));
        }
        if role == Role::Worker {
            services.spawn(server::run_health(listener, stop.clone()));
        } else {
            let (accounts, rates) = (Accounts::new(store.clone()), Rates::new(config.limits.clone()));
            services.spawn(
                Server {
                    config,
                    store: store.clone(),
                    events,
                    queue,
                    accounts,
                    files,
                    models,
                    bus,
                    rates,
                    stop: stop.clone(),
                }
                .run(listener),
            );
        }
        Ok(Self { store, address, setup_link, stop, services, stop_log, log, hints })
    }

    /// The log outlasts the services, since handing runs back is a commit, and the hints outlast the log, to tell other workers.
    pub async fn stop(mut self) {
        self.stop.cancel();
        let orderly = async {
            while self.services.join_next().await.is_some() {}
            self.stop_log.cancel();
            let _ = self.log.await;
            tokio::time::sleep(bus::BATCH_WINDOW * 2).await;
            self.hints.abort();
            let _ = self.hints.await;
            self.store.close().await;
        };
        if tokio::time::timeout(STOP_TIME, orderly).await.is_err() {
            tracing::warn!("stopped without the database; runs go on when their leases have run out");
        }
    }
}

/// Never returns. Without hints everything still happens, up to a second later.
async fn carry_hints(bus: Bus, config: Arc<Config>, folders: Folders, store: Store) {
    let Some(url) = &config.database_url else {
        loop {
            match Sockets::join(&folders.data.join("nodes")) {
                Ok(sockets) => return sockets.carry(bus).await,
                Err(error) => tracing::debug!(%error, "cannot hear other processes"),
            }
            // Hints would pile up meanwhile.
            let _ = tokio::time::timeout(limits::HEARTBEAT, bus.keep_sending(|_| async {})).await;
        }
    };
    let listen = async {
        loop {
            if let Ok(mut notices) = Notices::listen(url.expose_secret()).await {
                while let Ok(message) = notices.next().await {
                    bus.receive(&message);
                }
            }
            tokio::time::sleep(limits::POLL).await;
        }
    };
    let store = &store;
    tokio::join!(listen, bus.keep_sending(|message| async move { store.notify(&message).await.unwrap_or_default() }));
}

pub fn open_models(config: Arc<Config>, folders: &Folders, store: Store) -> Result<Models> {
    let secret_key = config.secret_key.clone().map_or_else(|| data_folder::secret_key(&folders.data), Ok)?;
    let vault = Vault::new(&secret_key, &config.previous_secret_keys);
    Ok(Models { config, store, vault, http: fetch::client().redirect(reqwest::redirect::Policy::none()).build()? })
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
