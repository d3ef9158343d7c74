//! Pushing and pulling, against a real git server.

use reqwest::Method;

use crate::support::*;

/// Starts a forge and a server, with a project from [`prepare_project`].
async fn set_up(settings: fn(&Forge) -> String) -> (Forge, Kiln, String) {
    let forge = Forge::start().await;
    let kiln = Kiln::without_browser(&settings(&forge), []).await;
    let project = prepare_project(&forge, &kiln).await;

    (forge, kiln, project)
}

/// Creates a project with one version, and gives its owner a token for the forge.
async fn prepare_project(forge: &Forge, kiln: &Kiln) -> String {
    let project = kiln.project("vanilla").await;
    kiln.model.add([page("One")]);
    kiln.ask(&project).await.preview();

    let origin = format!("http://{}", forge.address);
    Home::finish(&mut kiln.client(&["git", "login", &origin]), FORGE_TOKEN)
        .await
        .ok();

    project
}

#[tokio::test]
async fn a_new_repository_is_private_and_gets_no_secret() {
    let (forge, kiln, project) = set_up(Forge::as_github).await;
    let key = format!("const key = 'sk-ant-api03-{}'", "aB3x".repeat(20));

    let (secrets, _) = kiln
        .import(zipped([
            ("index.html", "<p>Hi"),
            (".env.local", "A=1"),
            (".env.example", "A="),
            ("id.pem", "x"),
            ("old/key.txt", &key),
        ]))
        .await;

    kiln.cli(&format!("git create {secrets} app")).await.ok();
    let pushed = kiln.cli(&format!("git push {secrets} --json")).await.json();
    assert_eq!(
        pushed["leftOut"],
        json!([".env.local", "id.pem", "old/key.txt"])
    );
    assert_eq!(
        git(
            &forge.bare("someone/app"),
            &["ls-tree", "-r", "--name-only", "main"]
        ),
        ".env.example\nindex.html"
    );
    assert_eq!(
        kiln.cli(&format!("git push {secrets} --json")).await.json()["changed"],
        false
    );

    forge.commit("someone/app", "echo x > new.txt");
    kiln.cli(&format!("git pull {secrets}")).await;
    assert_eq!(kiln.source(&secrets, ".env.local").await.unwrap(), "A=1");
    assert_eq!(kiln.source(&secrets, "new.txt").await.unwrap(), "x\n");

    assert_has(
        &kiln.cli(&format!("git create {project} app")).await.stderr,
        "already exists",
    );

    kiln.cli(&format!("git create {project} team/open --public"))
        .await
        .ok();
    assert!(forge.is_private("someone/app"));
    assert!(!forge.is_private("team/open"));
    assert_eq!(
        each(&kiln.get("/git/repositories").await, "name"),
        ["someone/app"]
    );

    let connected = kiln
        .cli(&format!("git connect {project} someone/app"))
        .await
        .ok();
    assert_has(&connected.stdout, "someone/app.git");

    let credentials = kiln.get("/git/credentials").await.to_string();
    assert!(!credentials.contains(FORGE_TOKEN));
    assert!(!kiln.home.stored().contains(FORGE_TOKEN));
    assert!(!kiln.home.log().contains(FORGE_TOKEN));
}

#[tokio::test]
async fn a_push_is_never_forced_and_a_pull_keeps_both_sides_work_or_names_the_clash() {
    let (forge, kiln, project) = set_up(Forge::allowed).await;
    let url = forge.create("team/app", true);
    let remote = |args: &[&str]| git(&forge.bare("team/app"), args);
    let command = async |arguments: &str| {
        kiln.cli(&format!("git {}", arguments.replace("ID", &project)))
            .await
    };
    assert_has(&command("push ID").await.stderr, "appkiln git connect");

    command(&format!("connect ID {url}")).await.ok();
    assert_eq!(
        command("push ID").await.ok().stdout.trim(),
        remote(&["rev-parse", "main"])
    );

    forge.commit(
        "team/app",
        "echo theirs > run.sh; chmod +x run.sh; ln -s run.sh link; rm style.css",
    );
    kiln.save(&project, "ours.txt", "ours").await;
    let tip = remote(&["rev-parse", "main"]);
    let push = kiln.api(Method::POST, &format!("/projects/{project}/push"));
    assert_eq!(
        refusal(push.json(&json!({}))).await,
        (409, "diverged".into())
    );
    assert_eq!(remote(&["rev-parse", "main"]), tip);

    assert_eq!(
        command("pull ID --json").await.json()["run"]["status"],
        "succeeded"
    );
    assert_eq!(
        each(&kiln.files(&project).await, "path"),
        [
            "collections.js",
            "index.html",
            "ours.txt",
            "run.sh",
            "script.js"
        ]
    );
    assert!(command("pull ID --json").await.json()["run"].is_null());

    kiln.save(&project, "run.sh", "changed").await;
    command("push ID -m Merged").await.ok();
    assert_eq!(
        remote(&["log", "--format=%s", "main"]),
        "Merged\nFrom outside\nBuild it"
    );
    assert_eq!(
        remote(&[
            "ls-tree",
            "--format=%(objectmode)",
            "main",
            "link",
            "ours.txt",
            "run.sh"
        ]),
        "120000\n100644\n100755"
    );

    for (side, kept) in [("project", "mine project"), ("remote", "remote\n")] {
        forge.commit("team/app", &format!("echo {side} > ours.txt"));
        kiln.save(&project, "ours.txt", &format!("mine {side}"))
            .await;
        assert_has(&command("pull ID").await.stderr, "both changed ours.txt");
        command(&format!("pull ID --keep {side}")).await.ok();
        assert_eq!(kiln.source(&project, "ours.txt").await.unwrap(), kept);
    }

    command(&format!("connect ID {url} --branch try/old"))
        .await
        .ok();
    command("push ID --version 1").await.ok();
    assert_eq!(
        remote(&["rev-parse", "try/old^"]),
        remote(&["rev-parse", "main"])
    );
    assert_eq!(remote(&["ls-tree", "try/old", "ours.txt"]), "");
    assert_eq!(
        kiln.post("/git/branches", json!({"url": url})).await.1,
        json!({"default": "main", "names": ["main", "try/old"]})
    );

    command("disconnect ID").await.ok();
    assert_eq!(
        command("status ID").await.ok().stdout,
        "No repository is connected.\n"
    );
}

#[tokio::test]
async fn a_pull_that_is_repeated_under_its_key_gives_its_first_run() {
    let forge = Forge::start().await;
    let kiln = Kiln::without_browser(&forge.allowed(), []).await;
    let project = prepare_project(&forge, &kiln).await;
    let url = forge.create("team/app", true);
    kiln.cli(&format!("git connect {project} {url}")).await.ok();
    kiln.cli(&format!("git push {project}")).await.ok();
    forge.commit("team/app", "echo x > new.txt");

    let pull = || {
        kiln.api(Method::POST, &format!("/projects/{project}/pull"))
            .header("idempotency-key", "once")
    };
    let first = send_json(pull().json(&json!({}))).await.1;
    kiln.follow(text(&first["run"]["id"]))
        .await
        .log()
        .await
        .ended("succeeded", "built");
    assert_eq!(
        send_json(pull().json(&json!({}))).await.1["run"]["id"],
        first["run"]["id"]
    );
}

#[tokio::test]
async fn a_repository_with_its_own_history_is_pulled_first_and_each_member_uses_their_own_token() {
    let (forge, kiln, project) = set_up(Forge::allowed).await;
    let url = forge.create("team/app", true);
    let member = kiln.member("other@example.com").await;
    forge.commit("team/app", "echo Read me > README.md");
    kiln.cli(&format!("git connect {project} {url}")).await.ok();
    assert_has(
        &kiln.cli(&format!("git push {project}")).await.stderr,
        "has not pulled",
    );

    kiln.cli(&format!("git pull {project}")).await.ok();
    kiln.owner()
        .patch(
            &format!("/projects/{project}"),
            json!({"visibility": "edit"}),
        )
        .await;
    let (_, body) = member
        .post(&format!("/projects/{project}/push"), json!({}))
        .await;
    assert_has(&body.to_string(), "refuses you");

    kiln.cli(&format!("git push {project}")).await.ok();
    assert_eq!(
        git(&forge.bare("team/app"), &["ls-tree", "--name-only", "main"]),
        "README.md\ncollections.js\nindex.html\nscript.js\nstyle.css"
    );

    kiln.cli(&format!("git logout {url}")).await.ok();
    assert_has(
        &kiln.cli(&format!("git pull {project}")).await.stderr,
        "refuses you",
    );

    assert_eq!(kiln.audited("project.pushed").await, ["owner@example.com"]);
}

#[tokio::test]
async fn oauth_connects_github_for_the_browser_that_asked_and_a_wrong_token_is_not_saved() {
    let forge = Forge::start().await;
    let kiln = Kiln::without_browser(&forge.as_github(), []).await;
    assert_has(
        &Home::finish(&mut kiln.client(&["git", "login"]), "wrong")
            .await
            .stderr,
        "Bad credentials",
    );

    let invitation = kiln
        .admin()
        .await
        .post("/invitations", json!({"email": "new@example.com"}))
        .await
        .1;

    let member = kiln
        .session(kiln.form(
            "/join",
            json!({"token": secret(text(&invitation["url"])), "password": PASSWORD}),
        ))
        .await;

    let started = member
        .api(Method::POST, "/git/oauth")
        .json(&json!({}))
        .send()
        .await
        .unwrap();
    let cookie = cookie_of(&started);

    let url = url::Url::parse(text(&started.json::<Value>().await.unwrap()["url"])).unwrap();
    let query: std::collections::HashMap<_, _> = url.query_pairs().collect();
    assert_eq!(query["scope"], "repo workflow");

    for (cookies, outcome) in [
        (cookie.clone(), "expired"),
        (format!("{cookie}; {}", member.header.1), "connected"),
    ] {
        let callback = location(&kiln.http.get(url.clone()).send().await.unwrap());
        let back = kiln.bare(Method::GET, callback.split_once("/api/v1").unwrap().1);
        let response = back.header("cookie", cookies).send().await.unwrap();
        assert_eq!(location(&response), format!("/account?github={outcome}"));
    }

    assert_eq!(
        each(&member.get("/git/credentials").await.1, "username"),
        ["someone"]
    );
    assert_eq!(kiln.get("/git/credentials").await["items"], json!([]));
}

#[tokio::test]
async fn neither_a_change_of_branch_nor_a_forced_push_makes_a_pull_delete_work() {
    let (forge, kiln, project) = set_up(Forge::allowed).await;
    let url = forge.create("team/app", true);
    let remote = |args: &[&str]| git(&forge.bare("team/app"), args);
    let command = async |arguments: &str| {
        kiln.cli(&format!("git {}", arguments.replace("ID", &project)))
            .await
            .ok()
    };

    let key = format!("sk-ant-api03-{}", "aB3x".repeat(20));
    for (branch, file) in [
        ("main", "first.txt"),
        ("feature", "second.txt"),
        ("main", "third.txt"),
    ] {
        kiln.save(&project, file, "x").await;
        command(&format!("connect ID {url} --branch {branch}")).await;
        command(&format!("push ID -m {key}")).await;
    }

    assert!(!remote(&["log", "--all"]).contains(&key));

    remote(&["branch", "--force", "main", "main^"]);
    forge.commit("team/app", "echo x > theirs.txt");
    command("pull ID").await;
    command("push ID").await;
    assert_has(
        &remote(&["ls-tree", "--name-only", "main"]),
        "second.txt\nstyle.css\ntheirs.txt\nthird.txt",
    );

    let admin = kiln.admin().await;
    for disabled in [true, false] {
        admin
            .patch("/users/owner@example.com", json!({"disabled": disabled}))
            .await;
    }

    let owner = kiln.member("owner@example.com").await;
    assert_eq!(owner.get("/git/credentials").await.1["items"], json!([]));
}
