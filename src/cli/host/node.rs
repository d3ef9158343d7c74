//! Wires the parts of one running server together, and takes them down in order.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use secrecy::SecretString;
use tokio::net::TcpListener;

use super::data_folder;
use super::log::{EventLog, open_store};
use crate::accounts::Accounts;
use crate::accounts::oidc::Provider;
use crate::agent::Agent;
use crate::apps::DataStorage;
use crate::blob::{Blobs, DiskCache};
use crate::cli::host_args::Role;
use crate::config::{Config, Folders, seconds};
use crate::files::Files;
use crate::mail::MailSender;
use crate::meter::{Gateway, Models};
use crate::protocol::ids::RunId;
use crate::queue::{Disk, Queue};
use crate::server::{self, AppCache, CheckServer, Health, RateLimiter, Server};
use crate::store::Store;
use crate::token::{Signer, Vault};
use crate::toolchain::Toolchain;
use crate::upkeep::Upkeep;
use crate::webhooks::Webhooks;
use crate::{fetch, worker};

/// One running server process: the API, a worker, or both.
pub struct Node {
    pub store: Store,
    /// Where this machine's own clients reach it.
    pub address: SocketAddr,
    /// The link that makes the first administrator, until it has been used.
    pub setup_link: Option<String>,
    log: EventLog,
}

/// The parts that a node's services share, while those are being started.
struct Parts<'a> {
    config: Arc<Config>,
    folders: &'a Folders,
    store: Store,
    files: Files,
    models: Models,
    disk: Arc<Disk>,
    queue: Queue,
    gateway: Gateway,
    signer: Signer,
    identity_provider: Option<Arc<Provider>>,
    log: EventLog,
}

impl Node {
    /// Opens the storage, and starts the services of `role`.
    ///
    /// A node that `is_temporary` is there for one command. It does no upkeep, and takes no older
    /// run, whose model call it would pay for and then abandon.
    pub async fn start(
        config: Config,
        folders: &Folders,
        role: Role,
        is_temporary: bool,
        listener: TcpListener,
    ) -> Result<Self> {
        check_builder_mounts(&config, folders)?;
        let mail = config.mail.as_ref().map(MailSender::new).transpose()?;
        let address = listener.local_addr()?;

        // A temporary node on some other port serves no previews.
        let mut apps_listener = None;
        if role != Role::Worker && address == config.listen {
            apps_listener = listen_for_apps(&config).await?;
        }

        let store = open_store(&config, folders).await?;
        // A command that runs no model is spared this, so that `appkiln model add` can add the one
        // that is missing.
        if !is_temporary || role != Role::Api {
            check_model_names(&config, &store).await?;
        }

        if !is_temporary && !config.allows_passwords() {
            store.end_sessions_without_sso().await?;
        }

        let mut parts = Parts::open(Arc::new(config), folders, role, store)?;
        let setup_link = parts.setup_link().await?;
        let upkeep = parts.upkeep();
        upkeep.check_disk().await;

        let gateway = parts.gateway.clone().run(parts.log.stop.clone());
        parts.log.services.spawn(gateway);
        if !is_temporary {
            parts.start_background_tasks(upkeep);
            parts.start_mail(mail);
            parts.start_refreshing_groups();
        }
        if role != Role::Api {
            parts.start_worker(is_temporary)?;
        }

        let health = parts.health(role);
        if role == Role::Worker {
            let serving = server::run_health(health, listener, parts.log.stop.clone());
            parts.log.services.spawn(serving);
        } else {
            let serving = parts.server(health).await.run(listener, apps_listener);
            parts.log.services.spawn(serving);
        }

        Ok(Self {
            store: parts.store,
            address: reachable_address(address),
            setup_link,
            log: parts.log,
        })
    }

    /// Stops the services, and then the event log that they use.
    pub async fn stop(self) {
        self.log.stop().await;
    }
}

impl<'a> Parts<'a> {
    fn open(config: Arc<Config>, folders: &'a Folders, role: Role, store: Store) -> Result<Self> {
        let files = open_files(&config, folders)?;
        let models = open_models(config.clone(), folders, store.clone())?;
        let signer = signer(&config, || secret_key(&config, folders))?;
        let log = EventLog::start(config.clone(), folders, store.clone())?;

        let disk = Arc::new(Disk::new(
            written_folders(&config, folders, role),
            config.storage.min_free_mb,
        ));
        let queue = Queue::new(
            store.clone(),
            log.events.clone(),
            log.bus.clone(),
            disk.clone(),
            &config,
        );

        Ok(Self {
            identity_provider: Provider::new(&config, models.vault.clone(), models.http.clone())
                .map(Arc::new),
            gateway: Gateway::new(models.clone(), log.events.clone()),
            config,
            folders,
            store,
            files,
            models,
            disk,
            queue,
            signer,
            log,
        })
    }

    /// Returns the link that makes the first administrator, if there is none yet.
    async fn setup_link(&self) -> Result<Option<String>> {
        if !self.store.needs_setup().await? {
            return Ok(None);
        }

        let origin = self.config.public_origin();
        let token = self.models.vault.setup_token();
        Ok(Some(format!("{origin}/setup#{token}")))
    }

    fn upkeep(&self) -> Upkeep {
        Upkeep {
            config: self.config.clone(),
            store: self.store.clone(),
            files: self.files.clone(),
            disk: self.disk.clone(),
            cache: self.folders.cache.clone(),
        }
    }

    fn health(&self, role: Role) -> Arc<Health> {
        Arc::new(Health {
            config: self.config.clone(),
            store: self.store.clone(),
            files: self.files.clone(),
            events: self.log.events.clone(),
            redis: self.log.redis.clone(),
            disk: self.disk.clone(),
            worker_cache: (role != Role::Api).then(|| self.folders.cache.clone()),
            serves_api: role != Role::Worker,
            results: Default::default(),
        })
    }

    /// Starts the upkeep of the storage, the sending of webhooks, and the ending of lost runs.
    fn start_background_tasks(&mut self, upkeep: Upkeep) {
        let queue = self.queue.clone();
        let abandon_after = seconds(self.config.mirror.abandon_seconds);
        let heartbeat = seconds(self.config.mirror.heartbeat_seconds);
        let webhooks = Webhooks {
            store: self.store.clone(),
            vault: self.models.vault.clone(),
            http: self.models.http.clone(),
        };

        self.log.spawn_until_stopped(async move {
            tokio::join!(
                upkeep.run(),
                webhooks.run(),
                queue.keep_reaping(),
                queue.keep_ending_silent_mirrors(abandon_after, heartbeat)
            );
        });
    }

    /// Starts to send queued mail, if the settings name an SMTP server.
    fn start_mail(&mut self, sender: Option<MailSender>) {
        let store = self.store.clone();
        let vault = self.models.vault.clone();

        if let Some(sender) = sender {
            self.log
                .spawn_until_stopped(async move { sender.run(&store, &vault).await });
        }
    }

    /// Starts to ask the identity provider for members' groups, if the settings name one.
    fn start_refreshing_groups(&mut self) {
        let store = self.store.clone();
        let bus = self.log.bus.clone();

        if let Some(provider) = self.identity_provider.clone() {
            self.log
                .spawn_until_stopped(async move { provider.keep_refreshing(&store, &bus).await });
        }
    }

    /// Starts the worker, which claims runs from the queue and carries them out.
    fn start_worker(&mut self, is_temporary: bool) -> Result<()> {
        let toolchain = Toolchain::new(
            self.config.clone(),
            self.folders.cache.clone(),
            self.files.waiting_for_disk(),
            fetch::client().build()?,
        );
        // The browser check uses the apps' router even on a node that serves no apps.
        let check_server = CheckServer::new(self.config.clone(), self.files.clone());

        let agent = Agent {
            config: self.config.clone(),
            store: self.store.clone(),
            files: self.files.waiting_for_disk(),
            models: self.models.clone(),
            toolchain: toolchain.with_site_server(check_server),
            gateway: self.gateway.clone(),
            signer: self.signer.clone(),
            reader: fetch::PageReader::new(self.config.fetch.allow.clone())?,
        };

        // Run ids sort by time, so a new one marks off the runs that were there before.
        let only_runs_after = is_temporary.then(RunId::generate);
        self.log.services.spawn(worker::run(
            self.queue.clone(),
            Arc::new(agent),
            only_runs_after,
            self.log.stop.clone(),
        ));
        Ok(())
    }

    /// Returns the server of the API, the web app and the hosted apps.
    async fn server(&mut self, health: Arc<Health>) -> Server {
        let realtime = self.log.start_realtime(Some(self.signer.clone())).await;
        Server {
            config: self.config.clone(),
            store: self.store.clone(),
            events: self.log.events.clone(),
            queue: self.queue.clone(),
            accounts: Accounts::new(self.store.clone()),
            identity_provider: self.identity_provider.clone(),
            files: self.files.clone(),
            models: self.models.clone(),
            bus: self.log.bus.clone(),
            rates: RateLimiter::new(self.config.clone(), self.log.redis.clone()),
            app_cache: AppCache::default(),
            data: DataStorage::new(
                self.config.clone(),
                self.store.clone(),
                self.log.events.clone(),
                self.files.blobs.clone(),
            ),
            framing: server::framing(&self.config),
            health,
            realtime,
            signer: self.signer.clone(),
            gateway: self.gateway.clone(),
            stop: self.log.stop.clone(),
        }
    }
}

/// Refuses a mount through which an external agent could read the server's own folders.
fn check_builder_mounts(config: &Config, folders: &Folders) -> Result<()> {
    for (id, agent) in &config.builders {
        for folder in &agent.mounts {
            ensure!(
                !folders.are_exposed_by(folder),
                "builders.{id}.mounts would show the agent the server's data, cache or settings, \
                 through {}. Install it in a folder of its own",
                folder.display()
            );
        }
    }
    Ok(())
}

/// Checks that each model which the settings name is defined, either there or in the store.
async fn check_model_names(config: &Config, store: &Store) -> Result<()> {
    let stored = store.models(None).await?.models;
    let stored_ids: Vec<_> = stored.into_iter().map(|model| model.id).collect();
    config.check_model_names(&stored_ids)?;
    Ok(())
}

/// Opens the second port, if the settings give apps one of their own.
async fn listen_for_apps(config: &Config) -> Result<Option<TcpListener>> {
    let Some(address) = config.apps_listen() else {
        return Ok(None);
    };

    match TcpListener::bind(address).await {
        Ok(listener) => Ok(Some(listener)),
        Err(error) => Err(anyhow!(
            "cannot listen on {address} for `preview.origin`: {error}. \
             Choose another address with `preview.listen`"
        )),
    }
}

/// Returns an address at which this machine reaches a listener, which may be on all interfaces.
fn reachable_address(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
}

/// Opens the file storage. A bucket gets a cache on the local disk.
fn open_files(config: &Config, folders: &Folders) -> Result<Files> {
    let mut blobs = open_blobs(config, folders)?;
    if let Some(url) = &config.storage_url
        && url.scheme() == "s3"
        && let Some(bytes) = config.storage.cache_mb.bytes()
    {
        blobs.cache = Some(DiskCache::new(folders.cache.join("blobs"), bytes as u64));
    }
    Ok(Files::new(blobs))
}

/// Returns the signer of tokens. `secret_key` is called only if the settings have no
/// `realtime_secret`.
pub fn signer(
    config: &Config,
    secret_key: impl FnOnce() -> Result<SecretString>,
) -> Result<Signer> {
    match &config.realtime_secret {
        Some(secret) => Ok(Signer::new(secret)),
        None => Ok(Signer::derived_from(&secret_key()?)),
    }
}

/// Returns the key that seals stored secrets: the one in the settings, or else the data folder's.
pub fn secret_key(config: &Config, folders: &Folders) -> Result<SecretString> {
    match &config.secret_key {
        Some(key) => Ok(key.clone()),
        None => data_folder::read_or_create_secret_key(&folders.data),
    }
}

/// Opens the main port, at `flag` or else where the settings say. The settings are then updated
/// with the real address, since port 0 stands for any free one.
pub async fn listen(config: &mut Config, flag: Option<SocketAddr>) -> Result<TcpListener> {
    // Each reader takes a file descriptor, and shells allow only 1,024 unless asked. If this is
    // refused, that limit stands.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let limit = Rlimit {
        current: maximum,
        maximum,
    };
    let _ = setrlimit(Resource::Nofile, limit);

    let address = flag.unwrap_or(config.listen);
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| {
        anyhow!("cannot listen on {address}: {error}. Choose another address with --listen")
    })?;
    config.listen = listener.local_addr()?;

    Ok(listener)
}

/// Returns the models of the settings and the store, with the vault that opens their keys.
pub fn open_models(config: Arc<Config>, folders: &Folders, store: Store) -> Result<Models> {
    let vault = Vault::new(&secret_key(&config, folders)?, &config.previous_secret_keys);
    Ok(Models {
        config,
        store,
        vault,
        http: fetch::client()
            .redirect(reqwest::redirect::Policy::none())
            .build()?,
        prices: Default::default(),
    })
}

/// Opens the blob storage that the settings name, which is the data folder by default.
pub fn open_blobs(config: &Config, folders: &Folders) -> Result<Blobs> {
    fetch::install_crypto();
    let Some(url) = &config.storage_url else {
        return Ok(Blobs::folder(&folders.data)?);
    };
    if url.scheme() == "s3" {
        return Ok(Blobs::bucket(url)?);
    }

    let folder = url
        .to_file_path()
        .map_err(|()| anyhow!("storage_url names no folder"))?;
    Ok(Blobs::folder(&folder)?)
}

/// Returns the folders on this machine that a run needs room in.
fn written_folders(config: &Config, folders: &Folders, role: Role) -> Vec<PathBuf> {
    let mut written = Vec::new();
    if config.database_url.is_none() || config.storage_url.is_none() {
        written.push(folders.data.clone());
    }
    if let Some(url) = &config.storage_url
        && url.scheme() == "file"
        && let Ok(folder) = url.to_file_path()
    {
        written.push(folder);
    }
    if role != Role::Api {
        written.push(folders.cache.clone());
    }
    written
}
