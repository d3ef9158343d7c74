//! What the owner can do with a failed draft, and with files that the agent must leave alone.

use reqwest::Method;

use crate::support::*;

/// Returns a page with this heading, whose script throws when it loads.
fn throwing_page(heading: &str) -> String {
    format!("<h1>{heading}</h1>\n<script>throw new Error('broken')</script>")
}

#[tokio::test]
async fn a_failed_draft_can_be_dropped_or_shown_and_its_fault_then_blocks_no_later_run() {
    let broken = |heading: &str| Reply::text(file("index.html", &throwing_page(heading)));
    let worse = Reply::text(file(
        "index.html",
        &(throwing_page("Worse") + "\n<script>other()</script>"),
    ));
    let kiln = Kiln::with(
        "[checks]\nrepairs = 0",
        [
            page("Good"),
            broken("Dropped"),
            broken("Shown"),
            broken("Later"),
            worse,
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let good = kiln.ask(&project).await;
    let command = async |name: &str| kiln.cli(&format!("projects {name} {project}")).await.ok();

    let has_draft = async || kiln.get(&format!("/projects/{project}")).await["hasDraft"] == true;
    kiln.ask(&project).await.ended("failed", "checks_failed");
    assert!(has_draft().await);

    command("drop-draft").await;
    assert!(!has_draft().await);

    kiln.ask(&project).await.ended("failed", "checks_failed");
    assert!(!kiln.model.last_message(2).contains("<h1>Dropped"));
    assert_has(&kiln.visit(good.preview()).await, "Good");
    assert_eq!(command("show-draft").await.stdout.trim(), good.preview());
    assert!(kiln.visit(good.preview()).await.contains("Shown"));
    assert!(!has_draft().await);

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.problem("runtime_error")["existing"], true);

    let log = kiln.ask(&project).await.ended("failed", "checks_failed");
    assert_has(log.error(), "other is not defined");
    assert!(!log.error().contains("Error: broken"), "{}", log.error());
}

#[tokio::test]
async fn a_broken_save_reaches_visitors_only_when_the_owner_says_so() {
    let kiln = Kiln::with(
        "[checks]\nrepairs = 0",
        [page("Good"), Reply::text(file("a.txt", "a"))],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let good = kiln.ask(&project).await;
    kiln.save(&project, "index.html", &throwing_page("Mine"))
        .await
        .ended("failed", "checks_failed");
    kiln.ask(&project).await.ended("failed", "checks_failed");
    let rebuild = |anyway: bool| {
        kiln.finish(
            kiln.api(Method::POST, &format!("/projects/{project}/builds"))
                .json(&json!({"anyway": anyway})),
        )
    };
    rebuild(false).await.ended("failed", "checks_failed");
    assert_has(&kiln.visit(good.preview()).await, "Good");
    assert_has(&kiln.visit(rebuild(true).await.preview()).await, "Mine");

    let state = kiln.get(&format!("/projects/{project}")).await;
    assert_eq!(state["version"], 2);
    assert_eq!(state["previewVersion"], 2);
    assert_eq!(state["hasDraft"], true);
}

#[tokio::test]
async fn a_draft_that_does_not_build_cannot_be_shown_and_stays_a_draft() {
    let kiln = Kiln::without_browser("[checks]\nrepairs = 0", [Reply::text(app("", "<h1>"))]).await;
    let project = kiln.project("vite-react").await;
    let show = || {
        kiln.api(Method::POST, &format!("/projects/{project}/draft/show"))
            .header("idempotency-key", "new")
    };
    assert_eq!(refusal(show()).await, (409, "no_draft".into()));

    kiln.ask(&project).await;
    kiln.finish(show()).await.ended("failed", "checks_failed");
    let state = kiln.get(&format!("/projects/{project}")).await;
    assert_eq!(state["version"], Value::Null);
    assert_eq!(state["hasDraft"], true);
}

#[tokio::test]
async fn no_write_edit_deletion_command_or_kept_draft_changes_a_locked_file_but_the_owner_can() {
    let attempts = file("legal/terms.txt", "gone")
        + &file("legal/new.txt", "new")
        + "<edit path=\"style.css\"><find>margin</find><replace>padding</replace></edit>\
            <delete path=\"legal\"/><command>rm style.css</command>";
    let failing = Reply::text(file("legal/terms.txt", "early") + "<delete path=\"index.html\"/>");
    let kiln = Kiln::without_browser(
        "[checks]\nrepairs = 0",
        [failing, Reply::text(attempts), page("Around")],
    )
    .await;
    let project = kiln.project("vanilla").await;
    kiln.save(&project, "legal/terms.txt", "ours").await;

    kiln.ask(&project).await.ended("failed", "checks_failed");

    let lock = async |path: &str| {
        kiln.cli(&format!("projects lock {project} style.css {path}"))
            .await
    };
    assert_has(&lock("lgeal").await.stderr, "no file or folder lgeal");
    assert_eq!(lock("legal/").await.ok().stdout, "legal\nstyle.css\n");

    let style = kiln.source(&project, "style.css").await;
    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        ["locked_file"; 5]
    );
    assert_has(&kiln.model.sent(1), "- legal\\n- style.css");
    assert_eq!(kiln.source(&project, "style.css").await, style);
    assert_eq!(kiln.source(&project, "legal/new.txt").await, None);
    assert_eq!(
        kiln.source(&project, "legal/terms.txt").await.unwrap(),
        "ours"
    );

    kiln.save(&project, "style.css", "a {}")
        .await
        .ended("succeeded", "built");
    assert_eq!(kiln.source(&project, "style.css").await.unwrap(), "a {}");
}
