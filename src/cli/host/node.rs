//! Wires the parts of one running server together, and takes them down in order.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use secrecy::SecretString;
use tokio::net::TcpListener;

use super::data_folder;
use super::log::{Log, open_store};
use crate::accounts::Accounts;
use crate::agent::Agent;
use crate::blob::{Blobs, DiskCache};
use crate::cli::host_args::Role;
use crate::config::{Config, Folders, seconds};
use crate::files::Files;
use crate::meter::{Gateway, Models};
use crate::protocol::ids::RunId;
use crate::queue::{Disk, Queue};
use crate::server::{self, Health, RateLimiter, Server};
use crate::store::Store;
use crate::token::{Signer, Vault};
use crate::toolchain::Toolchain;
use crate::upkeep::Upkeep;
use crate::webhooks::Webhooks;
use crate::{fetch, worker};

pub struct Node {
    pub store: Store,
    /// Where this machine's own clients reach it.
    pub address: SocketAddr,
    /// The link that makes the first administrator, until it has been used.
    pub setup_link: Option<String>,
    log: Log,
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
        for (id, folder) in config
            .builders
            .iter()
            .flat_map(|(id, agent)| agent.mounts.iter().map(move |folder| (id, folder)))
        {
            ensure!(
                !folders.are_exposed_by(folder),
                "builders.{id}.mounts would show the agent the server's data, cache or settings, through {}. Install it in a folder of its own",
                folder.display()
            );
        }

        // A passing node on some other port serves no previews.
        let serves_apps = role != Role::Worker && listener.local_addr()? == config.listen;
        let for_apps = match config.apps_listen().filter(|_| serves_apps) {
            Some(address) => Some(TcpListener::bind(address).await.map_err(|error| {
                anyhow!("cannot listen on {address} for `preview.origin`: {error}. Choose another address with `preview.listen`")
            })?),
            None => None,
        };

        let store = open_store(&config, folders).await?;
        // A command that runs no model is spared this, so that `appkiln model add` can add the one that is missing.
        if !passing || role != Role::Api {
            let stored: Vec<_> = store
                .models(None)
                .await?
                .0
                .into_iter()
                .map(|model| model.id)
                .collect();
            config.check_model_names(&stored)?;
        }

        let mut blobs = open_blobs(&config, folders)?;
        let in_bucket = config
            .storage_url
            .as_ref()
            .is_some_and(|url| url.scheme() == "s3");
        let capacity = config.storage.cache_mb.bytes().filter(|_| in_bucket);
        blobs.cache =
            capacity.map(|bytes| DiskCache::new(folders.cache.join("blobs"), bytes as u64));
        let files = Files::new(blobs);
        let models = open_models(config.clone(), folders, store.clone())?;
        let setup_link = store.needs_setup().await?.then(|| {
            format!(
                "{}/setup#{}",
                config.public_origin(),
                models.vault.setup_token()
            )
        });

        let toolchain = Toolchain::new(
            config.clone(),
            folders.cache.clone(),
            files.patient(),
            fetch::client().build()?,
        );

        let mut log = Log::start(config.clone(), folders, store.clone())?;
        let events = log.events.clone();
        let bus = log.bus.clone();
        let stop = log.stop.clone();
        let disk = Arc::new(Disk::new(
            written_folders(&config, folders, role),
            config.storage.min_free_mb,
        ));
        let queue = Queue::new(
            store.clone(),
            events.clone(),
            bus.clone(),
            disk.clone(),
            &config,
        );

        let health = Arc::new(Health {
            config: config.clone(),
            store: store.clone(),
            files: files.clone(),
            events: events.clone(),
            redis: log.redis.clone(),
            disk: disk.clone(),
            cache: (role != Role::Api).then(|| folders.cache.clone()),
            serves_api: role != Role::Worker,
            memory: Default::default(),
        });

        let upkeep = Upkeep {
            config: config.clone(),
            store: store.clone(),
            files: files.clone(),
            disk,
            cache: folders.cache.clone(),
        };
        upkeep.mind_disk().await;

        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }

        let gateway = Gateway::new(models.clone(), events.clone());
        let signer = signer(&config, || secret_key(&config, folders))?;
        log.services.spawn(gateway.clone().run(stop.clone()));

        if !passing {
            let queue = queue.clone();
            let mirror = config.mirror.clone();
            let webhooks = Webhooks {
                store: store.clone(),
                vault: models.vault.clone(),
                http: models.http.clone(),
            };

            log.keep(async move {
                tokio::join!(
                    upkeep.run(),
                    webhooks.run(),
                    queue.keep_reaping(),
                    queue.keep_abandoning(
                        seconds(mirror.abandon_seconds),
                        seconds(mirror.heartbeat_seconds)
                    )
                );
            });
        }

        if role != Role::Api {
            let agent = Agent {
                config: config.clone(),
                store: store.clone(),
                files: files.patient(),
                models: models.clone(),
                toolchain,
                gateway: gateway.clone(),
                signer: signer.clone(),
                reader: fetch::Reader::new(config.fetch.allow.clone())?,
            };
            log.services.spawn(worker::run(
                queue.clone(),
                Arc::new(agent),
                passing.then(RunId::generate),
                stop.clone(),
            ));
        }

        if role == Role::Worker {
            log.services
                .spawn(server::run_health(health, listener, stop.clone()));
        } else {
            let realtime = log.realtime(Some(signer.clone())).await;
            let accounts = Accounts::new(store.clone());
            let rates = RateLimiter::new(config.clone(), log.redis.clone());
            log.services.spawn(
                Server {
                    framing: server::framing(&config),
                    config,
                    store: store.clone(),
                    events,
                    queue,
                    accounts,
                    files,
                    models,
                    bus,
                    rates,
                    app_cache: server::AppCache::default(),
                    health,
                    realtime,
                    signer,
                    gateway,
                    stop,
                }
                .run(listener, for_apps),
            );
        }

        Ok(Self {
            store,
            address,
            setup_link,
            log,
        })
    }

    pub async fn stop(self) {
        self.log.stop().await;
    }
}

pub fn signer(
    config: &Config,
    secret_key: impl FnOnce() -> Result<SecretString>,
) -> Result<Signer> {
    match &config.realtime_secret {
        Some(secret) => Ok(Signer::new(secret)),
        None => Ok(Signer::derived_from(&secret_key()?)),
    }
}

pub fn secret_key(config: &Config, folders: &Folders) -> Result<SecretString> {
    config
        .secret_key
        .clone()
        .map_or_else(|| data_folder::secret_key(&folders.data), Ok)
}

/// Notes in the settings where it really listens.
pub async fn listen(config: &mut Config, flag: Option<SocketAddr>) -> Result<TcpListener> {
    // Each reader is a file, and shells allow only 1,024 unless asked. If this is refused, that limit stands.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    );

    let address = flag.unwrap_or(config.listen);
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| {
        anyhow!("cannot listen on {address}: {error}. Choose another address with --listen")
    })?;
    config.listen = listener.local_addr()?;

    Ok(listener)
}

pub fn open_models(config: Arc<Config>, folders: &Folders, store: Store) -> Result<Models> {
    let vault = Vault::new(&secret_key(&config, folders)?, &config.previous_secret_keys);
    Ok(Models {
        config,
        store,
        vault,
        http: fetch::client()
            .redirect(reqwest::redirect::Policy::none())
            .build()?,
    })
}

pub fn open_blobs(config: &Config, folders: &Folders) -> Result<Blobs> {
    fetch::install_crypto();
    Ok(match &config.storage_url {
        Some(url) if url.scheme() == "s3" => Blobs::bucket(url)?,
        Some(url) => Blobs::folder(
            &url.to_file_path()
                .map_err(|()| anyhow!("storage_url names no folder"))?,
        )?,
        None => Blobs::folder(&folders.data)?,
    })
}

/// Those that a run needs room in.
fn written_folders(config: &Config, folders: &Folders, role: Role) -> Vec<PathBuf> {
    let data = (config.database_url.is_none() || config.storage_url.is_none())
        .then(|| folders.data.clone());
    let storage = config
        .storage_url
        .as_ref()
        .filter(|url| url.scheme() == "file")
        .and_then(|url| url.to_file_path().ok());
    [
        data,
        storage,
        (role != Role::Api).then(|| folders.cache.clone()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
