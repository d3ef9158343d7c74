//! An imported project's lock file. Only names and versions are taken from it, so it cannot send pnpm anywhere.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::registry::is_package_name;

/// In the order of preference, each with the pattern of one locked package.
pub const LOCK_FILES: [(&str, &str); 4] = [
    (
        "package-lock.json",
        r#""(?:[^"]*node_modules/)?([^"]+)":\s*\{\s*(?:"name":\s*"[^"]*",\s*)?"version":\s*"([^"]+)""#,
    ),
    (
        "pnpm-lock.yaml",
        r"(?m)^  '?/?((?:@[^/\s]+/)?[^@/\s']+)[@/](\d[\w.+-]*)",
    ),
    (
        "yarn.lock",
        r#"(?m)^"?(@?[^@\s"]+)@.*:\s+version:? "?(\d[\w.+-]*)"#,
    ),
    ("bun.lock", r#"\["(@?[^@"]+)@(\d[\w.+-]*)""#),
];

/// A package-lock.json that names these versions and nothing else, for `pnpm import` to prefer.
pub fn preferences(pattern: &str, lock: &[u8]) -> String {
    let pattern = Regex::new(pattern).expect("it is a pattern");
    let text = encoding_rs::UTF_8.decode(lock).0;
    let locked: BTreeSet<_> = pattern
        .captures_iter(&text)
        .map(|found| found.extract::<2>().1)
        .collect();
    let sound = locked.into_iter().filter(|[name, version]| {
        is_package_name(name) && nodejs_semver::Version::parse(version).is_ok()
    });
    let entry = |(index, [name, version]): (usize, [&str; 2])| {
        (
            format!("node_modules/{index}/node_modules/{name}"),
            json!({"version": version}),
        )
    };

    json!({"lockfileVersion": 3, "packages": sound.enumerate().map(entry).collect::<Map<String, Value>>()}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_lock_file_gives_the_same_versions_and_no_address() {
        let samples = [
            (
                0,
                r#"{"packages": {"": {"name": "a", "version": "0.0.0"}, "node_modules/x/node_modules/ms": {"version": "2.1.1", "resolved": "https://a.test/x"},
                "node_modules/@s/n": {"version": "1.0.0-rc.1"}, "node_modules/b": {"version": "file:../b"}, "node_modules/../c": {"version": "1.0.0"}}}"#,
            ),
            (
                0,
                "{\"dependencies\": {\n\"ms\": {\n\"version\": \"2.1.1\"}, \"@s/n\": {\n\"version\": \"1.0.0-rc.1\"}}}",
            ),
            (
                1,
                "importers:\n  .:\npackages:\n  '@s/n@1.0.0-rc.1':\n    resolution: {tarball: x}\n  ms@2.1.1:\nsnapshots:\n  ms@2.1.1(a@1.0.0): {}\n",
            ),
            (1, "packages:\n  /@s/n/1.0.0-rc.1:\n  /ms@2.1.1:\n"),
            (
                2,
                "# yarn\n\"@s/n@^1.0.0-rc\":\n  version \"1.0.0-rc.1\"\n\nms@^2.0.0, ms@^2.1.0:\n  version \"2.1.1\"\n",
            ),
            (
                2,
                "\"@s/n@npm:^1\":\n  version: 1.0.0-rc.1\n\n\"ms@npm:2\":\n  version: 2.1.1\n",
            ),
            (
                3,
                r#"{"packages": {"@s/n": ["@s/n@1.0.0-rc.1", "", {}, "sha"], "x/ms": ["ms@2.1.1", "https://a.test/x", {}],}}"#,
            ),
        ];

        let expected = r#"{"lockfileVersion":3,"packages":{"node_modules/0/node_modules/@s/n":{"version":"1.0.0-rc.1"},"node_modules/1/node_modules/ms":{"version":"2.1.1"}}}"#;
        for (kind, lock) in samples {
            for lock in [
                lock.to_owned(),
                format!("\u{feff}{}", lock.replace('\n', "\r\n")),
            ] {
                assert_eq!(
                    preferences(LOCK_FILES[kind].1, lock.as_bytes()),
                    expected,
                    "{lock}"
                );
            }
        }
    }
}
