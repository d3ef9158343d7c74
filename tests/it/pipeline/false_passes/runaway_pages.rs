//! Pages that use up the memory or the time of a check, or that never come to rest.

use super::{UNKNOWN_SCRIPT, error_codes, page_running};
use crate::support::*;

#[tokio::test]
async fn a_page_that_exhausts_the_browsers_memory_is_sent_for_repair() {
    let canvases = "for (let n = 0; n < 60; n++) {
        const canvas = document.createElement('canvas')
        canvas.width = canvas.height = 4000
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
            Reply::text(file("index.html", &page_running(script))),
            page(&format!("Fixed {number}")),
        ]);
        let log = kiln.ask(&project).await;

        assert_eq!(log.each("usage", "purpose"), ["work", "repair"], "{script}");
        assert!(
            matches!(error_codes(&log)[..], ["out_of_memory" | "page_crashes"]),
            "{:#?}",
            log.problems()
        );

        let repair_prompt = kiln.model.last_message(kiln.model.calls() - 1);
        assert_has(&repair_prompt, "on the page /");
        assert_has(&repair_prompt, "very many canvases");
        assert_has(&kiln.visit(log.preview()).await, &format!("Fixed {number}"));
    }
}

#[tokio::test]
async fn a_page_that_takes_much_memory_once_passes() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    let script = "window.kept = [new Uint8Array(200e6).fill(1), new Blob([new Uint8Array(20e6)])]
        if (kept[1].constructor !== Blob) throw Error('No Blob')
        if (!(new File([], 'a') instanceof Blob)) throw Error('No Blob')";
    let log = kiln
        .save(&project, "index.html", &page_running(script))
        .await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
}

#[tokio::test]
async fn an_app_that_outlasts_the_checks_time_fails() {
    let kiln = Kiln::with("[sandbox]\nbuild_seconds = 8", []).await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .save(&project, "index.html", &page_running("for (;;);"))
        .await
        .ended("failed", "checks_failed");
    assert_eq!(error_codes(&log), ["out_of_time"]);
    assert_has(log.error(), "after 8 seconds, at the page /");
}

#[tokio::test]
async fn a_page_that_reloads_or_redirects_for_ever_is_neither_previewed_nor_published() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    let good = kiln.save(&project, "index.html", "<h1>Good</h1>").await;

    for page in [
        page_running("location.reload()"),
        page_running("addEventListener('load', () => location.reload())"),
        page_running("setTimeout(() => location.reload(), 150)"),
        page_running("location.href = '/?r=' + Math.random()") + UNKNOWN_SCRIPT,
        "<meta http-equiv=refresh content=0><h1>Page</h1>".to_owned(),
    ] {
        let log = kiln
            .save(&project, "index.html", &page)
            .await
            .ended("failed", "checks_failed");
        assert_eq!(error_codes(&log), ["reload_loop"], "{page}");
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
        page_running("if (!sessionStorage.seen) { sessionStorage.seen = 1; location.reload() }"),
        page_running("if (!location.search) location.replace('/?lang=en')"),
        page_running("for (let n = 0; n < 20; n++) history.replaceState(null, '', `?step=${n}`)"),
        page_running("setTimeout(() => location.reload(), 60_000)"),
        page_running("if (top === self) document.write('<iframe src=/></iframe>'.repeat(10))"),
    ] {
        let log = kiln
            .save(&project, "index.html", &page)
            .await
            .ended("succeeded", "built");
        assert_eq!(log.codes(), [""; 0], "{page}");
    }

    let late = "setTimeout(() => {
        if (location.search) throw Error('There')
        location.search = 'a'
    }, 800)";
    assert_has(
        kiln.save(&project, "index.html", &page_running(late))
            .await
            .error(),
        "Error: There",
    );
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
    assert_eq!(error_codes(&log), ["check_failed"]);
}
