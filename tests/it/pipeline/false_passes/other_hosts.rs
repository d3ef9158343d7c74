//! What a script or a request to another host excuses, and what it does not.

use super::{NO_REPAIRS, UNKNOWN_SCRIPT, empty_page, error_codes, page_running, rebuild};
use crate::support::*;

const CHART_SCRIPT: &str = "<script src='https://cdn.jsdelivr.net/npm/chart.js'></script>";

#[tokio::test]
async fn a_script_from_another_host_does_not_excuse_the_apps_own_error() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    for (other_host, script, expected) in [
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
            .save(&project, "index.html", &empty_page(other_host, script))
            .await;
        assert_has(log.ended("failed", "checks_failed").error(), expected);
    }
}

#[tokio::test]
async fn what_a_missing_script_explains_is_still_excused() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    let loader = "document.head.append(Object.assign(document.createElement('script'), {
        src: 'https://cdn.example/a.js',
        onerror: () => Promise.reject(Error('No')),
    }))";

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
        let page = empty_page(&format!("<h1>Page</h1>{other_host}"), script);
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

/// The app has the shape of an export from Lovable: its editor's script, and a client that needs
/// the settings of a back end.
#[tokio::test]
async fn a_bundled_app_that_is_blank_for_want_of_its_settings_fails_whatever_else_it_loads() {
    let index = "<!doctype html><div id=\"root\"></div>
        <script src=\"https://cdn.gpteng.co/gptengineer.js\" type=\"module\"></script>
        <script src=\"https://cdn.example/supabase-widget.js\"></script>
        <script type=\"module\" src=\"/src/main.tsx\"></script>\n";
    let client = "if (!import.meta.env.VITE_SUPABASE_URL) \
        throw new Error('Missing Supabase environment variables')\n";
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
    assert_eq!(error_codes(&log), ["runtime_error", "blank_page"]);
    assert_has(
        log.error(),
        "src/App.tsx:1: Error: Missing Supabase environment variables",
    );

    set_variables(json!({"VITE_SUPABASE_URL": "https://db.example"})).await;
    kiln.model.add([Reply::text(app(client, "<h1>Store</h1>"))]);
    kiln.ask(&project).await.ended("succeeded", "built");

    // The previewed version fails too when it is built without the variable, but visitors do not
    // have that fault.
    set_variables(json!({})).await;
    let log = rebuild(&kiln, &project, false)
        .await
        .ended("failed", "checks_failed");
    assert_eq!(error_codes(&log), ["runtime_error", "blank_page"]);
}

#[tokio::test]
async fn a_misspelt_name_is_found_though_the_build_has_dropped_the_right_one() {
    let index = format!(
        "<div id=\"root\"></div>{UNKNOWN_SCRIPT}\
         <script type=\"module\" src=\"/src/main.tsx\"></script>\n"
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

    let page = page_running("fetch('https://api.example/'); setTimeout(() => { for (;;); }, 30)")
        + UNKNOWN_SCRIPT;
    let log = kiln
        .save(&project, "index.html", &page)
        .await
        .ended("failed", "checks_failed");
    assert_eq!(error_codes(&log), ["page_hangs"]);
}

#[tokio::test]
async fn a_page_that_waits_in_a_synchronous_request_to_another_host_does_not_hang() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    let request =
        "const request = new XMLHttpRequest(); request.open('GET', 'https://api.example/', false)
        setTimeout(() => request.send(), 30)";
    kiln.save(&project, "index.html", &page_running(request))
        .await
        .ended("succeeded", "built");
}
