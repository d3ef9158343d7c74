//! Starts the event log that both a server and an edge are built on, and stops it after the
//! services that use it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use secrecy::{ExposeSecret, SecretString};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::data_folder;
use crate::bus::{self, Bus, Redis, Sockets};
use crate::config::{Config, Folders, seconds};
use crate::events::Events;
use crate::server::Realtime;
use crate::store::{NotificationListener, Store};
use crate::token::Signer;
use crate::{fetch, limits};

/// How long an orderly shutdown may take.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);
/// How long start-up may spend on deleting channels that expired while no server ran. Any that are
/// left wait for the next periodic sweep.
const FIRST_EXPIRY_TIMEOUT: Duration = Duration::from_secs(2);

/// The running event log, and the owner of every task that uses it.
pub struct EventLog {
    config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub bus: Bus,
    pub redis: Option<Arc<Redis>>,
    /// The tasks that use the log. Each must return once `stop` is cancelled.
    pub services: JoinSet<()>,
    pub stop: CancellationToken,
    stop_committer: CancellationToken,
    committer: JoinHandle<()>,
    /// The task that exchanges wake-up hints with other processes.
    hints: JoinSet<()>,
}

impl EventLog {
    /// Starts the task that commits events and the one that exchanges wake-up hints.
    pub fn start(config: Arc<Config>, folders: &Folders, store: Store) -> Result<Self> {
        let redis = open_redis(&config)?;
        let bus = Bus::default();

        let stop_committer = CancellationToken::new();
        let (events, committer) = Events::new(store.clone(), bus.clone());
        let committer = tokio::spawn(committer.run(stop_committer.clone().cancelled_owned()));

        let mut hints = JoinSet::new();
        hints.spawn(exchange_hints(
            bus.clone(),
            redis.clone(),
            config.clone(),
            folders.clone(),
            store.clone(),
        ));

        Ok(Self {
            config,
            store,
            events,
            bus,
            redis,
            services: JoinSet::new(),
            stop: CancellationToken::new(),
            stop_committer,
            committer,
            hints,
        })
    }

    /// Spawns a service that never returns by itself, and cancels it at shutdown.
    pub fn spawn_until_stopped(&mut self, service: impl Future<Output = ()> + Send + 'static) {
        let stop = self.stop.clone();
        self.services.spawn(async move {
            stop.run_until_cancelled(service).await;
        });
    }

    /// Returns the state that the live channel's routes need. It also starts deleting expired
    /// foreign channels, which is the job of any process that serves them.
    pub async fn start_realtime(&mut self, signer: Option<Signer>) -> Arc<Realtime> {
        let _ = tokio::time::timeout(FIRST_EXPIRY_TIMEOUT, self.events.delete_expired()).await;

        let channels = &self.config.channels;
        let shortest_lifetime = seconds(channels.finished_seconds.min(channels.quiet_seconds));
        let interval = limits::EXPIRY_INTERVAL.min(shortest_lifetime / 4);
        let events = self.events.clone();
        self.spawn_until_stopped(async move { events.keep_expiring(interval).await });

        Arc::new(Realtime {
            config: self.config.clone(),
            store: self.store.clone(),
            events: self.events.clone(),
            bus: self.bus.clone(),
            signer,
            stop: self.stop.clone(),
        })
    }

    /// Stops the services, then the log, then the hints.
    ///
    /// The log outlasts the services because handing a run back to the queue is a commit. The
    /// hints outlast the log so that other workers learn of those runs.
    pub async fn stop(mut self) {
        self.stop.cancel();

        let shutdown = async {
            while self.services.join_next().await.is_some() {}

            self.stop_committer.cancel();
            let _ = self.committer.await;

            tokio::time::sleep(bus::BATCH_WINDOW * 2).await;
            self.hints.shutdown().await;
            self.store.close().await;
        };

        if tokio::time::timeout(SHUTDOWN_TIMEOUT, shutdown)
            .await
            .is_err()
        {
            tracing::warn!(
                "stopped without the database; runs go on when their leases have run out"
            );
        }
    }
}

/// Opens and migrates the configured database, creating the data folder if needed.
pub async fn open_store(config: &Config, folders: &Folders) -> Result<Store> {
    data_folder::create(&folders.data)?;

    let store = match &config.database_url {
        Some(url) => Store::open_postgres(url.expose_secret()).await?,
        None => Store::open_sqlite(&folders.data.join(data_folder::DATABASE)).await?,
    };
    Ok(store)
}

/// Creates the Redis client, if `redis_url` is set. It does not connect yet.
pub fn open_redis(config: &Config) -> Result<Option<Arc<Redis>>> {
    fetch::install_crypto();
    let Some(url) = &config.redis_url else {
        return Ok(None);
    };

    // The secret key identifies this installation among others that share the same Redis.
    let installation = match &config.secret_key {
        Some(key) => key.expose_secret().to_ascii_lowercase(),
        None => String::new(),
    };

    let redis = Redis::new(url.expose_secret(), &installation)
        .map_err(|error| anyhow!("the setting `redis_url` is not valid: {error}"))?;
    Ok(Some(redis))
}

/// Exchanges wake-up hints with other processes, and never returns. Without hints everything still
/// happens, up to a second later.
async fn exchange_hints(
    bus: Bus,
    redis: Option<Arc<Redis>>,
    config: Arc<Config>,
    folders: Folders,
    store: Store,
) {
    if let Some(redis) = redis {
        redis.run(&bus).await
    } else if let Some(url) = &config.database_url {
        exchange_through_postgres(&bus, url, &store).await
    } else {
        exchange_through_sockets(bus, &folders).await
    }
}

async fn exchange_through_sockets(bus: Bus, folders: &Folders) {
    loop {
        match Sockets::join(&folders.data.join("nodes")) {
            Ok(sockets) => return sockets.run(bus).await,
            Err(error) => tracing::debug!(%error, "cannot receive hints from other processes"),
        }

        // Outgoing hints are discarded until the next attempt, or they would pile up.
        let _ =
            tokio::time::timeout(limits::HEARTBEAT_INTERVAL, bus.keep_sending(|_| async {})).await;
    }
}

async fn exchange_through_postgres(bus: &Bus, url: &SecretString, store: &Store) {
    let receive = async {
        loop {
            if let Ok(mut notices) = NotificationListener::listen(url.expose_secret()).await {
                while let Ok(message) = notices.next().await {
                    bus.receive(&message);
                }
            }
            tokio::time::sleep(limits::POLL_INTERVAL).await;
        }
    };

    let send = bus.keep_sending(|message| async move {
        let _ = store.notify(&message).await;
    });

    tokio::join!(receive, send);
}
