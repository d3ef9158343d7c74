//! Installs: one immutable node_modules for each lock file, made in a sandbox that sees no project file.

use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use tokio::net::UnixListener;

use super::dependencies::SECTIONS;
use super::scratch::{self, Scratch};
use super::{BuildError, Builder, Output, PACKAGE_JSON, forwarder, pnpm};
use crate::files::Tree;
use crate::protocol::{Digest, ProjectPath};
use crate::sandbox::{Engine, Mount, Sandbox, SandboxError, Spec};
use crate::{config, limits};

const LOCK_FILE: &str = "pnpm-lock.yaml";
const WORK: &str = "packages/work";
pub(super) const SOCKETS: &str = "packages/sockets";

/// A flat node_modules is what apps written for npm expect. Retries are ours, and a release that our own
/// look-up found must not be held back for its age.
const FLAGS: &str = "--ignore-scripts --ignore-pnpmfile --ignore-workspace --no-frozen-lockfile --trust-lockfile --no-runtime \
    --node-linker hoisted --store-dir /work/store --reporter append-only --config.update-notifier=false \
    --config.minimum-release-age=0 --config.block-exotic-subdeps=true --config.fetch-retries=0";

/// pnpm's codes for faults that another try would not mend.
const LASTING: [&str; 5] = ["NO_MATCHING_VERSION", "NO_VERSIONS", "FETCH_403", "FETCH_404", "EXOTIC_SUBDEP"];

/// All that an install sees of a project.
struct Order {
    manifest: String,
    lock: Bytes,
}

impl Builder {
    /// Sandboxes die with their server, and their files with them. Only an install's folders outlive a crash.
    pub fn clear_orphans(&self) {
        for parent in [WORK, SOCKETS].map(|name| self.cache.join(name)).into_iter().filter(|parent| parent.exists()) {
            tokio::task::spawn_blocking(move || {
                scratch::sweep(&parent)
                    .unwrap_or_else(|error| tracing::warn!(%error, "could not clear an unfinished install"))
            });
        }
    }

    /// The project's node_modules, if the cache has it.
    pub async fn installed(&self, tree: &Tree) -> Result<Option<PathBuf>, BuildError> {
        Ok(Some(self.folder_for(&self.order(tree).await?).join("node_modules")).filter(|folder| folder.is_dir()))
    }

    /// Makes sure that the cache has the project's packages, and brings its lock file up to date.
    pub async fn install(&self, tree: &mut Tree, output: Output<'_>) -> Result<(), BuildError> {
        if self.installed(tree).await?.is_some() {
            return Ok(());
        }
        let _slot = self.slot().await;
        // Another run may have made it during the wait.
        if self.installed(tree).await?.is_some() {
            return Ok(());
        }
        let order = self.order(tree).await?;
        let mut attempt = 1;
        let lock = loop {
            match self.try_install(&order, output).await {
                Err(BuildError::Install(cause)) if attempt < limits::INSTALL_ATTEMPTS => {
                    output(&format!("Trying again: {cause}\n"))
                }
                result => break result?,
            }
            tokio::time::sleep(Duration::from_millis(500) * attempt).await;
            attempt += 1;
        };
        Ok(self.files.write(tree, ProjectPath::known(LOCK_FILE), lock).await?)
    }

    /// Gives the package manager's path, fetching it if need be.
    pub async fn package_manager(&self) -> Result<PathBuf, BuildError> {
        let folder = self.shared_folder(self.engine().await?, "packages/bin")?;
        let time = config::seconds(self.config.packages.install_seconds);
        let slow = |_| BuildError::Install("pnpm could not be fetched in time".into());
        tokio::time::timeout(time, pnpm::ensure(&folder, self.registry().await?)).await.map_err(slow)?
    }

    /// Gives the new lock file.
    async fn try_install(&self, order: &Order, output: Output<'_>) -> Result<Bytes, BuildError> {
        let engine = self.engine().await?;
        // The store and the new tree are in one mount, or pnpm could not link files between them.
        let work = self.shared_folder(engine, WORK)?;
        let staging = private_folder(engine, &work).map_err(cache_fault)?;
        let door = private_folder(engine, &self.shared_folder(engine, SOCKETS)?).map_err(cache_fault)?;
        let listener = listen(engine, door.path()).map_err(cache_fault)?;
        let mounts = vec![
            Mount::ReadOnly(self.package_manager().await?, "/opt/pnpm"),
            Mount::ReadOnly(door.path().to_owned(), "/run/registry"),
            Mount::Writable(work, "/work"),
        ];
        let mut sandbox =
            Sandbox::start(engine, &Spec::new(&self.config.sandbox, mounts)).await.map_err(sandbox_fault)?;
        let inside = format!("/work/{}", staging.path().file_name().unwrap_or_default().display());
        let forwarder = axum::serve(listener, forwarder::router(self.registry().await?.clone()));
        let lock = tokio::select! {
            lock = self.run_pnpm(&mut sandbox, &inside, order, output) => lock?,
            _ = forwarder.into_future() => return Err(BuildError::Install("the registry forwarder stopped".into())),
        };
        drop(sandbox);

        self.shared_folder(engine, "packages/trees")?;
        let folder = self.folder_for(&Order { manifest: order.manifest.clone(), lock: lock.clone() });
        // The rename fails if another install of the same lock file came first, and that tree is as good.
        match std::fs::rename(staging.path(), &folder) {
            Err(error) if !folder.join("node_modules").is_dir() => Err(cache_fault(error)),
            _ => Ok(lock),
        }
    }

    async fn run_pnpm(
        &self,
        sandbox: &mut Sandbox,
        folder: &str,
        order: &Order,
        output: Output<'_>,
    ) -> Result<Bytes, BuildError> {
        let time = config::seconds(self.config.packages.install_seconds);
        let lock_path = format!("{folder}/{LOCK_FILE}");
        let registry = format!("http://127.0.0.1:{}/", forwarder::PORT);
        let argv: Vec<_> =
            ["/opt/pnpm", "install", "--registry", &registry].into_iter().chain(FLAGS.split_whitespace()).collect();
        let mut said = String::new();
        let run = async {
            sandbox.bridge(forwarder::PORT, "/run/registry/socket").await?;
            sandbox.put(&format!("{folder}/{PACKAGE_JSON}"), order.manifest.as_bytes()).await?;
            if !order.lock.is_empty() {
                sandbox.put(&lock_path, &order.lock).await?;
            }
            let mut both = |text: &str| {
                said.push_str(text);
                output(text);
            };
            if sandbox.run(&argv, folder, time, &mut both).await?.code != Some(0) {
                return Ok(None);
            }
            // Vite writes its compiled configuration here, so the project's sandbox lays a scratch folder over it.
            sandbox.run(&["mkdir", "-p", "node_modules/.vite-temp"], folder, time, &mut |_| {}).await?;
            sandbox.get(&lock_path).await.map(Some)
        };
        if let Some(lock) = run.await.map_err(sandbox_fault)? {
            return Ok(lock.into());
        }
        let complaint = said
            [said.find("ERR_PNPM").unwrap_or(said.ceil_char_boundary(said.len().saturating_sub(1000)))..]
            .trim()
            .to_owned();
        let lasting = LASTING.iter().any(|code| complaint.contains(code));
        Err(if lasting { BuildError::Project(complaint) } else { BuildError::Install(complaint) })
    }

    async fn order(&self, tree: &Tree) -> Result<Order, BuildError> {
        let mut project = self.manifest(tree).await?;
        let mut manifest = json!({"name": "app", "private": true});
        for section in SECTIONS {
            manifest[section] = project.shift_remove(section).filter(Value::is_object).unwrap_or(json!({}));
        }
        manifest.sort_all_objects();
        Ok(Order { manifest: manifest.to_string(), lock: self.files.read(tree, LOCK_FILE).await?.unwrap_or_default() })
    }

    fn folder_for(&self, order: &Order) -> PathBuf {
        let key = [pnpm::VERSION.as_bytes(), std::env::consts::ARCH.as_bytes(), order.manifest.as_bytes(), &order.lock]
            .join(&0);
        self.cache.join("packages/trees").join(Digest::of(key).as_str())
    }

    /// Made each time, since the cache may be deleted under a running server.
    pub(super) fn shared_folder(&self, engine: &dyn Engine, name: &str) -> Result<PathBuf, BuildError> {
        let folder = self.cache.join(name);
        std::fs::create_dir_all(&folder).map_err(cache_fault)?;
        folder.ancestors().take(2).try_for_each(|level| engine.hand_over(level)).map_err(cache_fault)?;
        Ok(folder)
    }
}

pub(super) fn private_folder(engine: &dyn Engine, parent: &Path) -> io::Result<Scratch> {
    Scratch::new(parent).and_then(|folder| engine.hand_over(folder.path()).map(|()| folder))
}

/// Binds through the folder's descriptor, since a socket's path holds only 107 bytes.
pub(super) fn listen(engine: &dyn Engine, folder: &Path) -> io::Result<UnixListener> {
    let handle = std::fs::File::open(folder)?;
    let listener = UnixListener::bind(format!("/proc/self/fd/{}/socket", handle.as_raw_fd()))?;
    engine.hand_over(&folder.join("socket"))?;
    Ok(listener)
}

pub(super) fn cache_fault(error: io::Error) -> BuildError {
    BuildError::Install(format!("the cache folder cannot be written: {error}"))
}

/// No code of the project runs in an install, so none of its failures is the project's.
fn sandbox_fault(error: SandboxError) -> BuildError {
    if error.is_setup() { BuildError::Sandbox(error) } else { BuildError::Install(error.to_string()) }
}
