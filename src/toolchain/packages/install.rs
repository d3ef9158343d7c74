//! Installs: one immutable node_modules for each lock file, made in a sandbox that sees no project file.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde_json::{Value, json};

use super::dependencies::{self, SECTIONS};
use super::lockfile::{self, LOCK_FILES};
use super::{pnpm, registry_proxy};
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::sandbox::{Mount, Sandbox, SandboxError, Spec};
use crate::toolchain::cache::socket::HostSocket;
use crate::toolchain::cache::{
    BIN, SOCKETS, TREES, WORK, create_shared_dir, create_temp_dir, temp,
};
use crate::toolchain::{BuildError, Output, PACKAGE_JSON, Template, Toolchain};
use crate::{config, limits};

const LOCK_FILE: &str = "pnpm-lock.yaml";

/// A flat node_modules is what apps written for npm expect. Retries are ours, and a release that our own
/// look-up found must not be held back for its age.
const INSTALL: &str = "install --ignore-scripts --no-frozen-lockfile --trust-lockfile --no-runtime --node-linker hoisted";
const FLAGS: &str = "--ignore-pnpmfile --ignore-workspace --store-dir /work/store --reporter append-only \
    --config.update-notifier=false --config.minimum-release-age=0 --config.block-exotic-subdeps=true --config.fetch-retries=0";

/// pnpm's codes for faults that another try would not mend.
const LASTING: [&str; 5] = [
    "NO_MATCHING_VERSION",
    "NO_VERSIONS",
    "FETCH_403",
    "FETCH_404",
    "EXOTIC_SUBDEP",
];

/// All that an install sees of a project.
struct Order {
    manifest: String,
    lock: Bytes,
    /// Of an imported project, whose own lock file is only read for its versions, by this pattern.
    pattern: Option<&'static str>,
}

/// Tools write here, so the project's sandbox lays scratch folders over them. Our own templates need only the first.
pub(crate) const SCRATCH: [&str; 5] = [
    "/app/node_modules/.vite-temp",
    "/app/node_modules/.vite",
    "/app/node_modules/.tmp",
    "/app/node_modules/.cache",
    "/app/node_modules/.astro",
];

impl Toolchain {
    /// Sandboxes die with their server, and their files with them. Only an install's folders outlive a crash.
    pub fn clear_orphans(&self) {
        for parent in [WORK, SOCKETS]
            .map(|name| self.cache.join(name))
            .into_iter()
            .filter(|parent| parent.exists())
        {
            tokio::task::spawn_blocking(move || {
                temp::remove_orphans(&parent).unwrap_or_else(
                    |error| tracing::warn!(%error, "could not clear an unfinished install"),
                )
            });
        }
    }

    /// The project's node_modules, if the cache has it. Asking counts as a use, which keeps it from being evicted.
    pub async fn installed(
        &self,
        template: &Template,
        tree: &Tree,
    ) -> Result<Option<PathBuf>, BuildError> {
        match self.order(template, tree).await {
            // The install says what is wrong with package.json.
            Err(BuildError::Project(_)) => Ok(None),
            order => {
                let folder = self.folder_for(&order?);
                let _ = std::fs::File::open(&folder)
                    .and_then(|folder| folder.set_modified(SystemTime::now()));
                Ok(Some(folder.join("node_modules")).filter(|folder| folder.is_dir()))
            }
        }
    }

    /// Makes sure that the cache has the project's packages, and brings its lock file up to date unless it was imported.
    pub async fn install(
        &self,
        template: &Template,
        tree: &mut Tree,
        output: Output<'_>,
    ) -> Result<(), BuildError> {
        if self.installed(template, tree).await?.is_some() {
            return Ok(());
        }

        let order = self.order(template, tree).await?;
        let asked = self.folder_for(&order);
        self.resolved.remove_if(&asked, |lock| {
            !self.folder_made(&order, lock).join("node_modules").is_dir()
        });

        // Whoever asks for the same meanwhile waits for this one, as a run does for what was started ahead of it.
        let lock = self
            .resolved
            .get_or_insert_async(&asked, self.install_anew(&order, output))
            .await?;
        if !template.imported {
            self.files
                .write(tree, ProjectPath::known(LOCK_FILE), lock)
                .await?;
        }

        Ok(())
    }

    async fn install_anew(&self, order: &Order, output: Output<'_>) -> Result<Bytes, BuildError> {
        let _slot = self.slot().await;
        let mut attempt = 1;

        loop {
            match self.try_install(order, output).await {
                Err(BuildError::Install(cause)) if attempt < limits::INSTALL_ATTEMPTS => {
                    output(&format!("Trying again: {cause}\n"))
                }
                result => return result,
            }

            tokio::time::sleep(Duration::from_millis(500) * attempt).await;
            attempt += 1;
        }
    }

    /// Gives the package manager's path, fetching it if need be.
    pub async fn package_manager(&self) -> Result<PathBuf, BuildError> {
        let folder =
            create_shared_dir(self.engine().await?, &self.cache, BIN).map_err(cache_error)?;
        let time = config::seconds(self.config.packages.install_seconds);
        let slow = |_| BuildError::Install("pnpm could not be fetched in time".into());
        tokio::time::timeout(time, pnpm::ensure(&folder, self.registry().await?))
            .await
            .map_err(slow)?
    }

    /// Gives the new lock file.
    async fn try_install(&self, order: &Order, output: Output<'_>) -> Result<Bytes, BuildError> {
        let engine = self.engine().await?;
        // The store and the new tree are in one mount, or pnpm could not link files between them.
        let work = create_shared_dir(engine, &self.cache, WORK).map_err(cache_error)?;
        let staging = create_temp_dir(engine, &work).map_err(cache_error)?;
        let socket = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;
        let mounts = vec![
            Mount::ReadOnly(self.package_manager().await?, "/opt/pnpm"),
            socket.mount("/run/registry"),
            Mount::Writable(work, "/work"),
        ];
        let mut sandbox = Sandbox::start(engine, &Spec::new(&self.config.sandbox, mounts))
            .await
            .map_err(sandbox_fault)?;
        let inside = format!(
            "/work/{}",
            staging.path().file_name().unwrap_or_default().display()
        );
        let proxy = registry_proxy::router(self.registry().await?.clone());
        let install = self.run_pnpm(&mut sandbox, &inside, order, output);
        let lock = socket.serve_during(proxy, install).await?;

        drop(sandbox);

        create_shared_dir(engine, &self.cache, TREES).map_err(cache_error)?;
        let folder = self.folder_made(order, &lock);

        // The rename fails if another install of the same lock file came first, and that tree is as good.
        match std::fs::rename(staging.path(), &folder) {
            Err(error) if !folder.join("node_modules").is_dir() => Err(cache_error(error)),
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
        let registry = format!("http://127.0.0.1:{}/", registry_proxy::PORT);
        let argv = |command: &'static str| -> Vec<_> {
            let words = command
                .split(' ')
                .chain(["--registry", &registry])
                .chain(FLAGS.split_whitespace());
            ["/opt/pnpm"].into_iter().chain(words).collect()
        };

        let mut said = String::new();
        let run = async {
            sandbox
                .forward_port(registry_proxy::PORT, "/run/registry/socket")
                .await?;
            sandbox
                .write_file(
                    &format!("{folder}/{PACKAGE_JSON}"),
                    order.manifest.as_bytes(),
                )
                .await?;

            let mut commands = vec![INSTALL];
            match order.pattern {
                _ if order.lock.is_empty() => {}
                None => sandbox.write_file(&lock_path, &order.lock).await?,
                Some(pattern) => {
                    let preferences = lockfile::preferences(pattern, &order.lock);
                    sandbox
                        .write_file(
                            &format!("{folder}/package-lock.json"),
                            preferences.as_bytes(),
                        )
                        .await?;

                    commands.insert(0, "import");
                }
            }

            let mut both = |text: &str| {
                said.push_str(text);
                output(text);
            };

            for command in commands {
                if sandbox
                    .run(&argv(command), folder, time, &mut both)
                    .await?
                    .code
                    != Some(0)
                {
                    return Ok(None);
                }
            }

            let make: Vec<_> = ["mkdir", "-p"]
                .into_iter()
                .chain(SCRATCH.map(|at| at.trim_start_matches("/app/")))
                .collect();
            sandbox.run(&make, folder, time, &mut |_| {}).await?;
            sandbox.read_file(&lock_path).await.map(Some)
        };

        if let Some(lock) = run.await.map_err(sandbox_fault)? {
            return Ok(lock.into());
        }

        let complaint = said[said
            .find("ERR_PNPM")
            .unwrap_or(said.ceil_char_boundary(said.len().saturating_sub(1000)))..]
            .trim()
            .to_owned();
        let lasting = LASTING.iter().any(|code| complaint.contains(code));
        Err(if lasting {
            BuildError::Project(complaint)
        } else {
            BuildError::Install(complaint)
        })
    }

    async fn order(&self, template: &Template, tree: &Tree) -> Result<Order, BuildError> {
        let mut project = self.manifest(tree).await?;
        dependencies::vet(&project)
            .map_err(|error| BuildError::Project(format!("in package.json, {error}")))?;
        let mut manifest = json!({"name": "app", "private": true});

        for section in SECTIONS {
            manifest[section] = project
                .shift_remove(section)
                .filter(Value::is_object)
                .unwrap_or(json!({}));
        }

        manifest.sort_all_objects();
        let foreign = LOCK_FILES
            .into_iter()
            .find(|(name, _)| tree.get(name).is_some())
            .unwrap_or(LOCK_FILES[0]);
        let (name, pattern) = if template.imported {
            (foreign.0, Some(foreign.1))
        } else {
            (LOCK_FILE, None)
        };

        Ok(Order {
            manifest: manifest.to_string(),
            lock: self.files.read(tree, name).await?.unwrap_or_default(),
            pattern,
        })
    }

    /// Where the install that gave `lock` is kept.
    fn folder_made(&self, order: &Order, lock: &Bytes) -> PathBuf {
        let known_by = if order.pattern.is_some() {
            &order.lock
        } else {
            lock
        };
        self.folder_for(&Order {
            manifest: order.manifest.clone(),
            lock: known_by.clone(),
            ..*order
        })
    }

    fn folder_for(&self, order: &Order) -> PathBuf {
        let parts = [pnpm::VERSION, std::env::consts::ARCH, &order.manifest].map(str::as_bytes);
        // The pattern comes first, so that no imported lock file can spell the key of one of ours.
        let key: Vec<_> = order
            .pattern
            .map(str::as_bytes)
            .into_iter()
            .chain(parts)
            .chain([&order.lock[..]])
            .collect();
        let key = key.join(&0);

        self.cache.join(TREES).join(Digest::of(key).as_str())
    }
}

pub fn cache_error(error: io::Error) -> BuildError {
    BuildError::Install(format!("the cache folder cannot be written: {error}"))
}

/// No code of the project runs in an install, so none of its failures is the project's.
fn sandbox_fault(error: SandboxError) -> BuildError {
    if error.is_setup() {
        BuildError::Sandbox(error)
    } else {
        BuildError::Install(error.to_string())
    }
}
