//! Merging a pull, and resolving its conflicts.

use super::fixture::{Fixture, LIST};
use crate::support::*;

/// Returns a project in which both sides have changed the middle line of each file in their own
/// way, and one other line each.
async fn with_conflicts(paths: &[&str]) -> Fixture {
    let fixture = Fixture::new(&paths.iter().map(|path| (*path, LIST)).collect::<Vec<_>>()).await;
    for path in paths {
        fixture.commit_on_remote(&format!("sed -i 's/three/theirs/; s/five/FIVE/' {path}"));
        fixture.save(path, "ONE\ntwo\nours\nfour\nfive\n").await;
    }
    fixture
}

#[tokio::test]
async fn changes_to_different_lines_are_merged_even_if_one_side_converts_the_line_ends() {
    let fixture = Fixture::new(&[("a.txt", LIST), ("b.txt", LIST)]).await;
    fixture.commit_on_remote(r"sed -i s/five/FIVE/ a.txt b.txt; sed -i 's/$/\r/' b.txt");
    fixture.save("a.txt", &LIST.replace("one", "ONE")).await;
    fixture.save("b.txt", &LIST.replace("one", "ONE")).await;

    fixture.pull().await;
    fixture.push().await;

    assert_eq!(
        fixture.git(&["show", "main:a.txt"]),
        "ONE\ntwo\nthree\nfour\nFIVE"
    );
    assert_eq!(
        fixture.file("b.txt").await.unwrap(),
        "ONE\r\ntwo\r\nthree\r\nfour\r\nFIVE\r\n"
    );
}

#[tokio::test]
async fn a_conflict_shows_both_sides_to_editors_only_and_pulls_nothing() {
    let fixture = with_conflicts(&["a.txt"]).await;

    let marked = "ONE\ntwo\n<<<<<<< project\nours\n=======\ntheirs\n>>>>>>> remote\nfour\nFIVE\n";
    let hunk = json!({"line": 3, "project": "ours\n", "remote": "theirs\n"});
    let expected = json!([
        {"path": "a.txt", "kind": "lines", "hunks": [hunk], "hunksOmitted": 0, "text": marked},
    ]);
    assert_eq!(fixture.conflicts().await["files"], expected);
    assert_eq!(
        fixture.file("a.txt").await.unwrap(),
        "ONE\ntwo\nours\nfour\nfive\n"
    );

    let viewer = fixture.kiln.member("viewer@example.com").await;
    fixture
        .kiln
        .owner()
        .patch(
            &format!("/projects/{}", fixture.project),
            json!({"visibility": "view"}),
        )
        .await;

    let (status, body) = viewer
        .post(&format!("/projects/{}/pull", fixture.project), json!({}))
        .await;
    assert_eq!(status, 403);
    assert_eq!(body["error"].get("details"), None);
}

#[tokio::test]
async fn the_command_resolves_each_file_and_a_chosen_side_keeps_the_others_other_lines() {
    let fixture = with_conflicts(&["a.txt", "b.txt", "c.txt", "d.txt"]).await;
    let pull = async |flags: &str| {
        fixture
            .kiln
            .cli(&format!("git pull {} {flags}", fixture.project))
            .await
    };

    let shown = pull("--write-conflicts open").await.stderr;
    assert_has(
        &shown,
        "a.txt: both sides changed the same lines\n\
         <<<<<<< project, line 3\n\
         ours\n\
         =======\n\
         theirs\n",
    );

    let (_, after_flag) = shown.split_once("--conflict ").unwrap();
    let id = after_flag.split(' ').next().unwrap();

    let flags =
        format!("--conflict {id} --keep-project a.txt --keep-remote b.txt --text c.txt=open/c.txt");
    assert_has(
        &pull(&flags).await.stderr,
        "line 3 is still a conflict marker",
    );

    fixture.kiln.home.write("open/c.txt", "my own\n");
    assert_has(&pull(&flags).await.stderr, "both changed d.txt, so nothing");

    pull(&format!("{flags} --keep remote")).await.ok();

    let kept = |middle: &str| format!("ONE\ntwo\n{middle}\nfour\nFIVE\n");
    for (path, content) in [
        ("a", kept("ours")),
        ("b", kept("theirs")),
        ("c", "my own\n".into()),
        ("d", kept("theirs")),
    ] {
        assert_eq!(fixture.file(&format!("{path}.txt")).await.unwrap(), content);
    }
}

#[tokio::test]
async fn a_resolution_is_applied_only_to_the_conflict_that_was_seen() {
    let fixture = with_conflicts(&["a.txt"]).await;
    let resolutions = json!({"a.txt": {"text": "mine"}});
    let resolution =
        |seen: &Value| json!({"conflictId": seen["conflictId"], "resolutions": resolutions});

    let seen = fixture.conflicts().await;
    fixture.commit_on_remote("echo six >> a.txt");
    assert_eq!(fixture.post("pull", resolution(&seen)).await.0, 412);

    let seen = fixture.conflicts().await;
    fixture
        .save("a.txt", "zero\nONE\ntwo\nours\nfour\nfive\n")
        .await;
    assert_eq!(fixture.post("pull", resolution(&seen)).await.0, 412);

    let keep_remote = json!({"conflictId": seen["conflictId"], "keep": "remote"});
    assert_eq!(fixture.post("pull", keep_remote).await.0, 412);
    assert_eq!(fixture.post("pull", resolution(&Value::Null)).await.0, 400);

    let seen = fixture.conflicts().await;
    let misspelt = json!({
        "conflictId": seen["conflictId"],
        "keep": "remote",
        "resolutions": {"A.txt": {"keep": "project"}},
    });
    assert_has(
        &fixture.post("pull", misspelt).await.1.to_string(),
        "A.txt cannot be used: it has no conflict",
    );

    let request = || {
        fixture.kiln.api(
            reqwest::Method::POST,
            &format!("/projects/{}/pull", fixture.project),
        )
    };

    let once = || {
        send_json(
            request()
                .header("idempotency-key", "once")
                .json(&resolution(&seen)),
        )
    };
    let first = once().await.1;
    fixture
        .kiln
        .follow(text(&first["run"]["id"]))
        .await
        .log()
        .await;
    assert_eq!(once().await.1["run"]["id"], first["run"]["id"]);
    assert_eq!(fixture.file("a.txt").await.unwrap(), "mine");
}

#[tokio::test]
async fn what_cannot_be_merged_by_line_is_a_conflict_of_its_own_kind() {
    let fixture =
        Fixture::new(&[("gone.txt", LIST), ("logo.bin", "a\0"), ("yarn.lock", LIST)]).await;
    fixture.save("dropped.txt", LIST).await;
    fixture.push().await;
    fixture.finish("versions/1/restore", json!({})).await;
    fixture.commit_on_remote(
        r"rm gone.txt
        echo more >> dropped.txt
        printf 'b\0' > logo.bin
        echo theirs > new.txt
        mkdir notes
        echo x > notes/a.txt
        sed -i 's/three/theirs/; s/five/FIVE/' yarn.lock",
    );

    for (path, content) in [
        ("gone.txt", "edited"),
        ("logo.bin", "c\0"),
        ("new.txt", "ours\n"),
        ("notes", "a file"),
    ] {
        fixture.save(path, content).await;
    }

    fixture
        .save("yarn.lock", "ONE\ntwo\nours\nfour\nfive\n")
        .await;

    let seen = fixture.conflicts().await;
    let kinds = seen["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| format!("{} {}", text(&file["path"]), text(&file["kind"])));
    let expected = [
        "notes folder_on_remote",
        "dropped.txt deleted_in_project",
        "gone.txt deleted_on_remote",
        "logo.bin whole_file",
        "new.txt lines",
        "yarn.lock whole_file",
    ];
    assert_eq!(kinds.collect::<Vec<_>>(), expected);

    fixture
        .finish(
            "pull",
            json!({"conflictId": seen["conflictId"], "keep": "remote"}),
        )
        .await;

    let pushed = fixture.post("push", json!({})).await.1;
    assert_eq!(
        pushed["changed"], false,
        "the project has exactly the branch's files"
    );
}
