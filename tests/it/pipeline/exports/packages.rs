//! An imported app's overrides, its lock files, and builds that write beside its packages.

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

    let mut files = vec![
        ("package.json", MANIFEST.to_owned()),
        ("bun.lockb", "\0binary".to_owned()),
    ];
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

    assert_eq!(log.problem("stale_lock_file")["path"], "bun.lockb");
    assert_eq!(exported["bun.lockb"], b"\0binary");
}
