//! A broken browser or sandbox passes no app, and is not blamed on one.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;

use crate::support::*;

/// A stand-in for Chromium that opens tabs, agrees to everything, and dies when sent to a page.
const CRASHING_BROWSER: &str = r#"
const fs = require("fs")
const send = (message) => fs.writeSync(4, JSON.stringify(message) + "\0")
const announce = (method, type, sessionId, parent) => {
    const targetInfo = { targetId: type, type, url: "about:blank", attached: true }
    send({ method, sessionId: parent, params: { targetInfo, sessionId } })
}
const answer = ({ id, method, params, sessionId }) => {
    const result = { browserContextIds: [], targetId: "page", sessionId: `session ${id}` }
    result.frameTree = { frame: { id: "page", url: "about:blank" } }
    const attach = (type, session) => announce("Target.attachedToTarget", type, session, sessionId)

    if (method === "Page.navigate") process.kill(process.pid, "SIGKILL")
    if (method === "Target.setDiscoverTargets") announce("Target.targetCreated", "browser")
    if (method === "Target.createTarget") attach("tab", "tab")
    if (method === "Target.setAutoAttach" && sessionId === "tab") attach("page", "page")
    if (method === "Target.attachToTarget") attach(params.targetId, result.sessionId)
    send({ id, result, sessionId })
}
let unread = ""
fs.createReadStream("", { fd: 3 }).on("data", (bytes) => {
    const messages = (unread + bytes).split("\0")
    unread = messages.pop()
    for (const json of messages) answer(JSON.parse(json))
})
"#;

/// Starts a server whose Chromium is this shell script. The folder is its cache.
async fn with_browser(
    script: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Kiln, tempfile::TempDir) {
    let cache = tempfile::tempdir_in("/tmp").unwrap();
    let program = cache.path().join("toolchains/bin/chromium-headless-shell");
    std::fs::create_dir_all(program.parent().unwrap()).unwrap();
    std::fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();

    let kiln = Kiln::custom("", replies, |serve| {
        serve.env("APPKILN_CACHE_DIR", cache.path());
    });
    (kiln.await, cache)
}

#[tokio::test]
async fn a_browser_that_cannot_start_moves_no_preview_and_is_not_blamed_on_the_app() {
    let (kiln, _cache) = with_browser(
        "echo 'libnss3.so: cannot open' >&2; exit 127",
        [page("Sound")],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask(&project)
        .await
        .ended("failed", "browser_unavailable");
    assert_has(log.error(), "libnss3.so: cannot open");
    assert_eq!((log.codes(), kiln.model.calls()), (vec![], 1));

    let state = kiln.get(&format!("/projects/{project}")).await;
    assert_eq!(
        (&state["previewVersion"], &state["hasDraft"]),
        (&Value::Null, &json!(true))
    );

    let shown = kiln
        .finish(kiln.api(Method::POST, &format!("/projects/{project}/draft/show")))
        .await;
    assert_has(&kiln.visit(shown.preview()).await, "Sound");
    assert_eq!(shown.of("report")[0]["passed"], false);
}

#[tokio::test]
async fn a_browser_that_crashes_on_any_page_is_not_blamed_on_the_app() {
    let script = format!("exec node -e '{CRASHING_BROWSER}'");
    let (kiln, _cache) = with_browser(&script, [page("Sound")]).await;

    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "browser_unavailable");
    assert_has(log.error(), "on any page");
    assert_eq!((log.codes(), kiln.model.calls()), (vec![], 1));
}

#[tokio::test]
async fn a_sandbox_that_cannot_start_moves_no_preview() {
    // Node.js cannot start in so little.
    let kiln = Kiln::with("[sandbox]\nmemory_mb = 1", [page("Sound")]).await;

    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "sandbox_unavailable");
    assert_eq!((log.codes(), kiln.model.calls()), (vec![], 1));
}

#[tokio::test]
async fn a_build_that_fills_the_sandboxs_folders_does_not_fail_the_next() {
    let folders = "/tmp $HOME /dev/shm node_modules/.cache .next";
    let filling = format!(
        "mkdir -p {folders}; for at in {folders}; do \
         cat /dev/zero > $at/a; cat /dev/zero > $at/b; done; false"
    );
    let sound = format!(
        "set -e; mkdir -p {folders} dist; for at in {folders}; do echo a > $at/c; done; \
         echo '<h1>Sound</h1>' > dist/index.html"
    );
    let manifest = json!({"scripts": {"build": "sh build.sh"}}).to_string();
    let kiln = Kiln::with("[sandbox]\ndisk_mb = 32", []).await;

    let (project, log) = kiln
        .import(zipped([("package.json", manifest), ("build.sh", filling)]))
        .await;
    assert_has(
        log.ended("failed", "checks_failed").error(),
        "No space left",
    );

    let log = kiln.save(&project, "build.sh", &sound).await;
    assert_has(&kiln.visit(log.preview()).await, "Sound");
}
