//! Chooses the package manager, and its settings, that write a lock file the way it was written.

use std::env::consts::ARCH;

use nodejs_semver::Version;

use crate::toolchain::packages::manifest::Manifest;
use crate::toolchain::packages::monorepo::yaml_section;

pub const BUN_BINARY_LOCK: &str = "bun.lockb";
pub const NPM_SETTINGS: &str = ".npmrc";
pub const YARN_SETTINGS: &str = ".yarnrc.yml";

/// The settings of npm and pnpm that shape a lock file. Others can run code or hold tokens.
const NPM_LOCK_SETTINGS: [&str; 8] = [
    "auto-install-peers",
    "dedupe-peer-dependents",
    "exclude-links-from-lockfile",
    "inject-workspace-packages",
    "legacy-peer-deps",
    "link-workspace-packages",
    "peers-suffix-max-length",
    "resolution-mode",
];
/// The same for yarn 2 and later.
const YARN_LOCK_SETTINGS: [&str; 5] = [
    "catalog:",
    "catalogs:",
    "compressionLevel:",
    "defaultProtocol:",
    "packageExtensions:",
];

// `--force` accepts the conflicts between peers that the project already lives with.
const NPM: &str = "node /opt/node_modules/npm/bin/npm-cli.js install --package-lock-only --force \
    --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error";
const PNPM: &str = "node /opt/node_modules/pnpm/bin/pnpm.cjs install --lockfile-only \
    --no-frozen-lockfile --ignore-scripts --ignore-pnpmfile \
    --config.manage-package-manager-versions=false --config.minimum-release-age=0";
const YARN_1: &str = "node /opt/node_modules/yarn/bin/yarn.js install --ignore-scripts \
    --ignore-engines --non-interactive --no-progress";
const YARN_2: &str = "node /opt/node_modules/@yarnpkg/cli-dist/bin/yarn.js install --skip-builds";
const YARN_3: &str =
    "node /opt/node_modules/@yarnpkg/cli-dist/bin/yarn.js install --mode=update-lockfile";
const BUN: &str = "/opt/node_modules/@oven/*/bin/bun install --lockfile-only --ignore-scripts";
const BUN_PACKAGE: &str = if matches!(ARCH.as_bytes(), b"aarch64") {
    "@oven/bun-linux-aarch64"
} else {
    "@oven/bun-linux-x64-baseline"
};

/// A pinned release of a package manager.
#[derive(Debug)]
pub struct Manager {
    pub package: &'static str,
    pub version: String,
    /// A shell command that updates the lock file, and runs no package's code. The package is in
    /// `/opt/node_modules`.
    pub command: &'static str,
}

impl Manager {
    fn new(package: &'static str, version: &str, command: &'static str) -> Self {
        Self {
            package,
            version: version.to_owned(),
            command,
        }
    }

    /// Returns the manager for the lock file `name`, or `None` if its format is not known.
    pub fn of(name: &str, text: &str, manifest: &Manifest) -> Option<Self> {
        match name {
            "package-lock.json" => Some(Self::new("npm", "10.9.11", NPM)),
            "pnpm-lock.yaml" => Self::of_pnpm(text),
            "yarn.lock" => Self::of_yarn(text, manifest),
            "bun.lock" | BUN_BINARY_LOCK => Some(Self::new(BUN_PACKAGE, "1.3.5", BUN)),
            _ => None,
        }
    }

    fn of_pnpm(text: &str) -> Option<Self> {
        let format = text
            .lines()
            .find_map(|line| line.strip_prefix("lockfileVersion:"))?;
        let (major, _) = format.trim_matches([' ', '\'', '"']).split_once('.')?;

        let version = match major {
            "5" => "7.33.7",
            "6" => "8.15.9",
            "9" => "10.34.11",
            _ => return None,
        };
        Some(Self::new("pnpm", version, PNPM))
    }

    fn of_yarn(text: &str, manifest: &Manifest) -> Option<Self> {
        let metadata = yaml_section(text, "__metadata");
        let Some(format) = metadata.get("version") else {
            return Some(Self::new("yarn", "1.22.22", YARN_1));
        };

        // The lock file also records yarn's own patches, which differ between its releases.
        let version = match (named_yarn_release(manifest), format.as_str()) {
            (Some(named), _) => named,
            (None, "4") => return Some(Self::new("@yarnpkg/cli-dist", "2.4.2", YARN_2)),
            (None, "5" | "6") => "3.8.7",
            (None, "7" | "8") => "4.12.0",
            (None, "9" | "10") => "4.19.0",
            _ => return None,
        };
        Some(Self::new("@yarnpkg/cli-dist", version, YARN_3))
    }
}

/// Returns the release of yarn 3 or later that a manifest's `packageManager` names.
fn named_yarn_release(manifest: &Manifest) -> Option<&str> {
    let named = manifest.get("packageManager")?.as_str()?;
    // A checksum may follow.
    let release = named.strip_prefix("yarn@")?.split('+').next()?;
    (Version::parse(release).ok()?.major() >= 3).then_some(release)
}

/// Returns an `.npmrc` that installs from `proxy`, with what shapes the lock file in `own`.
pub fn npm_settings(own: &str, proxy: &str) -> String {
    let mut settings = format!("registry={proxy}\n");
    for (name, value) in own.lines().filter_map(|line| line.split_once('=')) {
        if NPM_LOCK_SETTINGS.contains(&name.trim()) {
            settings += &format!("{}={}\n", name.trim(), value.trim());
        }
    }

    settings
}

/// Returns a `.yarnrc.yml` that installs from `proxy`, with what shapes the lock file in `own`.
pub fn yarn_settings(own: &str, proxy: &str) -> String {
    let mut settings = format!(
        "npmRegistryServer: {proxy}\nunsafeHttpWhitelist: [127.0.0.1]\n\
         enableImmutableInstalls: false\nenableTelemetry: false\n"
    );

    let mut is_kept = false;
    for line in own.lines() {
        if !line.is_empty() && !line.starts_with([' ', '#']) {
            is_kept = YARN_LOCK_SETTINGS.iter().any(|key| line.starts_with(key));
        }
        if is_kept {
            settings += &format!("{line}\n");
        }
    }

    settings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn yarn_is_the_release_that_the_project_names_or_else_one_of_the_lock_files_format() {
        for (named, format, expected) in [
            ("yarn@4.5.3+sha512.abc", "8", Some("4.5.3")),
            ("yarn@https://a.test/yarn.js", "8", Some("4.12.0")),
            ("yarn@1.22.22", "6", Some("3.8.7")),
            ("pnpm@9.0.0", "99", None),
        ] {
            let manifest = Manifest::from_iter([("packageManager".to_owned(), json!(named))]);
            let text = format!("# Generated\n\n__metadata:\n  version: {format}\n");

            let manager = Manager::of("yarn.lock", &text, &manifest);
            assert_eq!(manager.map(|found| found.version).as_deref(), expected);
        }
    }

    #[test]
    fn yarn_gets_only_the_settings_that_shape_a_lock_file() {
        let own = "yarnPath: own.cjs\npackageExtensions:\n  a@*:\n\n    dependencies: {b: '1'}\n\
                   plugins:\n  - path: own.cjs\nnpmAuthToken: secret\ncompressionLevel: 0\n";

        assert_eq!(
            yarn_settings(own, "proxy"),
            yarn_settings("", "proxy")
                + "packageExtensions:\n  a@*:\n\n    dependencies: {b: '1'}\ncompressionLevel: 0\n"
        );
    }
}
