//! The browser check uses the real data routes, on a throwaway data set.

use std::path::{Path, PathBuf};

use reqwest::Method;
use walkdir::WalkDir;

use crate::support::*;

/// Writes a document, and then shows it from a live list.
const SEEDING_SCRIPT: &str = "import { collection, getVisitor } from '/collections.js'
const tasks = collection('tasks')
if ((await tasks.list()).length > 0) throw new Error('the store is not empty')
const made = await tasks.create({ by: (await getVisitor()).email, done: false })
await tasks.update(made.id, { done: true }, made._version)
tasks.watch({ where: { done: true } }, ([task]) => {
  document.querySelector('main').textContent = task.by.toUpperCase()
})
";

/// Returns a page that stays blank, and so fails the check, unless `script` runs to its end.
fn page_after(script: &str) -> String {
    format!(
        "<!doctype html><body><script type=module>
        import {{ collection }} from '/collections.js'
        {script}
        document.body.append('Done')
        </script>"
    )
}

/// Creates a `vanilla` project whose data.json names the collection `tasks`.
async fn project_with_tasks(kiln: &Kiln) -> String {
    let project = kiln.project("vanilla").await;
    kiln.save(&project, "data.json", r#"{"tasks": "members"}"#)
        .await
        .ended("succeeded", "built");
    project
}

/// Returns the files of throwaway data sets in a server's cache.
fn throwaway_files(cache: &Path) -> Vec<PathBuf> {
    WalkDir::new(cache.join("checks"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

/// Waits until a check has stored a document with `marker` in it.
async fn wait_for_write(cache: &Path, marker: &str) {
    let has_marker = |file: &PathBuf| {
        std::fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(marker))
    };
    until("the check has written", || {
        throwaway_files(cache).iter().any(has_marker)
    })
    .await;
}

#[tokio::test]
async fn the_browser_check_has_an_empty_store_of_its_own() {
    let kiln = Kiln::start([Reply::text(file("script.js", SEEDING_SCRIPT))]).await;
    let (project, app) = kiln.project_with_rules(json!({"tasks": "members"})).await;
    let visitor = kiln.owner().enter(&app).await;
    visitor.create("tasks", json!({"by": "a person"})).await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.codes(), [""; 0]);
    assert_eq!(visitor.list("tasks", &[], "by").await, json!(["a person"]));

    let broken_script = SEEDING_SCRIPT.replace("task.by.", "task.missing.");
    let log = kiln.save(&project, "script.js", &broken_script).await;
    assert_has(&log.each("problem", "message").concat(), "toUpperCase");
}

#[tokio::test]
async fn a_query_that_the_real_routes_refuse_fails_the_check() {
    let kiln = Kiln::start([]).await;
    let project = project_with_tasks(&kiln).await;

    for (query, reason) in [
        ("{ where: { title: { like: 'a' } } }", "like"),
        ("{ order: '_creatorEmail' }", "_creatorEmail"),
    ] {
        let page = page_after(&format!("await collection('tasks').list({query})"));
        let log = kiln.save(&project, "index.html", &page).await;
        let log = log.ended("failed", "checks_failed");
        assert_has(text(&log.problem("runtime_error")["message"]), reason);
    }
}

#[tokio::test]
async fn the_check_obeys_the_drafts_rules_and_not_the_previews() {
    let kiln = Kiln::start([]).await;
    let (project, _) = kiln.project_with_rules(json!({"posts": "members"})).await;
    let reads_as_stranger = page_after(
        "const response = await fetch('/_data/posts', { credentials: 'omit' })
        if (!response.ok) throw Error(`Refused with ${response.status}`)",
    );

    let log = kiln.save(&project, "index.html", &reads_as_stranger).await;
    assert_has(log.error(), "Refused with 401");

    let opened = r#"{"posts": "anyone"}"#;
    let log = kiln.save(&project, "data.json", opened).await;
    log.ended("succeeded", "built");

    let closed = r#"{"posts": "creator"}"#;
    let log = kiln.save(&project, "data.json", closed).await;
    assert_has(log.error(), "Refused with 401");
}

#[tokio::test]
async fn live_changes_reach_a_page_in_a_publications_check_over_https() {
    let settings = "public_url = 'https://build.example.com'
        [preview]
        domain = 'apps.example.com'";
    let kiln = Kiln::with(settings, []).await;
    let project = project_with_tasks(&kiln).await;
    let page = page_after(
        "const stream = new EventSource('/_data/tasks')
        stream.onerror = () => { throw Error('The stream broke') }
        await new Promise((resolve) => (stream.onopen = resolve))
        const change = new Promise((resolve) => (stream.onmessage = resolve))
        await collection('tasks').create({ title: 'Live' })
        if (JSON.parse((await change).data).document.title !== 'Live') throw Error('Wrong change')",
    );

    let log = kiln.save(&project, "index.html", &page).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);

    let log = kiln.publish(&project, json!({})).await;
    assert_eq!(log.ended("succeeded", "published").codes(), [""; 0]);
}

#[tokio::test]
async fn a_check_uses_up_neither_visitors_rate_limits_nor_the_apps_room() {
    let settings = "[preview]
        requests_per_minute = 2
        visitor_requests_per_minute = 2
        [data]
        writes_per_minute = 2
        visitor_writes_per_minute = 2
        documents = 4";
    let kiln = Kiln::with(settings, []).await;
    let (project, app) = kiln.project_with_rules(json!({"tasks": "anyone"})).await;
    let stranger = kiln.stranger(&app);
    assert_eq!(stranger.status("POST tasks").await, 201);

    let page = page_after("for (let n = 0; n < 4; n++) await collection('tasks').create({ n })");
    let log = kiln.save(&project, "index.html", &page).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);

    assert_eq!(stranger.status("POST tasks").await, 201);
}

#[tokio::test]
async fn a_check_that_is_cancelled_or_killed_leaves_no_data_behind() {
    let writes_and_hangs = |marker: &str| {
        // The marker is joined in the page, so that only a stored document has it whole.
        let script =
            format!("await collection('tasks').create({{ by: '{marker}' + '!' }}); for (;;);");
        Reply::text(file("index.html", &page_after(&script)))
    };
    let cache = tempfile::tempdir_in("/tmp").unwrap();
    let cache = cache.path();
    let replies = ["cancelled", "killed"].map(writes_and_hangs);
    let mut kiln = Kiln::custom("", replies, |serve| {
        serve.env("APPKILN_CACHE_DIR", cache);
    })
    .await;
    let project = project_with_tasks(&kiln).await;

    let run = kiln.send(&project).await;
    wait_for_write(cache, "cancelled!").await;
    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    until("the data set is gone", || throwaway_files(cache).is_empty()).await;

    let run = kiln.send(&project).await;
    wait_for_write(cache, "killed!").await;
    kiln.replace(&[("APPKILN_CACHE_DIR", cache.to_str().unwrap())])
        .await;
    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;

    // The next check clears away what the killed server left.
    let other_project = kiln.project("vanilla").await;
    let log = kiln.save(&other_project, "index.html", "<h1>Hi</h1>").await;
    log.ended("succeeded", "built");
    until("the data set is gone", || throwaway_files(cache).is_empty()).await;

    for app in ["preview", "site"] {
        let overview = kiln.get(&format!("/projects/{project}/data/{app}")).await;
        let collections = overview["collections"].as_array().unwrap();
        assert!(collections.iter().all(|one| one["documents"] == 0), "{app}");
    }
}

/// In path mode all apps have one origin, so only the server can keep a check from the others.
#[tokio::test]
async fn a_check_reaches_no_other_app_and_none_of_the_products_routes() {
    let settings = format!("[preview]\norigin = 'http://{}'", free_address());
    let kiln = Kiln::with(&settings, []).await;
    let other_project = kiln.public_project("vanilla").await;
    let other_log = kiln.save(&other_project, "note.txt", "Theirs").await;
    let note = format!("{}/note.txt", other_log.preview().trim_end_matches('/'));
    assert_eq!(read(http().request(Method::GET, &note)).await.1, "Theirs");

    let page = format!(
        "<!doctype html><body><script type=module>
        if ((await fetch('{note}')).status !== 404) throw Error('Reached another app')
        for (const path of ['/healthz', '/api/v1/projects']) {{
          const text = await (await fetch(path)).text()
          if (!text.includes('Own page')) throw Error(`Reached ${{path}}`)
        }}
        if ((await fetch('/_data/tasks')).status !== 403) throw Error('Reached data')
        document.body.append('Own page')
        </script>"
    );
    let project = project_with_tasks(&kiln).await;
    let log = kiln.save(&project, "index.html", &page).await;
    assert_eq!(
        log.ended("succeeded", "built").codes(),
        ["missing_file", "server_call"]
    );
}
