//! Pulls and pushes that must neither undo work nor bring back deleted files.

use super::fixture::{Fixture, LIST};
use crate::support::*;

#[tokio::test]
async fn pushing_an_earlier_version_over_pulled_work_is_refused_until_confirmed() {
    let fixture = Fixture::new(&[("edited.txt", LIST), ("removed.txt", "x")]).await;
    fixture.commit_on_remote("echo x > added.txt; echo six >> edited.txt; rm removed.txt");
    fixture.pull().await;
    let tip = fixture.git(&["rev-parse", "main"]);

    let files = json!([
        {"path": "added.txt", "effect": "deleted"},
        {"path": "edited.txt", "effect": "reverted"},
        {"path": "removed.txt", "effect": "restored"},
    ]);
    let undone = fixture
        .refused("push", json!({"version": 1}), "undoes_work")
        .await;
    assert_eq!(undone, json!({"version": 1, "commit": tip, "files": files}));

    fixture
        .refused(
            "push",
            json!({"version": 1, "confirmUndo": true, "expectedCommit": "another"}),
            "undoes_work",
        )
        .await;

    let command = format!("git push {} --version 1", fixture.project);
    assert_has(
        &fixture.kiln.cli(&command).await.stderr,
        "added.txt would be deleted",
    );
    assert_eq!(fixture.git(&["rev-parse", "main"]), tip);

    fixture
        .kiln
        .cli(&format!("{command} --confirm-undo"))
        .await
        .ok();
    assert_eq!(
        fixture.paths_on_branch(),
        "edited.txt index.html removed.txt"
    );

    // Once the work is back on the branch, it is guarded again.
    fixture.push().await;
    fixture
        .refused("push", json!({"version": 1}), "undoes_work")
        .await;
}

#[tokio::test]
async fn a_restored_version_is_asked_about_once_whatever_was_saved_or_pulled_after_it() {
    let fixture = Fixture::new(&[]).await;
    fixture.commit_on_remote("echo x > first.txt");
    fixture.pull().await;
    fixture.finish("versions/1/restore", json!({})).await;
    fixture.save("mine.txt", "x").await;
    fixture.commit_on_remote("echo x > second.txt");
    fixture.pull().await;

    let undone = fixture.refused("push", json!({}), "undoes_work").await;
    assert_eq!(
        undone["files"],
        json!([{"path": "first.txt", "effect": "deleted"}])
    );

    let confirmed = json!({"confirmUndo": true, "expectedCommit": undone["commit"]});
    assert_eq!(fixture.post("push", confirmed).await.0, 200);

    for content in ["my own", "changed again"] {
        fixture.save("first.txt", content).await;
        fixture.push().await;
    }
}

#[tokio::test]
async fn editing_pulled_work_and_going_back_on_ones_own_need_no_confirmation() {
    let fixture = Fixture::new(&[]).await;
    fixture.commit_on_remote("echo x > theirs.txt");
    fixture.pull().await;
    fixture.save("theirs.txt", "rewritten").await;
    fixture.save("mine.txt", "x").await;
    fixture.push().await;

    fixture.finish("versions/2/restore", json!({})).await;
    fixture.push().await;
    assert_eq!(fixture.paths_on_branch(), "index.html theirs.txt");
}

/// Deletes a file on the branch while the project is disconnected, while it is connected to another
/// repository, and before the repository is renamed. `settings` name the database.
async fn deleted_files_stay_deleted(settings: &str) {
    let fixture = Fixture::with(settings, &[("a.txt", "a"), ("b.txt", "b"), ("c.txt", "c")]).await;
    let reconnect = async |url: &str| {
        fixture.connect(url, "main").await;
        fixture.pull().await;
        fixture.push().await;
    };

    fixture
        .kiln
        .cli(&format!("git disconnect {}", fixture.project))
        .await
        .ok();
    fixture.commit_on_remote("rm a.txt");
    reconnect(&fixture.url).await;
    assert_eq!(fixture.paths_on_branch(), "b.txt c.txt index.html");

    fixture
        .connect(&fixture.forge.create("team/other", true), "main")
        .await;
    fixture.push().await;
    fixture.commit_on_remote("rm b.txt");
    reconnect(&fixture.url).await;
    assert_eq!(fixture.paths_on_branch(), "c.txt index.html");

    fixture.commit_on_remote("rm c.txt");
    std::fs::rename(
        fixture.forge.bare("team/app"),
        fixture.forge.bare("team/renamed"),
    )
    .unwrap();
    reconnect(&fixture.url.replace("team/app", "team/renamed")).await;
    assert_eq!(
        each(&fixture.kiln.files(&fixture.project).await, "path"),
        ["index.html"]
    );

    let route = format!("/projects/{}", fixture.project);
    assert_eq!(fixture.kiln.owner().delete(&route).await, 204);
}

#[tokio::test]
async fn a_file_deleted_on_the_branch_stays_deleted_after_any_reconnection_on_sqlite() {
    deleted_files_stay_deleted("").await;
}

#[tokio::test]
async fn a_file_deleted_on_the_branch_stays_deleted_after_any_reconnection_on_postgres() {
    deleted_files_stay_deleted(&Postgres::start().settings()).await;
}

#[tokio::test]
async fn a_file_that_came_by_another_branch_and_was_deleted_after_the_merge_stays_deleted() {
    let fixture = Fixture::new(&[]).await;
    fixture.connect(&fixture.url, "feature").await;
    fixture.save("draft.txt", "x").await;
    fixture.push().await;
    fixture.git(&["branch", "--force", "main", "feature"]);
    fixture.commit_on_remote("rm draft.txt");

    fixture.connect(&fixture.url, "main").await;
    fixture.pull().await;
    assert_eq!(fixture.file("draft.txt").await, None);
}
