//! Brings an imported project's lock files up to date after its dependencies have changed.
//!
//! Each is rewritten by the package manager that it belongs to, in a sandbox that sees only the
//! manifests and that lock file, and reaches only the registry proxy.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use bytes::Bytes;

use super::addresses::{through_proxy, without_proxy};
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
    ("bun.lockb", "bun install"),
];

/// A pinned release of a package manager.
struct Manager {
    package: &'static str,
    version: &'static str,
    /// A shell command that updates the lock file, and runs no package's code. The package is in
    /// `/opt/node_modules`.
    command: &'static str,
}

const NPM: Manager = Manager {
    package: "npm",
    version: "10.9.11",
    // `--force` accepts the conflicts between peers that the project already lives with.
    command: "node /opt/node_modules/npm/bin/npm-cli.js install --package-lock-only --force \
              --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error",
};
const PNPM: Manager = Manager {
    package: "pnpm",
    version: "10.34.11",
    command: "node /opt/node_modules/pnpm/bin/pnpm.cjs install --lockfile-only \
              --no-frozen-lockfile --ignore-scripts --ignore-pnpmfile \
              --config.manage-package-manager-versions=false --config.minimum-release-age=0",
};
const YARN: Manager = Manager {
    package: "yarn",
    version: "1.22.22",
    command: "node /opt/node_modules/yarn/bin/yarn.js install --ignore-scripts --ignore-engines \
              --non-interactive --no-progress",
};
const BUN: Manager = Manager {
    package: if matches!(ARCH.as_bytes(), b"aarch64") {
        "@oven/bun-linux-aarch64"
    } else {
        "@oven/bun-linux-x64-baseline"
    },
    version: "1.3.5",
    command: "/opt/node_modules/@oven/*/bin/bun install --lockfile-only --ignore-scripts",
};

/// The files that a package manager is given, by path.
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
        let original = self.files.read_text(tree, name).await?.unwrap_or_default();
        let Some(manager) = manager_of(name, &original) else {
            return Err(BuildError::Project(
                "Its format cannot be written here.".into(),
            ));
        };

        let mut inputs = self.read_manifests(tree).await?;
        inputs.insert(
            name.to_owned(),
            through_proxy(name, &layout::plain(&original), &proxy_url()),
        );

        // A run repeats the update that was started ahead of it, and so waits for that one.
        let key = self.install_folder(&Digest::of(to_json(&inputs)));
        let update = self.run_manager(manager, &inputs, name);
        let updated = self.lock_files.get_or_insert_async(&key, update).await?;

        let updated = without_proxy(
            name,
            &original,
            &String::from_utf8_lossy(&updated),
            &proxy_url(),
        );
        let text = layout::text_like(&original, &updated);
        let path = ProjectPath::from_static(name);
        Ok(self.files.write(tree, path, text.into()).await?)
    }

    async fn read_manifests(&self, tree: &Tree) -> Result<Inputs, BuildError> {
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
        Ok(inputs)
    }

    /// Runs a package manager on `inputs`, and returns the lock file `name` that it leaves.
    async fn run_manager(
        &self,
        manager: &Manager,
        inputs: &Inputs,
        name: &str,
    ) -> Result<Bytes, BuildError> {
        let program = self.install_tool(manager.package, manager.version).await?;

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
        let settings = format!("registry={}\n", proxy_url());
        sandbox
            .write_file("/app/.npmrc", settings.as_bytes())
            .await?;
        for (path, text) in inputs {
            let path = format!("{PROJECT_DIR}/{path}");
            sandbox.write_file(&path, text.as_bytes()).await?;
        }

        let mut log = String::new();
        let mut on_output = |text: &str| log.push_str(text);
        let argv = ["sh", "-c", manager.command];
        let timeout = config::seconds(self.config.packages.install_seconds);
        let proxy = registry_proxy::router(self.registry().await?.clone());
        let run = sandbox.run(&argv, PROJECT_DIR, timeout, &mut on_output);
        let exit = socket.serve_during(proxy, run).await?;
        if exit.code != Some(0) {
            let last_output = tail(log.trim(), limits::PROBLEM_CHARS / 4);
            return Err(BuildError::Install(last_output.to_owned()));
        }

        let lock_file = sandbox.read_file(&format!("{PROJECT_DIR}/{name}")).await?;
        Ok(lock_file.into())
    }
}

/// Returns the package manager that writes a lock file in the format that it already has.
fn manager_of(name: &str, text: &str) -> Option<&'static Manager> {
    let first_line = text.lines().next().unwrap_or_default();
    match name {
        "package-lock.json" => Some(&NPM),
        "pnpm-lock.yaml" if first_line.contains("lockfileVersion: '9.") => Some(&PNPM),
        "yarn.lock" if !text.contains("\n__metadata:") => Some(&YARN),
        "bun.lock" => Some(&BUN),
        _ => None,
    }
}

fn proxy_url() -> String {
    format!("http://127.0.0.1:{}/", registry_proxy::PORT)
}
