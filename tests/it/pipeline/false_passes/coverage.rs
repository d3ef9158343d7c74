//! One page's trouble must not keep the check from finding another's.

use super::{NO_REPAIRS, empty_page, page_running, rebuild};
use crate::support::*;

#[tokio::test]
async fn an_old_fault_that_stops_the_check_hides_no_new_one_behind_it() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    kiln.save(&project, "index.html", "<h1>Front</h1>").await;
    kiln.save(&project, "a.html", &page_running("location.reload()"))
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
        .save(&project, "b.html", &page_running("throw Error('New')"))
        .await
        .ended("failed", "checks_failed");
    assert_has(text(&log.problem("check_incomplete")["message"]), "/b.html");
}

#[tokio::test]
async fn a_late_page_is_checked_however_long_the_others_took() {
    // Each of these is blank until its data comes, so the check waits as long as it ever does.
    let waiting = empty_page("", "fetch('https://api.example/')");
    let mut files: String = (1..=6)
        .map(|number| file(&format!("{number}.html"), &waiting))
        .collect();
    files += &file("index.html", "<h1>Front</h1>");
    files += &file("last.html", &page_running("throw Error('Last')"));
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
