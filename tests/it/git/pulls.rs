//! Pulls and pushes that must lose nobody's work.

use crate::support::*;

/// A project that has pushed its first version to `team/app`.
struct Scene {
    forge: Forge,
    kiln: Kiln,
    project: String,
    url: String,
}

impl Scene {
    async fn new(files: &[(&str, &str)]) -> Self {
        Self::with("", files).await
    }

    async fn with(settings: &str, files: &[(&str, &str)]) -> Self {
        let forge = Forge::start().await;
        let kiln = Kiln::with(&format!("{settings}\n{}", forge.allowed()), []).await;
        let (project, _) = kiln
            .import(zipped(
                [("index.html", "<p>Hi")].into_iter().chain(files.to_vec()),
            ))
            .await;
        let origin = format!("http://{}", forge.address);
        Home::finish(&mut kiln.client(&["git", "login", &origin]), FORGE_TOKEN)
            .await
            .ok();

        let url = forge.create("team/app", true);
        let scene = Self {
            forge,
            kiln,
            project,
            url,
        };
        scene.connect(&scene.url, "main").await;
        scene.push().await;

        scene
    }

    async fn connect(&self, url: &str, branch: &str) {
        self.kiln
            .cli(&format!(
                "git connect {} {url} --branch {branch}",
                self.project
            ))
            .await
            .ok();
    }

    async fn push(&self) {
        self.kiln
            .cli(&format!("git push {}", self.project))
            .await
            .ok();
    }

    async fn pull(&self) {
        self.kiln
            .cli(&format!("git pull {}", self.project))
            .await
            .ok();
    }

    async fn post(&self, route: &str, body: Value) -> (u16, Value) {
        self.kiln
            .post(&format!("/projects/{}/{route}", self.project), body)
            .await
    }

    /// Sends a request that starts a run, and waits for the run's end.
    async fn finish(&self, route: &str, body: Value) {
        let (status, answer) = self.post(route, body).await;
        assert_eq!(status, 202, "{answer}");
        let run = answer.get("run").unwrap_or(&answer);
        self.kiln.follow(text(&run["id"])).await.log().await;
    }

    /// The details of a request's refusal with 409 and this code.
    async fn refused(&self, route: &str, body: Value, code: &str) -> Value {
        let (status, answer) = self.post(route, body).await;
        assert_eq!(
            (status, &answer["error"]["code"]),
            (409, &json!(code)),
            "{answer}"
        );
        answer["error"]["details"].clone()
    }

    async fn conflicts(&self) -> Value {
        self.refused("pull", json!({}), "diverged").await
    }

    async fn save(&self, path: &str, content: &str) {
        self.kiln.save(&self.project, path, content).await;
    }

    async fn file(&self, path: &str) -> Option<String> {
        self.kiln.source(&self.project, path).await
    }

    fn colleague(&self, script: &str) {
        self.forge.commit("team/app", script);
    }

    fn git(&self, args: &[&str]) -> String {
        git(&self.forge.bare("team/app"), args)
    }

    fn paths_on_branch(&self) -> String {
        self.git(&["ls-tree", "-r", "--name-only", "main"])
            .replace('\n', " ")
    }
}

const LIST: &str = "one\ntwo\nthree\nfour\nfive\n";

/// Each side changes the middle line of each file in its own way, and one other line.
async fn conflicting(paths: &[&str]) -> Scene {
    let scene = Scene::new(&paths.iter().map(|path| (*path, LIST)).collect::<Vec<_>>()).await;
    for path in paths {
        scene.colleague(&format!("sed -i 's/three/theirs/; s/five/FIVE/' {path}"));
        scene.save(path, "ONE\ntwo\nours\nfour\nfive\n").await;
    }
    scene
}

#[tokio::test]
async fn changes_to_different_lines_are_merged_even_if_one_side_converts_the_line_ends() {
    let scene = Scene::new(&[("a.txt", LIST), ("b.txt", LIST)]).await;
    scene.colleague(r"sed -i s/five/FIVE/ a.txt b.txt; sed -i 's/$/\r/' b.txt");
    scene.save("a.txt", &LIST.replace("one", "ONE")).await;
    scene.save("b.txt", &LIST.replace("one", "ONE")).await;

    scene.pull().await;
    scene.push().await;

    assert_eq!(
        scene.git(&["show", "main:a.txt"]),
        "ONE\ntwo\nthree\nfour\nFIVE"
    );
    assert_eq!(
        scene.file("b.txt").await.unwrap(),
        "ONE\r\ntwo\r\nthree\r\nfour\r\nFIVE\r\n"
    );
}

#[tokio::test]
async fn a_conflict_shows_both_sides_to_editors_only_and_pulls_nothing() {
    let scene = conflicting(&["a.txt"]).await;

    let marked = "ONE\ntwo\n<<<<<<< project\nours\n=======\ntheirs\n>>>>>>> remote\nfour\nFIVE\n";
    let hunk = json!({"line": 3, "project": "ours\n", "remote": "theirs\n"});
    let expected = json!([{"path": "a.txt", "kind": "lines", "hunks": [hunk], "hunksOmitted": 0, "text": marked}]);
    assert_eq!(scene.conflicts().await["files"], expected);
    assert_eq!(
        scene.file("a.txt").await.unwrap(),
        "ONE\ntwo\nours\nfour\nfive\n"
    );

    let viewer = scene.kiln.member("viewer@example.com").await;
    scene
        .kiln
        .owner()
        .patch(
            &format!("/projects/{}", scene.project),
            json!({"visibility": "view"}),
        )
        .await;

    let (status, answer) = viewer
        .post(&format!("/projects/{}/pull", scene.project), json!({}))
        .await;
    assert_eq!((status, answer["error"].get("details")), (403, None));
}

#[tokio::test]
async fn the_command_settles_each_file_and_a_chosen_side_keeps_the_others_other_lines() {
    let scene = conflicting(&["a.txt", "b.txt", "c.txt", "d.txt"]).await;
    let pull = async |flags: &str| {
        scene
            .kiln
            .cli(&format!("git pull {} {flags}", scene.project))
            .await
    };

    let shown = pull("--write-conflicts open").await.stderr;
    assert_has(
        &shown,
        "a.txt: both sides changed the same lines\n<<<<<<< project, line 3\nours\n=======\ntheirs\n",
    );

    let id = shown
        .split("--conflict ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();

    let flags =
        format!("--conflict {id} --keep-project a.txt --keep-remote b.txt --text c.txt=open/c.txt");
    assert_has(
        &pull(&flags).await.stderr,
        "line 3 is still a conflict marker",
    );

    scene.kiln.home.write("open/c.txt", "my own\n");
    assert_has(&pull(&flags).await.stderr, "both changed d.txt, so nothing");

    pull(&format!("{flags} --keep remote")).await.ok();

    let kept = |middle: &str| format!("ONE\ntwo\n{middle}\nfour\nFIVE\n");
    for (path, content) in [
        ("a", kept("ours")),
        ("b", kept("theirs")),
        ("c", "my own\n".into()),
        ("d", kept("theirs")),
    ] {
        assert_eq!(scene.file(&format!("{path}.txt")).await.unwrap(), content);
    }
}

#[tokio::test]
async fn a_settlement_is_applied_only_to_the_conflict_that_was_seen() {
    let scene = conflicting(&["a.txt"]).await;
    let settlement = |seen: &Value| json!({"conflictId": seen["conflictId"], "resolutions": {"a.txt": {"text": "mine"}}});

    let seen = scene.conflicts().await;
    scene.colleague("echo six >> a.txt");
    assert_eq!(scene.post("pull", settlement(&seen)).await.0, 412);

    let seen = scene.conflicts().await;
    scene
        .save("a.txt", "zero\nONE\ntwo\nours\nfour\nfive\n")
        .await;
    assert_eq!(scene.post("pull", settlement(&seen)).await.0, 412);
    assert_eq!(
        scene
            .post(
                "pull",
                json!({"conflictId": seen["conflictId"], "keep": "remote"})
            )
            .await
            .0,
        412
    );
    assert_eq!(scene.post("pull", settlement(&Value::Null)).await.0, 400);

    let seen = scene.conflicts().await;
    let misspelt = json!({"conflictId": seen["conflictId"], "keep": "remote", "resolutions": {"A.txt": {"keep": "project"}}});
    assert_has(
        &scene.post("pull", misspelt).await.1.to_string(),
        "A.txt cannot be used: it has no conflict",
    );

    let request = || {
        scene.kiln.api(
            reqwest::Method::POST,
            &format!("/projects/{}/pull", scene.project),
        )
    };

    let once = || {
        answer(
            request()
                .header("idempotency-key", "once")
                .json(&settlement(&seen)),
        )
    };
    let first = once().await.1;
    scene
        .kiln
        .follow(text(&first["run"]["id"]))
        .await
        .log()
        .await;
    assert_eq!(once().await.1["run"]["id"], first["run"]["id"]);
    assert_eq!(scene.file("a.txt").await.unwrap(), "mine");
}

#[tokio::test]
async fn what_cannot_be_merged_by_line_is_a_conflict_of_its_own_kind() {
    let scene = Scene::new(&[("gone.txt", LIST), ("logo.bin", "a\0"), ("yarn.lock", LIST)]).await;
    scene.save("dropped.txt", LIST).await;
    scene.push().await;
    scene.finish("versions/1/restore", json!({})).await;
    scene.colleague(
        r"rm gone.txt; echo more >> dropped.txt; printf 'b\0' > logo.bin; echo theirs > new.txt
          mkdir notes; echo x > notes/a.txt; sed -i 's/three/theirs/; s/five/FIVE/' yarn.lock",
    );

    for (path, content) in [
        ("gone.txt", "edited"),
        ("logo.bin", "c\0"),
        ("new.txt", "ours\n"),
        ("notes", "a file"),
    ] {
        scene.save(path, content).await;
    }

    scene
        .save("yarn.lock", "ONE\ntwo\nours\nfour\nfive\n")
        .await;

    let seen = scene.conflicts().await;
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

    scene
        .finish(
            "pull",
            json!({"conflictId": seen["conflictId"], "keep": "remote"}),
        )
        .await;

    let pushed = scene.post("push", json!({})).await.1;
    assert_eq!(
        pushed["changed"], false,
        "the project has exactly the branch's files"
    );
}

#[tokio::test]
async fn pushing_an_earlier_version_over_pulled_work_is_refused_until_confirmed() {
    let scene = Scene::new(&[("edited.txt", LIST), ("removed.txt", "x")]).await;
    scene.colleague("echo x > added.txt; echo six >> edited.txt; rm removed.txt");
    scene.pull().await;
    let tip = scene.git(&["rev-parse", "main"]);

    let files = json!([
        {"path": "added.txt", "effect": "deleted"},
        {"path": "edited.txt", "effect": "reverted"},
        {"path": "removed.txt", "effect": "restored"},
    ]);
    let undone = scene
        .refused("push", json!({"version": 1}), "undoes_work")
        .await;
    assert_eq!(undone, json!({"version": 1, "commit": tip, "files": files}));

    scene
        .refused(
            "push",
            json!({"version": 1, "confirmUndo": true, "expectedCommit": "another"}),
            "undoes_work",
        )
        .await;

    let command = format!("git push {} --version 1", scene.project);
    assert_has(
        &scene.kiln.cli(&command).await.stderr,
        "added.txt would be deleted",
    );
    assert_eq!(scene.git(&["rev-parse", "main"]), tip);

    scene
        .kiln
        .cli(&format!("{command} --confirm-undo"))
        .await
        .ok();
    assert_eq!(scene.paths_on_branch(), "edited.txt index.html removed.txt");

    // Once the work is back on the branch, it is guarded again.
    scene.push().await;
    scene
        .refused("push", json!({"version": 1}), "undoes_work")
        .await;
}

#[tokio::test]
async fn a_restored_version_is_asked_about_once_whatever_was_saved_or_pulled_after_it() {
    let scene = Scene::new(&[]).await;
    scene.colleague("echo x > first.txt");
    scene.pull().await;
    scene.finish("versions/1/restore", json!({})).await;
    scene.save("mine.txt", "x").await;
    scene.colleague("echo x > second.txt");
    scene.pull().await;

    let undone = scene.refused("push", json!({}), "undoes_work").await;
    assert_eq!(
        undone["files"],
        json!([{"path": "first.txt", "effect": "deleted"}])
    );
    assert_eq!(
        scene
            .post(
                "push",
                json!({"confirmUndo": true, "expectedCommit": undone["commit"]})
            )
            .await
            .0,
        200
    );

    for content in ["my own", "changed again"] {
        scene.save("first.txt", content).await;
        scene.push().await;
    }
}

#[tokio::test]
async fn editing_pulled_work_and_going_back_on_ones_own_need_no_confirmation() {
    let scene = Scene::new(&[]).await;
    scene.colleague("echo x > theirs.txt");
    scene.pull().await;
    scene.save("theirs.txt", "rewritten").await;
    scene.save("mine.txt", "x").await;
    scene.push().await;

    scene.finish("versions/2/restore", json!({})).await;
    scene.push().await;
    assert_eq!(scene.paths_on_branch(), "index.html theirs.txt");
}

async fn deleted_files_stay_deleted(settings: &str) {
    let scene = Scene::with(settings, &[("a.txt", "a"), ("b.txt", "b"), ("c.txt", "c")]).await;
    let reconnect = async |url: &str| {
        scene.connect(url, "main").await;
        scene.pull().await;
        scene.push().await;
    };

    scene
        .kiln
        .cli(&format!("git disconnect {}", scene.project))
        .await
        .ok();
    scene.colleague("rm a.txt");
    reconnect(&scene.url).await;
    assert_eq!(scene.paths_on_branch(), "b.txt c.txt index.html");

    scene
        .connect(&scene.forge.create("team/other", true), "main")
        .await;
    scene.push().await;
    scene.colleague("rm b.txt");
    reconnect(&scene.url).await;
    assert_eq!(scene.paths_on_branch(), "c.txt index.html");

    scene.colleague("rm c.txt");
    std::fs::rename(
        scene.forge.bare("team/app"),
        scene.forge.bare("team/renamed"),
    )
    .unwrap();
    reconnect(&scene.url.replace("team/app", "team/renamed")).await;
    assert_eq!(
        each(&scene.kiln.files(&scene.project).await, "path"),
        ["index.html"]
    );

    assert_eq!(
        scene
            .kiln
            .owner()
            .delete(&format!("/projects/{}", scene.project))
            .await,
        204
    );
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
    let scene = Scene::new(&[]).await;
    scene.connect(&scene.url, "feature").await;
    scene.save("draft.txt", "x").await;
    scene.push().await;
    scene.git(&["branch", "--force", "main", "feature"]);
    scene.colleague("rm draft.txt");

    scene.connect(&scene.url, "main").await;
    scene.pull().await;
    assert_eq!(scene.file("draft.txt").await, None);
}
