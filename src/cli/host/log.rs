//! Wires up the event log, which a server and the edge both stand on, and takes it down after what uses it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use secrecy::ExposeSecret;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::data_folder;
use crate::bus::{self, Bus, Redis, Sockets};
use crate::config::{Config, Folders, seconds};
use crate::events::Events;
use crate::server::Realtime;
use crate::store::{Notices, Store};
use crate::token::Signer;
use crate::{fetch, limits};

const STOP_TIME: Duration = Duration::from_secs(15);
/// For deleting what expired while no server ran. The rest waits for the next round.
const FIRST_EXPIRY: Duration = Duration::from_secs(2);

pub struct Log {
    config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub bus: Bus,
    pub redis: Option<Arc<Redis>>,
    /// What uses the log. Each returns after `stop`.
    pub services: JoinSet<()>,
    pub stop: CancellationToken,
    stop_committer: CancellationToken,
    committer: JoinHandle<()>,
    hints: JoinSet<()>,
}

impl Log {
    pub fn start(config: Arc<Config>, folders: &Folders, store: Store) -> Result<Self> {
        let redis = open_redis(&config)?;
        let bus = Bus::default();
        let [stop, stop_committer] = [(); 2].map(|()| CancellationToken::new());
        let (events, committer) = Events::new(store.clone(), bus.clone());
        let committer = tokio::spawn(committer.run(stop_committer.clone().cancelled_owned()));
        let mut hints = JoinSet::new();
        hints.spawn(carry_hints(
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
            stop,
            stop_committer,
            committer,
            hints,
        })
    }

    /// For work that never returns by itself.
    pub fn keep(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        let stop = self.stop.clone();
        self.services
            .spawn(async move { stop.run_until_cancelled(work).await.unwrap_or_default() });
    }

    /// Whoever serves foreign channels also deletes them.
    pub async fn realtime(&mut self, signer: Option<Signer>) -> Arc<Realtime> {
        let config = self.config.clone();
        let events = self.events.clone();
        let _ = tokio::time::timeout(FIRST_EXPIRY, events.expire()).await;
        let shortest = seconds(
            config
                .channels
                .finished_seconds
                .min(config.channels.quiet_seconds),
        );

        self.keep(async move {
            events
                .keep_expiring(limits::EXPIRY_PAUSE.min(shortest / 4))
                .await
        });

        let store = self.store.clone();
        let events = self.events.clone();
        let bus = self.bus.clone();
        let stop = self.stop.clone();

        Arc::new(Realtime {
            config,
            store,
            events,
            bus,
            signer,
            stop,
        })
    }

    /// The log outlasts the services, since handing runs back is a commit, and the hints outlast the log, to tell other workers.
    pub async fn stop(mut self) {
        self.stop.cancel();
        let orderly = async {
            while self.services.join_next().await.is_some() {}
            self.stop_committer.cancel();
            let _ = self.committer.await;
            tokio::time::sleep(bus::BATCH_WINDOW * 2).await;
            self.hints.shutdown().await;
            self.store.close().await;
        };

        if tokio::time::timeout(STOP_TIME, orderly).await.is_err() {
            tracing::warn!(
                "stopped without the database; runs go on when their leases have run out"
            );
        }
    }
}

pub async fn open_store(config: &Config, folders: &Folders) -> Result<Store> {
    data_folder::create(&folders.data)?;
    Ok(match &config.database_url {
        Some(url) => Store::postgres(url.expose_secret()).await?,
        None => Store::sqlite(&folders.data.join(data_folder::DATABASE)).await?,
    })
}

pub fn open_redis(config: &Config) -> Result<Option<Arc<Redis>>> {
    fetch::install_crypto();
    let server = config
        .secret_key
        .as_ref()
        .map(|key| key.expose_secret().to_ascii_lowercase())
        .unwrap_or_default();
    let redis = config
        .redis_url
        .as_ref()
        .map(|url| Redis::new(url.expose_secret(), &server));

    redis
        .transpose()
        .map_err(|error| anyhow!("the setting `redis_url` is not valid: {error}"))
}

/// Never returns. Without hints everything still happens, up to a second later.
async fn carry_hints(
    bus: Bus,
    redis: Option<Arc<Redis>>,
    config: Arc<Config>,
    folders: Folders,
    store: Store,
) {
    if let Some(redis) = redis {
        return redis.carry(&bus).await;
    }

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
    tokio::join!(
        listen,
        bus.keep_sending(|message| async move { store.notify(&message).await.unwrap_or_default() })
    );
}
