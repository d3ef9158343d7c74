//! Installs a project's packages into the cache.
//!
//! Each lock file gets one `node_modules`, which never changes. It is made in a sandbox that sees
//! none of the project's files.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::install_input::InstallInput;
use super::lockfile::{self, PNPM_LOCK};
use super::{PACKAGE_JSON, pnpm, registry_proxy};
use crate::config::SandboxEngine;
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::protocol::text::to_json;
use crate::sandbox::{Mount, Sandbox, SandboxError, Spec};
use crate::toolchain::cache::socket::HostSocket;
use crate::toolchain::cache::{
    BIN, SOCKETS, STORE, TREES, WORK, create_shared_dir, create_temp_dir, temp,
};
use crate::toolchain::{BuildError, OutputSink, Template, Toolchain};
use crate::{config, limits};

/// The folder in `node_modules` that Vite writes to. An install creates it, so that a project's
/// sandbox can lay a scratch folder over it.
pub(crate) const VITE_TEMP_FOLDER: &str = "/app/node_modules/.vite-temp";

/// The pause after a first failed attempt. Each later one is longer by as much.
const RETRY_DELAY: Duration = Duration::from_millis(500);

impl Toolchain {
    /// Starts deleting the temporary folders that a crash left in the cache.
    pub fn clear_orphans(&self) {
        for name in [WORK, SOCKETS] {
            let parent = self.cache.join(name);
            if !parent.exists() {
                continue;
            }

            tokio::task::spawn_blocking(move || {
                if let Err(error) = temp::remove_orphans(&parent) {
                    tracing::warn!(%error, "could not clear an unfinished install");
                }
            });
        }
    }

    /// Returns the path of the project's `node_modules`, if the cache has it. Asking counts as a
    /// use, which keeps it from being evicted.
    pub async fn find_installed(
        &self,
        template: &Template,
        tree: &Tree,
    ) -> Result<Option<PathBuf>, BuildError> {
        let input = match self.install_input(template, tree).await {
            Ok(input) => input,
            // It is for the install to say what is wrong with package.json.
            Err(BuildError::Project(_)) => return Ok(None),
            Err(error) => return Err(error),
        };

        Ok(self.find_in_cache(&input))
    }

    fn find_in_cache(&self, input: &InstallInput) -> Option<PathBuf> {
        let folder = self.install_folder(&input.cache_key());
        if let Ok(handle) = File::open(&folder) {
            // At worst it is evicted early.
            let _ = handle.set_modified(SystemTime::now());
        }

        let node_modules = folder.join("node_modules");
        node_modules.is_dir().then_some(node_modules)
    }

    /// Returns a `node_modules` that holds one package, which is installed first if need be.
    pub(super) async fn install_tool(
        &self,
        package: &str,
        version: &str,
    ) -> Result<PathBuf, BuildError> {
        let input = InstallInput::for_tool(package, version);
        if let Some(node_modules) = self.find_in_cache(&input) {
            return Ok(node_modules);
        }

        self.install_with_retries(&input, &mut |_| {}).await?;
        Ok(self.install_folder(&input.cache_key()).join("node_modules"))
    }

    /// Makes sure that the cache has the project's packages. Also updates the lock file in `tree`,
    /// unless the project was imported.
    pub async fn install(
        &self,
        template: &Template,
        tree: &mut Tree,
        output: OutputSink<'_>,
    ) -> Result<(), BuildError> {
        if self.find_installed(template, tree).await?.is_some() {
            return Ok(());
        }

        let input = self.install_input(template, tree).await?;
        let requested = self.install_folder(&input.cache_key());
        // An earlier result is of no use if its install has been evicted since.
        self.lock_files.remove_if(&requested, |lock_file| {
            let folder = self.install_folder(&input.cache_key_after(lock_file));
            !folder.join("node_modules").is_dir()
        });

        // Whoever asks for the same install meanwhile waits for this one. That is how a run picks
        // up an install that was started ahead of it.
        let lock_file = self
            .lock_files
            .get_or_insert_async(&requested, self.install_with_retries(&input, output))
            .await?;

        if !template.imported {
            let path = ProjectPath::from_static(PNPM_LOCK);
            self.files.write(tree, path, lock_file).await?;
        }
        Ok(())
    }

    /// Returns the path of pnpm, which is downloaded first if the cache lacks it.
    pub async fn package_manager(&self) -> Result<PathBuf, BuildError> {
        let engine = self.engine().await?;
        let folder = create_shared_dir(engine, &self.cache, BIN).map_err(cache_error)?;
        let timeout = config::seconds(self.config.packages.install_seconds);

        tokio::time::timeout(timeout, pnpm::ensure(&folder, self.registry().await?))
            .await
            .map_err(|_| BuildError::Install("pnpm could not be fetched in time".into()))?
    }

    /// Installs, tries again after a failure that may pass, and returns the new lock file.
    async fn install_with_retries(
        &self,
        input: &InstallInput,
        output: OutputSink<'_>,
    ) -> Result<Bytes, BuildError> {
        let _slot = self.take_slot().await;

        let mut attempt = 1;
        loop {
            match self.install_once(input, output).await {
                Err(BuildError::Install(cause)) if attempt < limits::INSTALL_ATTEMPTS => {
                    output(&format!("Trying again: {cause}\n"));
                }
                result => return result,
            }

            tokio::time::sleep(RETRY_DELAY * attempt).await;
            attempt += 1;
        }
    }

    /// Installs into a temporary folder, moves that into the cache, and returns the new lock file.
    async fn install_once(
        &self,
        input: &InstallInput,
        output: OutputSink<'_>,
    ) -> Result<Bytes, BuildError> {
        let engine = self.engine().await?;
        let work = create_shared_dir(engine, &self.cache, WORK).map_err(cache_error)?;
        let staging = create_temp_dir(engine, &work).map_err(cache_error)?;
        create_shared_dir(engine, &self.cache, STORE).map_err(cache_error)?;
        let socket = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;

        let mounts = vec![
            Mount::ReadOnly(self.package_manager().await?, pnpm::PROGRAM),
            socket.mount("/run/registry"),
            // pnpm's store and the new folder share a mount, or it could not link files between
            // them.
            Mount::Writable(work, "/work"),
        ];
        let spec = Spec::new(&self.config.sandbox, mounts);
        let mut sandbox = Sandbox::start(engine, &spec).await.map_err(sandbox_error)?;

        let staging_name = staging.path().file_name().unwrap_or_default();
        let cwd = format!("/work/{}", staging_name.display());
        let timeout = config::seconds(self.config.packages.install_seconds);
        let proxy = registry_proxy::router(self.registry().await?.clone());
        let outcome = socket
            .serve_during(
                proxy,
                run_pnpm(
                    self.config.sandbox.engine,
                    &mut sandbox,
                    &cwd,
                    input,
                    timeout,
                    output,
                ),
            )
            .await;
        drop(sandbox);

        let lock_file = match outcome.map_err(sandbox_error)? {
            PnpmOutcome::Installed { lock_file } => lock_file,
            PnpmOutcome::Failed { log } => return Err(pnpm::failure(&log)),
        };

        create_shared_dir(engine, &self.cache, TREES).map_err(cache_error)?;
        let folder = self.install_folder(&input.cache_key_after(&lock_file));
        // The rename fails if another install of the same lock file came first, which is as good.
        if let Err(error) = fs::rename(staging.path(), &folder)
            && !folder.join("node_modules").is_dir()
        {
            return Err(cache_error(error));
        }

        Ok(lock_file)
    }

    async fn install_input(
        &self,
        template: &Template,
        tree: &Tree,
    ) -> Result<InstallInput, BuildError> {
        let manifest = self.read_manifest(tree).await?;
        InstallInput::read(&self.files, template, tree, manifest).await
    }

    /// Returns the folder in the cache that holds, or would hold, the install with this key.
    /// Each engine has its own, since they differ in their owners and modes.
    pub(super) fn install_folder(&self, key: &Digest) -> PathBuf {
        let engine = self.config.sandbox.engine.name();
        self.cache
            .join(TREES)
            .join(format!("{engine}-{}", key.as_str()))
    }
}

enum PnpmOutcome {
    Installed { lock_file: Bytes },
    Failed { log: String },
}

/// Writes the input to the folder `cwd` of an install's sandbox, and runs pnpm there.
async fn run_pnpm(
    engine: SandboxEngine,
    sandbox: &mut Sandbox,
    cwd: &str,
    input: &InstallInput,
    timeout: Duration,
    output: OutputSink<'_>,
) -> Result<PnpmOutcome, SandboxError> {
    sandbox
        .forward_port(registry_proxy::PORT, "/run/registry/socket")
        .await?;
    let manifest_path = format!("{cwd}/{PACKAGE_JSON}");
    sandbox
        .write_file(&manifest_path, input.package_json.as_bytes())
        .await?;

    let lock_path = format!("{cwd}/{PNPM_LOCK}");
    let mut commands = Vec::new();
    if !input.lock_file.is_empty() {
        if let Some(format) = input.imported_format {
            let preferred = lockfile::preferred_versions(format, &input.lock_file);
            let path = format!("{cwd}/package-lock.json");
            sandbox.write_file(&path, preferred.as_bytes()).await?;
            commands.push(pnpm::import_command());
        } else {
            sandbox.write_file(&lock_path, &input.lock_file).await?;
        }
    }
    commands.push(pnpm::install_command());

    let mut log = String::new();
    for mut argv in commands {
        // Each engine's installs run as another user, who could not write to the others' files.
        argv.push(format!("--store-dir=/work/store/{}", engine.name()));
        if !input.overrides.is_empty() {
            argv.push(format!("--config.overrides={}", to_json(&input.overrides)));
        }

        let mut on_output = |text: &str| {
            log.push_str(text);
            output(text);
        };
        let exit = sandbox.run(&argv, cwd, timeout, &mut on_output).await?;
        if exit.code != Some(0) {
            return Ok(PnpmOutcome::Failed { log });
        }
    }

    // A container's scratch folder can get the mode of the one that it is laid over.
    let vite_temp = VITE_TEMP_FOLDER.trim_start_matches("/app/");
    let mkdir = ["mkdir", "-p", "-m", "1777", vite_temp];
    sandbox.run(&mkdir, cwd, timeout, &mut |_| {}).await?;

    let lock_file = sandbox.read_file(&lock_path).await?.into();
    Ok(PnpmOutcome::Installed { lock_file })
}

/// Describes a failure to write to the cache folder.
pub fn cache_error(error: io::Error) -> BuildError {
    BuildError::Install(format!("the cache folder cannot be written: {error}"))
}

/// Describes a failure of an install's sandbox. None of the project's code runs there, so the
/// project is never at fault.
fn sandbox_error(error: SandboxError) -> BuildError {
    if error.is_setup_error() {
        BuildError::Sandbox(error)
    } else {
        BuildError::Install(error.to_string())
    }
}
