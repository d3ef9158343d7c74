//! Reads the lock file of an imported project.
//!
//! A lock file can name any address, so only names and versions are taken from it.

mod addresses;
mod managers;
mod update;

use std::collections::BTreeSet;

use nodejs_semver::Version;
use regex::Regex;
use serde_json::{Map, json};

use super::registry::is_package_name;

/// The lock file of every project that starts from a template.
pub const PNPM_LOCK: &str = "pnpm-lock.yaml";

/// The lock file of one package manager.
pub struct LockFileFormat {
    pub file_name: &'static str,
    /// A regular expression that captures the name and the version of one locked package.
    pub package_pattern: &'static str,
}

/// The formats that can be read, in order of preference.
pub static FORMATS: [LockFileFormat; 4] = [
    LockFileFormat {
        file_name: "package-lock.json",
        package_pattern: concat!(
            r#""(?:[^"]*node_modules/)?([^"]+)":\s*\{\s*"#,
            r#"(?:"name":\s*"[^"]*",\s*)?"version":\s*"([^"]+)""#,
        ),
    },
    LockFileFormat {
        file_name: PNPM_LOCK,
        package_pattern: r"(?m)^  '?/?((?:@[^/\s]+/)?[^@/\s']+)[@/](\d[\w.+-]*)",
    },
    LockFileFormat {
        file_name: "yarn.lock",
        package_pattern: r#"(?m)^"?(@?[^@\s"]+)@.*:\s+version:? "?(\d[\w.+-]*)"#,
    },
    LockFileFormat {
        file_name: "bun.lock",
        package_pattern: r#"\["(@?[^@"]+)@(\d[\w.+-]*)""#,
    },
];

/// Returns a `package-lock.json` that names the versions in a lock file and nothing else, for
/// `pnpm import` to prefer.
pub fn preferred_versions(format: &LockFileFormat, lock_file: &[u8]) -> String {
    let pattern = Regex::new(format.package_pattern).expect("each format's pattern is valid");
    let (text, ..) = encoding_rs::UTF_8.decode(lock_file);

    let mut locked = BTreeSet::new();
    for captures in pattern.captures_iter(&text) {
        let (_, [name, version]) = captures.extract();
        if is_package_name(name) && Version::parse(version).is_ok() {
            locked.insert((name, version));
        }
    }

    // Each gets a path of its own, since a package may be locked in several versions.
    let mut packages = Map::new();
    for (index, (name, version)) in locked.into_iter().enumerate() {
        let path = format!("node_modules/{index}/node_modules/{name}");
        packages.insert(path, json!({"version": version}));
    }

    json!({"lockfileVersion": 3, "packages": packages}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NPM: &str = r#"{"packages": {
        "": {"name": "a", "version": "0.0.0"},
        "node_modules/x/node_modules/ms": {"version": "2.1.1", "resolved": "https://a.test/x"},
        "node_modules/@s/n": {"version": "1.0.0-rc.1"},
        "node_modules/b": {"version": "file:../b"},
        "node_modules/../c": {"version": "1.0.0"}}}"#;
    const OLD_NPM: &str = r#"{"dependencies": {
        "ms": {
            "version": "2.1.1"}, "@s/n": {
            "version": "1.0.0-rc.1"}}}"#;
    const PNPM: &str = "importers:\n  .:\n\
        packages:\n  '@s/n@1.0.0-rc.1':\n    resolution: {tarball: x}\n  ms@2.1.1:\n\
        snapshots:\n  ms@2.1.1(a@1.0.0): {}\n";
    const OLD_PNPM: &str = "packages:\n  /@s/n/1.0.0-rc.1:\n  /ms@2.1.1:\n";
    const YARN: &str = "\"@s/n@npm:^1\":\n  version: 1.0.0-rc.1\n\n\
        \"ms@npm:2\":\n  version: 2.1.1\n";
    const OLD_YARN: &str = "# yarn\n\"@s/n@^1.0.0-rc\":\n  version \"1.0.0-rc.1\"\n\n\
        ms@^2.0.0, ms@^2.1.0:\n  version \"2.1.1\"\n";
    const BUN: &str = r#"{"packages": {
        "@s/n": ["@s/n@1.0.0-rc.1", "", {}, "sha"],
        "x/ms": ["ms@2.1.1", "https://a.test/x", {}],}}"#;

    #[test]
    fn every_kind_of_lock_file_gives_the_same_versions_and_no_address() {
        let expected = json!({"lockfileVersion": 3, "packages": {
            "node_modules/0/node_modules/@s/n": {"version": "1.0.0-rc.1"},
            "node_modules/1/node_modules/ms": {"version": "2.1.1"},
        }});

        let [npm, pnpm, yarn, bun] = &FORMATS;
        for (format, sample) in [
            (npm, NPM),
            (npm, OLD_NPM),
            (pnpm, PNPM),
            (pnpm, OLD_PNPM),
            (yarn, YARN),
            (yarn, OLD_YARN),
            (bun, BUN),
        ] {
            let from_windows = format!("\u{feff}{}", sample.replace('\n', "\r\n"));
            for text in [sample, &from_windows] {
                let preferred = preferred_versions(format, text.as_bytes());
                assert_eq!(preferred, expected.to_string(), "{text}");
            }
        }
    }
}
