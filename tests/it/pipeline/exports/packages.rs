//! An imported app's overrides, its lock files, and builds that write beside its packages.

use std::collections::BTreeMap;

use super::{export, messages};
use crate::support::*;

const MANIFEST: &str = "{\r\n\t\"name\": \"shop\",\r\n\t\"scripts\": {\r\n\t\t\
    \"build\": \"mkdir dist && echo Shop > dist/index.html\"\r\n\t},\r\n\t\
    \"dependencies\": {\r\n\t\t\"ms\": \"^2.1.1\"\r\n\t}\r\n}";
/// The checksum of ms 2.1.1, which is not the newest that the range allows.
const INTEGRITY: &str = "sha512-tgp+dl5cGk28utYktBsrFqA7HKgrhgPsg6Z/EfhWI4gl1Hwq8B/GmY/0oXZ6nF8hDVes\
                         S/FpnYaD/kOWhYQvyg==";

#[tokio::test]
async fn a_build_gets_overridden_versions_and_may_write_beside_its_packages_but_not_in_them() {
    let kiln = Kiln::without_browser("", []).await;
    let script = "const fs = require('fs')
        fs.mkdirSync('node_modules/.tool')
        fs.writeFileSync('node_modules/.tool/cache', Buffer.alloc(32 << 20))
        let write = 'allowed'
        try { fs.writeFileSync('node_modules/ms/index.js', '') } catch (error) { write = error.code }
        const version = (name) => require(name + '/package.json').version
        fs.mkdirSync('dist')
        fs.writeFileSync('dist/index.html', `${version('ms')} ${version('is-number')} ${write}`)";
    let manifest = json!({
        "scripts": {"build": "node make.js"},
        "dependencies": {"debug": "4.3.4", "is-odd": "3.0.1"},
        "devDependencies": {"puppeteer": "24.0.0"},
        "overrides": {"debug": {"ms": "2.0.0"}, "other": "github:a/b"},
        "resolutions": {"**/is-number": "7.0.0"},
    });

    let (project, log) = kiln.import(export(manifest, &[("make.js", script)])).await;
    assert_has(&kiln.visit(log.preview()).await, "2.0.0 7.0.0 EROFS");
    assert_has(
        &messages(&log, "left_out"),
        "here: the package puppeteer, other in overrides.",
    );

    // Its `mkdirSync` would throw if the last build's folder were still there.
    let again = kiln.save(&project, "notes.txt", "again").await;
    assert_has(&kiln.visit(again.preview()).await, "EROFS");
}

/// Returns a lock file of each package manager for [`MANIFEST`].
fn lock_files() -> [(&'static str, String); 4] {
    let npm = json!({"name": "shop", "lockfileVersion": 3, "requires": true, "packages": {
        "": {"name": "shop", "dependencies": {"ms": "^2.1.1"}},
        "node_modules/ms": {"version": "2.1.1", "integrity": INTEGRITY},
    }});
    let pnpm = format!(
        "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      ms:\n        \
         specifier: ^2.1.1\n        version: 2.1.1\npackages:\n  ms@2.1.1:\n    \
         resolution: {{integrity: {INTEGRITY}}}\nsnapshots:\n  ms@2.1.1: {{}}\n"
    );
    let yarn = "# yarn lockfile v1\n\nms@^2.1.1:\n  version \"2.1.1\"\n  \
                resolved \"https://packages.example/ms/-/ms-2.1.1.tgz\"\n";
    let bun = json!({
        "lockfileVersion": 1,
        "workspaces": {"": {"name": "shop", "dependencies": {"ms": "^2.1.1"}}},
        "packages": {"ms": ["ms@2.1.1", "", {}, INTEGRITY]},
    });

    [
        (
            "package-lock.json",
            format!("{npm:#}\n").replace("  ", "\t"),
        ),
        ("pnpm-lock.yaml", pnpm),
        ("yarn.lock", yarn.to_owned()),
        ("bun.lock", format!("{bun:#}\n")),
    ]
}

#[tokio::test]
async fn adding_a_package_updates_each_lock_file_and_keeps_indentation_and_line_ends() {
    let replies = [Reply::text("<install>is-odd@3.0.1</install>")];
    let kiln = Kiln::without_browser("", replies).await;

    let mut files = vec![("package.json", MANIFEST.to_owned())];
    files.extend(lock_files().map(|(name, text)| (name, text.replace('\n', "\r\n"))));
    let (project, _) = kiln.import(zipped(files)).await;

    let log = kiln.ask(&project).await;
    let exported = unzipped(&kiln.export(&project, "").await);
    let text_of = |name: &str| String::from_utf8(exported[name].clone()).unwrap();

    let expected = MANIFEST.replace("\"ms\"", "\"is-odd\": \"3.0.1\",\r\n\t\t\"ms\"");
    assert_eq!(text_of("package.json"), expected);
    assert_has(
        &text_of("package-lock.json"),
        "\r\n\t\t\"node_modules/is-odd\"",
    );

    for (name, _) in lock_files() {
        let lock = text_of(name);
        let stale = messages(&log, "stale_lock_file");
        // is-number is what is-odd depends on.
        assert!(lock.contains("is-number"), "{name}: {lock}\n{stale}");
        assert!(!lock.contains("2.1.3"), "{name} lost its version: {lock}");
        assert!(!lock.contains("127.0.0.1"), "{name}: {lock}");
        assert!(!lock.replace("\r\n", "").contains('\n'), "{name}: {lock:?}");
    }

    assert_has(&text_of("yarn.lock"), "https://packages.example/is-odd/-/");
    serde_json::from_str::<Value>(&text_of("package-lock.json")).unwrap();
}

/// Imports [`MANIFEST`] with `files`, and adds is-odd. Returns the log and the files afterwards.
async fn add_package(kiln: &Kiln, files: &[(&str, &[u8])]) -> (Log, BTreeMap<String, Vec<u8>>) {
    let manifest = [("package.json", MANIFEST.as_bytes())];
    let (project, _) = kiln.import(zipped([&manifest, files].concat())).await;

    kiln.model
        .add([Reply::text("<install>is-odd@3.0.1</install>")]);
    let log = kiln.ask(&project).await;
    (log, unzipped(&kiln.export(&project, "").await))
}

#[tokio::test]
async fn older_and_newer_lock_files_keep_their_formats() {
    let kiln = Kiln::without_browser("", []).await;
    let pnpm_7 = format!(
        "lockfileVersion: 5.4\nspecifiers:\n  ms: ^2.1.1\ndependencies:\n  ms: 2.1.1\n\
         packages:\n  /ms/2.1.1:\n    resolution: {{integrity: {INTEGRITY}}}\n"
    );
    let pnpm_8 = format!(
        "lockfileVersion: '6.0'\ndependencies:\n  ms:\n    specifier: ^2.1.1\n    \
         version: 2.1.1\npackages:\n  /ms@2.1.1:\n    resolution: {{integrity: {INTEGRITY}}}\n"
    );
    let yarn = |format: u8| {
        format!(
            "__metadata:\n  version: {format}\n\n\"ms@npm:^2.1.1\":\n  version: 2.1.1\n  \
             resolution: \"ms@npm:2.1.1\"\n  languageName: node\n  linkType: hard\n"
        )
    };

    for (name, before, format) in [
        ("pnpm-lock.yaml", pnpm_7, "lockfileVersion: 5.4\n"),
        ("pnpm-lock.yaml", pnpm_8, "lockfileVersion: '6.0'\n"),
        ("yarn.lock", yarn(4), "  version: 4\n"),
        ("yarn.lock", yarn(6), "  version: 6\n"),
        ("yarn.lock", yarn(8), "  version: 8\n"),
    ] {
        let (log, files) = add_package(&kiln, &[(name, before.as_bytes())]).await;
        assert_eq!(messages(&log, "stale_lock_file"), "");

        let lock = String::from_utf8_lossy(&files[name]);
        assert_has(&lock, format);
        assert_has(&lock, "is-number");
        assert!(!lock.contains("2.1.3"), "it lost its version: {lock}");
        assert!(!lock.contains("127.0.0.1"), "{lock}");
    }
}

#[tokio::test]
async fn buns_binary_lock_file_is_updated_and_one_of_an_unknown_format_gets_a_warning() {
    let kiln = Kiln::without_browser("", []).await;
    // Bun 1.3 wrote it for ms 2.1.1.
    let binary = include_bytes!("shop.lockb");
    let unknown = b"lockfileVersion: '99.0'\n";

    let before = [("bun.lockb", &binary[..]), ("pnpm-lock.yaml", unknown)];
    let (log, files) = add_package(&kiln, &before).await;

    let lock = String::from_utf8_lossy(&files["bun.lockb"]);
    assert!(lock.starts_with("#!/usr/bin/env bun\nbun-lockfile-format-v0\n"));
    for archive in ["ms/-/ms-2.1.1.tgz", "is-odd/-/is-odd-3.0.1.tgz"] {
        assert_has(&lock, &format!("https://packages.example/x/{archive}"));
    }
    assert!(!lock.contains("127.0.0.1"));

    assert_eq!(log.problem("stale_lock_file")["path"], "pnpm-lock.yaml");
    assert_eq!(files["pnpm-lock.yaml"], unknown);
}

#[tokio::test]
async fn a_package_that_a_workspaces_member_gains_is_locked_and_its_manifest_keeps_its_layout() {
    let proposed = r#"{"name": "time", "dependencies": {"is-odd": "3.0.1"}}"#;
    let replies = [Reply::text(file("lib/time/package.json", proposed))];
    let kiln = Kiln::without_browser("", replies).await;

    let [_, (name, lock), ..] = lock_files();
    let files = [
        ("package.json", MANIFEST),
        ("pnpm-workspace.yaml", "packages:\n  - lib/*\n"),
        ("lib/time/package.json", "{\r\n\t\"name\": \"time\"\r\n}"),
        (
            ".npmrc",
            "auto-install-peers = false\r\nregistry=http://127.0.0.1:1/\r\n",
        ),
        (name, &lock),
    ];
    let (project, _) = kiln.import(zipped(files)).await;
    kiln.ask(&project).await;

    let exported = unzipped(&kiln.export(&project, "").await);
    let lock = String::from_utf8_lossy(&exported[name]);
    assert_has(&lock, "autoInstallPeers: false");
    assert_has(&lock, "  lib/time:\n    dependencies:\n      is-odd:\n");
    assert_eq!(
        String::from_utf8_lossy(&exported["lib/time/package.json"]),
        "{\r\n\t\"name\": \"time\",\r\n\t\"dependencies\": {\r\n\t\t\"is-odd\": \"3.0.1\"\r\n\t}\r\n}"
    );
}
