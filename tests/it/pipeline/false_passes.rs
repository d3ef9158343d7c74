//! Broken apps that must not get past the browser check, and sound ones of a like shape that must.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;

use crate::support::*;

const NO_REPAIRS: &str = "[checks]\nrepairs = 0";
/// Nothing is known of what this script defines.
const UNKNOWN_SCRIPT: &str = "<script src='https://cdn.example/lib.js'></script>";
const CHART_SCRIPT: &str = "<script src='https://cdn.jsdelivr.net/npm/chart.js'></script>";

/// Makes a page that shows a heading and runs `script`.
fn running(script: &str) -> String {
    format!("<!doctype html><h1>Page</h1>\n<script>\n{script}\n</script>\n")
}

/// Makes a page that loads `other_host`, and shows only what `script` adds.
fn empty_but_for(other_host: &str, script: &str) -> String {
    format!("<!doctype html><body>{other_host}\n<script>\n{script}\n</script>\n")
}

fn errors(log: &Log) -> Vec<&str> {
    let errors = log
        .problems()
        .into_iter()
        .filter(|problem| problem["severity"] == "error");
    errors.map(|problem| text(&problem["code"])).collect()
}

async fn rebuild(kiln: &Kiln, project: &str, anyway: bool) -> Log {
    kiln.finish(
        kiln.api(Method::POST, &format!("/projects/{project}/builds"))
            .json(&json!({"anyway": anyway})),
    )
    .await
}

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
async fn a_page_that_exhausts_the_browsers_memory_is_sent_for_repair() {
    let canvases = "for (let n = 0; n < 60; n++) {
        const canvas = Object.assign(document.createElement('canvas'), { width: 4000, height: 4000 })
        canvas.getContext('2d').fillRect(0, 0, 4000, 4000)
        document.body.append(canvas)
    }";

    let blobs =
        "const kept = []; setInterval(() => kept.push(new Blob([new Uint8Array(10e6)])), 50)";
    let arrays = "const kept = []; for (;;) kept.push(new Array(1e6).fill(1.5))";
    let kiln = Kiln::with("[sandbox]\nmemory_mb = 700", []).await;
    let project = kiln.project("vanilla").await;

    for (number, script) in [canvases, blobs, arrays].into_iter().enumerate() {
        kiln.model.add([
            Reply::text(file("index.html", &running(script))),
            page(&format!("Fixed {number}")),
        ]);
        let log = kiln.ask(&project).await;

        assert_eq!(log.each("usage", "purpose"), ["work", "repair"], "{script}");
        assert!(
            matches!(errors(&log)[..], ["out_of_memory" | "page_crashes"]),
            "{:#?}",
            log.problems()
        );

        let told = kiln.model.told(kiln.model.calls() - 1);
        assert_has(&told, "on the page /");
        assert_has(&told, "very many canvases");
        assert_has(&kiln.visit(log.preview()).await, &format!("Fixed {number}"));
    }
}

#[tokio::test]
async fn a_page_that_takes_much_memory_once_passes() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    let script = "window.kept = [new Uint8Array(200e6).fill(1), new Blob([new Uint8Array(20e6)])]
        if (kept[1].constructor !== Blob || !(new File([], 'a') instanceof Blob)) throw Error('No Blob')";
    let log = kiln.save(&project, "index.html", &running(script)).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
}

#[tokio::test]
async fn an_app_that_outlasts_the_checks_time_fails() {
    let kiln = Kiln::with("[sandbox]\nbuild_seconds = 8", []).await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .save(&project, "index.html", &running("for (;;);"))
        .await
        .ended("failed", "checks_failed");
    assert_eq!(errors(&log), ["out_of_time"]);
    assert_has(log.error(), "after 8 seconds, at the page /");
}

#[tokio::test]
async fn a_page_that_reloads_or_redirects_for_ever_is_neither_previewed_nor_published() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    let good = kiln.save(&project, "index.html", "<h1>Good</h1>").await;

    for page in [
        running("location.reload()"),
        running("addEventListener('load', () => location.reload())"),
        running("setTimeout(() => location.reload(), 150)"),
        running("location.href = '/?r=' + Math.random()") + UNKNOWN_SCRIPT,
        "<meta http-equiv=refresh content=0><h1>Page</h1>".to_owned(),
    ] {
        let log = kiln
            .save(&project, "index.html", &page)
            .await
            .ended("failed", "checks_failed");
        assert_eq!(errors(&log), ["reload_loop"], "{page}");
    }
    assert_has(&kiln.visit(good.preview()).await, "Good");

    let log = kiln
        .publish(&project, json!({"name": "loop"}))
        .await
        .ended("failed", "checks_failed");
    assert_has(log.error(), "reloads or redirects without end");
}

#[tokio::test]
async fn a_page_that_reloads_or_redirects_once_is_judged_where_it_comes_to_rest() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    for page in [
        running("if (!sessionStorage.seen) { sessionStorage.seen = 1; location.reload() }"),
        running("if (!location.search) location.replace('/?lang=en')"),
        running("for (let n = 0; n < 20; n++) history.replaceState(null, '', `?step=${n}`)"),
        running("setTimeout(() => location.reload(), 60_000)"),
        running("if (top === self) document.write('<iframe src=/></iframe>'.repeat(10))"),
    ] {
        let log = kiln
            .save(&project, "index.html", &page)
            .await
            .ended("succeeded", "built");
        assert_eq!(log.codes(), [""; 0], "{page}");
    }

    let late = "setTimeout(() => { if (location.search) throw Error('There'); location.search = 'a' }, 800)";
    assert_has(
        kiln.save(&project, "index.html", &running(late))
            .await
            .error(),
        "Error: There",
    );
}

#[tokio::test]
async fn a_script_from_another_host_does_not_excuse_the_apps_own_error() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    for (other_host, script, told) in [
        (
            UNKNOWN_SCRIPT,
            "const greeting = 'Hi'; document.body.append(greting)",
            "misspelling of `greeting`",
        ),
        (
            UNKNOWN_SCRIPT,
            "throw new Error('missing settings')",
            "Error: missing settings",
        ),
        (
            UNKNOWN_SCRIPT,
            "const state = {}; document.body.append(state.user.name)",
            "reading 'name'",
        ),
        (
            UNKNOWN_SCRIPT,
            "document.querySelector('#app').append('Hi')",
            "properties of null",
        ),
        (
            UNKNOWN_SCRIPT,
            "try { JSON.parse('{') } catch (error) { console.error(error) }",
            "The page / is blank",
        ),
        (
            CHART_SCRIPT,
            "const chartData = []; document.body.append(chartDta)",
            "misspelling of `chartData`",
        ),
        (CHART_SCRIPT, "renderAll()", "renderAll is not defined"),
    ] {
        let log = kiln
            .save(&project, "index.html", &empty_but_for(other_host, script))
            .await;
        assert_has(log.ended("failed", "checks_failed").error(), told);
    }
}

#[tokio::test]
async fn what_a_missing_script_explains_is_still_excused() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    let loader = "document.head.append(Object.assign(document.createElement('script'), { src: 'https://cdn.example/a.js', onerror: () => Promise.reject(Error('No')) }))";

    for (other_host, script) in [
        (UNKNOWN_SCRIPT, "const widget = new Widget()"),
        (UNKNOWN_SCRIPT, "startWidget()"),
        (UNKNOWN_SCRIPT, "const { create } = window.widgets"),
        (
            UNKNOWN_SCRIPT,
            "document.body.appendChild(document.createElement('video-player')).play()",
        ),
        (CHART_SCRIPT, "const Charts = [new Chart()]"),
        (
            CHART_SCRIPT,
            "if (typeof Chart === 'undefined') throw new Error('No graphs today')",
        ),
        (CHART_SCRIPT, "throw new Error('Failed to load Chart.js')"),
        (
            CHART_SCRIPT,
            "setTimeout(() => drawnSales.update()); const drawnSales = new Chart()",
        ),
        (
            "<script src='https://unpkg.com/file-saver'></script>",
            "saveAs(new Blob())",
        ),
        ("", loader),
        ("", "import('https://cdn.example/module.js')"),
    ] {
        let page = empty_but_for(&format!("<h1>Page</h1>{other_host}"), script);
        let log = kiln
            .save(&project, "index.html", &page)
            .await
            .ended("succeeded", "built");
        assert!(
            log.codes().iter().all(|code| *code == "could_not_check"),
            "{script}: {:#?}",
            log.problems()
        );
        assert_has(
            &log.each("problem", "message").concat(),
            "may only come from the check's lack of a network",
        );
    }
}

/// The shape of an export from Lovable: its editor's script, and a client that needs the settings of a back end.
#[tokio::test]
async fn a_bundled_app_that_is_blank_for_want_of_its_settings_fails_whatever_else_it_loads() {
    let index = "<!doctype html><div id=\"root\"></div>
        <script src=\"https://cdn.gpteng.co/gptengineer.js\" type=\"module\"></script>
        <script src=\"https://cdn.example/supabase-widget.js\"></script>
        <script type=\"module\" src=\"/src/main.tsx\"></script>\n";
    let client = "if (!import.meta.env.VITE_SUPABASE_URL) throw new Error('Missing Supabase environment variables')\n";
    let reply = Reply::text(file("index.html", index) + &app(client, "<h1>Shop</h1>"));
    let kiln = Kiln::with(NO_REPAIRS, [reply]).await;
    let project = kiln.project("vite-react").await;
    let set_variables = async |variables: Value| {
        kiln.owner()
            .patch(
                &format!("/projects/{project}"),
                json!({"variables": variables}),
            )
            .await
    };

    let log = kiln.ask(&project).await.ended("failed", "checks_failed");
    assert_eq!(errors(&log), ["runtime_error", "blank_page"]);
    assert_has(
        log.error(),
        "src/App.tsx:1: Error: Missing Supabase environment variables",
    );

    set_variables(json!({"VITE_SUPABASE_URL": "https://db.example"})).await;
    kiln.model.add([Reply::text(app(client, "<h1>Store</h1>"))]);
    kiln.ask(&project).await.ended("succeeded", "built");

    // The previewed version fails too when it is built without the variable, but visitors do not have that fault.
    set_variables(json!({})).await;
    let log = rebuild(&kiln, &project, false)
        .await
        .ended("failed", "checks_failed");
    assert_eq!(errors(&log), ["runtime_error", "blank_page"]);
}

#[tokio::test]
async fn a_misspelt_name_is_found_though_the_build_has_dropped_the_right_one() {
    let index = format!(
        "<div id=\"root\"></div>{UNKNOWN_SCRIPT}<script type=\"module\" src=\"/src/main.tsx\"></script>\n"
    );
    let reply = Reply::text(
        file("index.html", &index) + &app("const greeting = 'Hi'\n", "<h1>{greting}</h1>"),
    );
    let kiln = Kiln::with(NO_REPAIRS, [reply]).await;

    let log = kiln
        .ask(&kiln.project("vite-react").await)
        .await
        .ended("failed", "checks_failed");
    assert_has(
        log.error(),
        "src/App.tsx:3: ReferenceError: greting is not defined",
    );
    assert_has(log.error(), "misspelling of `greeting`");
}

#[tokio::test]
async fn an_endless_loop_is_not_put_down_to_the_network() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    let page = running("fetch('https://api.example/'); setTimeout(() => { for (;;); }, 30)")
        + UNKNOWN_SCRIPT;
    let log = kiln
        .save(&project, "index.html", &page)
        .await
        .ended("failed", "checks_failed");
    assert_eq!(errors(&log), ["page_hangs"]);
}

#[tokio::test]
async fn a_page_that_waits_in_a_synchronous_request_to_another_host_does_not_hang() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    let request =
        "const request = new XMLHttpRequest(); request.open('GET', 'https://api.example/', false)
        setTimeout(() => request.send(), 30)";
    kiln.save(&project, "index.html", &running(request))
        .await
        .ended("succeeded", "built");
}

#[tokio::test]
async fn an_old_fault_that_stops_the_check_hides_no_new_one_behind_it() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    kiln.save(&project, "index.html", "<h1>Front</h1>").await;
    kiln.save(&project, "a.html", &running("location.reload()"))
        .await
        .ended("failed", "checks_failed");
    rebuild(&kiln, &project, true)
        .await
        .ended("succeeded", "built");

    let log = kiln
        .save(&project, "index.html", "<h1>New front</h1>")
        .await
        .ended("succeeded", "built");
    assert_eq!(log.problem("reload_loop")["existing"], true);

    let log = kiln
        .save(&project, "b.html", &running("throw Error('New')"))
        .await
        .ended("failed", "checks_failed");
    assert_has(text(&log.problem("check_incomplete")["message"]), "/b.html");
}

#[tokio::test]
async fn a_late_page_is_checked_however_long_the_others_took() {
    // Each of these is blank until its data comes, so the check waits as long as it ever does.
    let waiting = empty_but_for("", "fetch('https://api.example/')");
    let mut files: String = (1..=6)
        .map(|number| file(&format!("{number}.html"), &waiting))
        .collect();
    files += &file("index.html", "<h1>Front</h1>");
    files += &file("last.html", &running("throw Error('Last')"));
    let kiln = Kiln::with(NO_REPAIRS, [Reply::text(files)]).await;

    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "checks_failed");
    assert_eq!(log.problem("runtime_error")["route"], "/last.html");
}

#[tokio::test]
async fn a_damaged_source_map_neither_skips_nor_fails_the_check() {
    let files = file(
        "index.html",
        "<h1>Page</h1><script src='script.js'></script>",
    ) + &file("script.js", "throw Error('Broken')\n")
        + &file("script.js.map", "{");
    let kiln = Kiln::with(NO_REPAIRS, [Reply::text(files)]).await;

    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "checks_failed");
    assert_has(log.error(), "script.js:1: Error: Broken");
}

#[tokio::test]
async fn an_app_that_exhausts_the_static_checks_fails_them() {
    let files = (0..8).map(|number| (format!("data{number}.js"), "a;".repeat(500_000)));
    let archive = zipped(files.chain([("index.html".to_owned(), "<h1>Page</h1>".to_owned())]));
    let kiln = Kiln::with("[sandbox]\nmemory_mb = 300", []).await;

    let log = kiln
        .import(archive)
        .await
        .1
        .ended("failed", "checks_failed");
    assert_eq!(errors(&log), ["check_failed"]);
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
    // It agrees to everything, and exits when it is sent to a page.
    let script = r#"exec node -e '
        const fs = require("fs"), result = { sessionId: "s", targetId: "t" }
        fs.createReadStream("", { fd: 3 }).on("data", (bytes) => {
            for (const { id, method } of String(bytes).split("\0").filter(Boolean).map((json) => JSON.parse(json))) {
                if (method === "Page.navigate") process.kill(process.pid, "SIGKILL")
                fs.writeSync(4, JSON.stringify({ id, result }) + "\0")
            }
        })'"#;
    let (kiln, _cache) = with_browser(script, [page("Sound")]).await;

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
        "mkdir .next; for at in {folders}; do cat /dev/zero > $at/a; cat /dev/zero > $at/b; done; false"
    );
    let sound = format!(
        "set -e; mkdir -p .next dist; for at in {folders}; do echo a > $at/c; done; echo '<h1>Sound</h1>' > dist/index.html"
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
