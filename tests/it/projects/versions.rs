//! A project's history: looking back, restoring and forking.

use reqwest::Method;

use crate::support::*;

/// Returns one field of each item of a JSON array.
fn fields<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| &item[field])
        .collect()
}

/// Checks a history of three versions, on the database that `settings` name.
async fn each_version_keeps_its_message_changes_report_and_preview(settings: String) {
    let second = Reply::text(
        file("index.html", "<h1>Two</h1>") + &file("new.txt", "x") + "<delete path=\"style.css\"/>",
    );
    let kiln = Kiln::without_browser(&settings, [page("One"), second]).await;
    let project = kiln.project("vanilla").await;
    kiln.ask_with(&project, json!({"content": "First"})).await;
    kiln.ask_with(&project, json!({"content": "Second"})).await;
    kiln.save(&project, "index.html", "<script>(</script>")
        .await
        .ended("failed", "checks_failed");

    let path = format!("/projects/{project}/versions");
    let newest = kiln.get(&format!("{path}?limit=2")).await;
    let rest = kiln.get(&format!("{path}?cursor=2")).await;
    assert_eq!(each(&newest, "message"), ["Edited index.html", "Second"]);
    assert_eq!(newest["next"], "2");
    assert_eq!(each(&rest, "message"), ["First"]);

    let one = kiln.get(&format!("{path}/1")).await;
    let two = kiln.get(&format!("{path}/2")).await;
    let three = kiln.get(&format!("{path}/3")).await;
    assert_eq!(
        fields(&two["changes"], "path"),
        ["index.html", "new.txt", "style.css"]
    );
    assert!(fields(&one["problems"], "code").contains(&&json!("missing_title")));
    assert!(fields(&three["problems"], "code").contains(&&json!("syntax_error")));
    assert!(three["previewUrl"].is_null());

    for number in ["0", "4", "-9223372036854775808"] {
        assert_eq!(kiln.owner().get(&format!("{path}/{number}")).await.0, 404);
    }

    let [first, second] = [&one, &two].map(|version| text(&version["previewUrl"]));
    assert_has(&kiln.visit(first).await, "One");
    assert_has(&kiln.visit(second).await, "Two");

    let id = |version: &Value| text(&version["buildId"]).replace("bld_", "");
    assert_has(
        &kiln.visit(&second.replace(&id(&two), &id(&one))).await,
        "no app at this address",
    );

    kiln.cli(&format!("projects delete {project}")).await.ok();
    assert_has(&kiln.visit(first).await, "no app at this address");
}

#[tokio::test]
async fn a_history_on_sqlite() {
    each_version_keeps_its_message_changes_report_and_preview(String::new()).await;
}

#[tokio::test]
async fn a_history_on_postgres() {
    let postgres = Postgres::start();
    each_version_keeps_its_message_changes_report_and_preview(postgres.settings()).await;
}

#[tokio::test]
async fn the_diff_command_shows_a_versions_changes_and_report() {
    let first =
        Reply::text(file("index.html", "<h1>One</h1>\n") + &file("old notes/é.txt", "a\nb\n"));
    let second =
        Reply::text(file("index.html", "<h1>Two</h1>\n") + "<delete path=\"old notes/é.txt\"/>");
    let kiln = Kiln::without_browser("", [first, second]).await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.preview();
    kiln.ask(&project).await.preview();
    kiln.save(&project, "index.html", "<script>(</script>")
        .await
        .ended("failed", "checks_failed");
    let diff = async |arguments: &[&str]| {
        Home::finish(
            &mut kiln.client(&[&["projects", "diff", &project], arguments].concat()),
            "",
        )
        .await
    };

    assert_has(
        &diff(&["1"]).await.ok().stdout,
        "--- /dev/null\n+++ b/old notes/é.txt\n@@ -0,0 +1,2 @@\n+a\n+b\n",
    );
    assert_eq!(
        diff(&["2"]).await.ok().stdout,
        "--- a/index.html\n+++ b/index.html\n@@ -1 +1 @@\n-<h1>One</h1>\n+<h1>Two</h1>\n\
         --- a/old notes/é.txt\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n"
    );
    assert_has(&diff(&["3"]).await.ok().stderr, "✗ index.html");

    let printed: Value = serde_json::from_str(&diff(&["3", "--json"]).await.ok().stdout).unwrap();
    assert_eq!(
        printed,
        kiln.get(&format!("/projects/{project}/versions/3")).await
    );
    assert_has(&diff(&["4"]).await.stderr, "version");
}

#[tokio::test]
async fn restoring_makes_a_new_version_and_the_kept_draft_follows_it() {
    let unfinished = Reply::text(file("draft.txt", "kept") + &reading("index.html"));
    let kiln = Kiln::without_browser(
        "",
        [
            page("One"),
            unfinished,
            Reply::error(400, "No"),
            Reply::text(file("last.txt", "x")),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let preview = kiln.ask(&project).await.preview().to_owned();
    kiln.save(&project, "index.html", "<h1>Two</h1>")
        .await
        .preview();
    kiln.save(&project, "later.txt", "x").await.preview();
    kiln.ask(&project).await.ended("failed", "model_error");

    let printed = kiln
        .cli(&format!("projects restore {project} 1"))
        .await
        .ok()
        .stdout;
    assert_eq!(printed.trim(), preview);
    assert_has(&kiln.visit(&preview).await, "One");

    let files = async |number| {
        kiln.get(&format!("/projects/{project}/files?version={number}"))
            .await
    };
    assert_eq!(files(4).await, files(1).await);

    let listed = kiln.cli(&format!("projects versions {project}")).await.ok();
    assert_has(&listed.stdout, "Restored version 1");

    assert_has(&kiln.visit(kiln.ask(&project).await.preview()).await, "One");
    assert_eq!(
        each(&files(5).await, "path"),
        [
            "collections.js",
            "draft.txt",
            "index.html",
            "last.txt",
            "script.js",
            "style.css"
        ]
    );
}

#[tokio::test]
async fn a_fork_is_its_makers_own_and_outlives_the_original() {
    let kiln = Kiln::without_browser("", [page("One"), page("Two")]).await;
    let project = kiln.project("vanilla").await;
    let member = kiln.member("other@example.com").await;

    kiln.ask(&project).await;
    kiln.ask(&project).await;
    kiln.owner()
        .patch(
            &format!("/projects/{project}"),
            json!({"visibility": "view"}),
        )
        .await;

    let path = format!("/projects/{project}/versions/1/fork");
    let fork = || {
        send_json(
            member
                .api(Method::POST, &path)
                .header("idempotency-key", "1")
                .json(&json!({})),
        )
    };
    let (status, forked) = fork().await;
    let (_, again) = fork().await;
    assert_eq!(status, 202);
    assert_eq!(forked["project"]["name"], "Fork of App");
    assert_eq!(again["run"]["id"], forked["run"]["id"]);

    let own = kiln
        .cli(&format!("projects fork {project} --name Mine --json"))
        .await
        .json();

    kiln.owner().delete(&format!("/projects/{project}")).await;

    let run = text(&forked["run"]["id"]);
    let log = kiln
        .finish(member.api(Method::GET, &format!("/runs/{run}/events")))
        .await;
    let visitor = member.enter(log.preview()).await;
    let (_, body) = read(visitor.request(Method::GET, "/")).await;
    assert_has(&body, "One");
    assert_has(&kiln.visit(text(&own["previewUrl"])).await, "Two");
    assert_eq!(
        each(&member.get("/projects").await.1, "name"),
        ["Fork of App"]
    );
    assert_eq!(own["version"], 1);

    let members_fork = format!("/projects/{}", text(&forked["project"]["id"]));
    assert_eq!(kiln.owner().get(&members_fork).await.0, 404);
}

#[tokio::test]
async fn a_project_goes_on_from_its_version_when_its_sandbox_and_the_cache_are_gone() {
    let replies = [
        Reply::text(app("", "<h1>Before</h1>")),
        Reply::text(file("public/after.txt", "After")),
    ];
    let mut kiln = Kiln::without_browser("", replies).await;
    let project = kiln.public_project("vite-react").await;

    kiln.ask(&project).await.preview();

    let empty = tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap();
    kiln.replace(&[("APPKILN_CACHE_DIR", empty.path().to_str().unwrap())])
        .await;

    let preview = kiln.ask(&project).await.preview().to_owned();

    assert_has(&render(&preview).await, "Before");
    assert_eq!(
        read(kiln.app(Method::GET, &preview, "/after.txt")).await.1,
        "After"
    );
}
