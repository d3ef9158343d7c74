//! Brings an imported project's lock files up to date after its dependencies have changed.
//!
//! Each is rewritten by the package manager that it belongs to, in a sandbox that sees only the
//! manifests, that lock file and the settings that shape it, and reaches only the registry proxy.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::addresses::{through_proxy, usual_registry, without_proxy};
use super::managers::{
    BUN_BINARY_LOCK, Manager, NPM_SETTINGS, YARN_SETTINGS, npm_settings, yarn_settings,
};
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{tail, to_json};
use crate::sandbox::{Mount, Sandbox, Spec};
use crate::toolchain::cache::socket::HostSocket;
use crate::toolchain::packages::install::cache_error;
use crate::toolchain::packages::monorepo::{PNPM_SETTINGS, member_folders};
use crate::toolchain::packages::{PACKAGE_JSON, layout, registry_proxy};
use crate::toolchain::workspace::transfer::PROJECT_DIR;
use crate::toolchain::{BuildError, Toolchain};
use crate::{config, limits};

/// Each lock file, with the command by which its owner updates it.
const LOCK_FILES: [(&str, &str); 5] = [
    ("package-lock.json", "npm install"),
    ("pnpm-lock.yaml", "pnpm install"),
    ("yarn.lock", "yarn install"),
    ("bun.lock", "bun install"),
    (BUN_BINARY_LOCK, "bun install"),
];

/// One run of a package manager on a lock file.
struct Update {
    manager: Manager,
    name: &'static str,
    /// The lock file, as the manager is given it.
    lock_file: Bytes,
    /// The registry at which the manager is told that packages' archives are.
    archives_url: String,
}

/// The manifests and settings that a package manager is given, by path.
type Inputs = BTreeMap<String, String>;

impl Toolchain {
    /// Updates each lock file in `tree`, and returns a warning for each that stays out of date.
    pub(in crate::toolchain) async fn update_lock_files(
        &self,
        tree: &mut Tree,
    ) -> Result<Vec<Problem>, BuildError> {
        let mut problems = Vec::new();
        for (name, command) in LOCK_FILES {
            if tree.get(name).is_none() {
                continue;
            }

            match self.update_lock_file(tree, name).await {
                Ok(()) => {}
                Err(BuildError::Project(reason) | BuildError::Install(reason)) => {
                    let message = format!(
                        "This lock file is out of date. Run `{command}` after an export or a \
                         push.\n{reason}"
                    );
                    let problem = Problem::new(Severity::Warning, "stale_lock_file", message);
                    problems.push(problem.with_path(name));
                }
                Err(error) => return Err(error),
            }
        }

        Ok(problems)
    }

    async fn update_lock_file(
        &self,
        tree: &mut Tree,
        name: &'static str,
    ) -> Result<(), BuildError> {
        let bytes = self.files.read(tree, name).await?.unwrap_or_default();
        let original = String::from_utf8_lossy(&bytes);
        let text = layout::plain(&original);

        let unknown_format = || BuildError::Project("Its format cannot be written here.".into());
        let manifest = self.read_manifest(tree).await?;
        let manager = Manager::of(name, &text, &manifest).ok_or_else(unknown_format)?;

        let updated = if name == BUN_BINARY_LOCK {
            // Addresses cannot be swapped in a binary file. But bun downloads no archive here, so it
            // can be told the final ones.
            let update = Update {
                manager,
                name,
                lock_file: bytes.clone(),
                archives_url: usual_registry(&text).ok_or_else(unknown_format)?.to_owned(),
            };
            self.run_update_once(tree, &update).await?
        } else {
            let proxy = registry_proxy::url();
            let update = Update {
                manager,
                name,
                lock_file: through_proxy(name, &text, &proxy).into(),
                archives_url: proxy.clone(),
            };
            let updated = self.run_update_once(tree, &update).await?;
            let updated = without_proxy(name, &text, &String::from_utf8_lossy(&updated), &proxy);
            layout::text_like(&original, &updated).into()
        };

        let path = ProjectPath::from_static(name);
        Ok(self.files.write(tree, path, updated).await?)
    }

    /// Returns the updated lock file. A run repeats the update that was started ahead of it, and so
    /// waits for that one.
    async fn run_update_once(&self, tree: &Tree, update: &Update) -> Result<Bytes, BuildError> {
        let inputs = self.read_inputs(tree).await?;
        let identity = to_json(&(&inputs, update.name, Digest::of(&update.lock_file)));
        let key = self.install_folder(&Digest::of(identity));

        let run = self.run_update(update, &inputs);
        self.lock_files.get_or_insert_async(&key, run).await
    }

    async fn read_inputs(&self, tree: &Tree) -> Result<Inputs, BuildError> {
        let mut paths = vec![PACKAGE_JSON.to_owned(), PNPM_SETTINGS.to_owned()];
        for folder in member_folders(tree) {
            paths.push(format!("{folder}/{PACKAGE_JSON}"));
        }

        let mut inputs = Inputs::new();
        for path in paths {
            if let Some(text) = self.files.read_screened(tree, &path).await? {
                inputs.insert(path, layout::plain(&text));
            }
        }

        let proxy = registry_proxy::url();
        let own = self.files.read_text(tree, NPM_SETTINGS).await?;
        let settings = npm_settings(&layout::plain(&own.unwrap_or_default()), &proxy);
        inputs.insert(NPM_SETTINGS.to_owned(), settings);

        let own = self.files.read_text(tree, YARN_SETTINGS).await?;
        let settings = yarn_settings(&layout::plain(&own.unwrap_or_default()), &proxy);
        inputs.insert(YARN_SETTINGS.to_owned(), settings);

        Ok(inputs)
    }

    /// Runs a package manager on `inputs`, and returns the lock file that it leaves.
    async fn run_update(&self, update: &Update, inputs: &Inputs) -> Result<Bytes, BuildError> {
        let manager = &update.manager;
        let program = self.install_tool(manager.package, &manager.version).await?;

        let _slot = self.take_slot().await;
        let engine = self.engine().await?;
        let socket = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;
        let mounts = vec![
            Mount::ReadOnly(program, "/opt/node_modules"),
            socket.mount("/run/registry"),
        ];
        let mut sandbox = Sandbox::start(engine, &Spec::new(&self.config.sandbox, mounts)).await?;

        sandbox
            .forward_port(registry_proxy::PORT, "/run/registry/socket")
            .await?;
        let lock_path = format!("{PROJECT_DIR}/{}", update.name);
        sandbox.write_file(&lock_path, &update.lock_file).await?;
        for (path, text) in inputs {
            let path = format!("{PROJECT_DIR}/{path}");
            sandbox.write_file(&path, text.as_bytes()).await?;
        }

        let mut log = String::new();
        let mut on_output = |text: &str| log.push_str(text);
        let argv = ["sh", "-c", manager.command];
        let timeout = config::seconds(self.config.packages.install_seconds);
        let registry = self.registry().await?.clone();
        let proxy = registry_proxy::router_naming(registry, &update.archives_url);
        let run = sandbox.run(&argv, PROJECT_DIR, timeout, &mut on_output);
        let exit = socket.serve_during(proxy, run).await?;
        if exit.code != Some(0) {
            let last_output = tail(log.trim(), limits::PROBLEM_CHARS / 4);
            return Err(BuildError::Install(last_output.to_owned()));
        }

        Ok(sandbox.read_file(&lock_path).await?.into())
    }
}
