//! `backup` and `restore`.

use std::io::Read;

use reqwest::Method;

use crate::support::*;

/// A project with a little of everything, and what is read of it.
pub async fn furnish(kiln: &Kiln) -> (String, Value) {
    let project = kiln.project("vanilla").await;
    kiln.model.add([Reply::text("The key works"), page("One")]);
    kiln.owner()
        .post("/keys", json!({"model": "tags", "apiKey": "made-up-own"}))
        .await;
    kiln.ask_with(&project, json!({"content": "é \u{0} 😀", "images": [PNG]}))
        .await
        .preview();
    kiln.save(&project, "long.txt", &"compressible ".repeat(500))
        .await;
    let site = kiln.site(&project, "kept").await;
    kiln.owner()
        .enter(&site)
        .await
        .create("tasks", json!({"n": 1, "text": "é\u{0}"}))
        .await;
    let all = everything(kiln, &project).await;

    (project, all)
}

pub async fn everything(kiln: &Kiln, project: &str) -> Value {
    let mut all = Vec::new();
    for path in [
        "",
        "/versions",
        "/versions/1",
        "/files",
        "/site",
        "/data/site/tasks?order=n",
    ] {
        all.push(kiln.get(&format!("/projects/{project}{path}")).await);
    }

    for run in each(&kiln.get(&format!("/runs?projectId={project}")).await, "id") {
        all.extend([
            json!(kiln.follow(run).await.log().await.0),
            kiln.get(&format!("/runs/{run}/receipt")).await,
        ]);
    }

    let site = read(
        kiln.app(Method::GET, text(&all[4]["url"]), "/long.txt")
            .header("accept-encoding", "gzip"),
    )
    .await;
    json!([
        all,
        site.1,
        hex::encode(kiln.export(project, "").await),
        kiln.get("/keys").await
    ])
}

#[tokio::test]
async fn a_backup_of_a_running_server_restores_whole_and_its_run_goes_on() {
    let mut kiln = Kiln::with(&format!("{SQLITE}[worker]\nlease_seconds = 1"), []).await;
    let (project, before) = furnish(&kiln).await;
    kiln.model.add([page("Never").held(), page("Resumed")]);
    let running = kiln.send(&kiln.project("vanilla").await).await;
    until("it calls", || kiln.model.calls() == 3).await;
    assert_has(
        &kiln.home.run(&["backup", "a b.tar.gz"]).await.ok().stderr,
        "reads back",
    );
    assert_has(
        &kiln.home.run(&["backup", "a b.tar.gz"]).await.stderr,
        "exists",
    );
    assert_has(
        &kiln.home.run(&["restore", "a b.tar.gz"]).await.stderr,
        "already holds a database",
    );

    kiln.server.kill().await.unwrap();
    std::fs::remove_dir_all(kiln.home.path(".local/share/appkiln")).unwrap();
    kiln.home.run(&["restore", "a b.tar.gz"]).await.ok();
    kiln.server = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", &kiln.address]))
        .await
        .0;
    assert_eq!(everything(&kiln, &project).await, before);
    assert_has(
        &kiln
            .visit(kiln.follow(&running).await.log().await.preview())
            .await,
        "Resumed",
    );
    assert_eq!(
        kiln.model.request(3).0["authorization"],
        "Bearer made-up-own"
    );
}

#[tokio::test]
async fn a_backup_restores_into_postgres_under_its_own_key_only() {
    let mut kiln = Kiln::with(&format!("{SQLITE}secret_key = '{}'", "cd".repeat(32)), []).await;
    let postgres = Postgres::start();
    let (project, before) = furnish(&kiln).await;
    kiln.home.run(&["backup", "b.tgz"]).await.ok();
    kiln.server.kill().await.unwrap();
    let file = kiln.home.path("b.tgz");
    let old = std::mem::replace(&mut kiln.home, Home::new());

    for settings in [String::new(), postgres.settings()] {
        kiln.home.configure(&settings);
        assert_has(
            &kiln
                .home
                .run(&["restore", file.to_str().unwrap()])
                .await
                .stderr,
            "need the `secret_key`",
        );
    }

    kiln.home.configure(&format!(
        "database_url = '{}'\n{}",
        postgres.url,
        old.settings()
    ));
    kiln.home
        .run(&["restore", file.to_str().unwrap()])
        .await
        .ok();
    kiln.server = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", &kiln.address]))
        .await
        .0;
    assert_eq!(everything(&kiln, &project).await, before);
    assert_has(
        &kiln.home.run(&["backup", "again.tgz"]).await.stderr,
        "pg_dump",
    );
}

#[tokio::test]
async fn damage_is_named_and_leaves_no_backup_and_no_database() {
    let kiln = Kiln::with(SQLITE, [page("One")]).await;
    kiln.ask(&kiln.project("vanilla").await).await;
    kiln.home.run(&["backup", "good.tgz"]).await.ok();
    let good = std::fs::read(kiln.home.path("good.tgz")).unwrap();
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(&good[..])
        .read_to_end(&mut tar)
        .unwrap();
    let repacked = |from: &str, to: &str| {
        let mut tar = tar.clone();
        let mut packed = Vec::new();
        let at = tar
            .windows(from.len())
            .rposition(|window| window == from.as_bytes())
            .unwrap();
        tar.splice(at..at + from.len(), to.bytes());
        flate2::read::GzEncoder::new(&tar[..], Default::default())
            .read_to_end(&mut packed)
            .unwrap();

        packed
    };

    let fresh = Home::new();
    for (bytes, fault) in [
        (good[..good.len() / 2].to_vec(), "damaged or cut short"),
        (good[..good.len() - 4].to_vec(), "damaged or cut short"),
        (
            repacked("<h1>One</h1>", "<h1>Two</h1>"),
            "not what its name says",
        ),
        (
            repacked(r#"{"format":1"#, r#"{"format":2"#),
            "newer appkiln",
        ),
        (tarred(&[("index.html", "")]), "no backup"),
        (Vec::new(), "no backup"),
    ] {
        std::fs::write(fresh.path("bad.tgz"), bytes).unwrap();
        assert_has(&fresh.run(&["restore", "bad.tgz"]).await.stderr, fault);
        assert_eq!(
            std::fs::read_dir(fresh.path(".local/share/appkiln"))
                .unwrap()
                .count(),
            0
        );
    }
    assert_has(
        &fresh.run(&["backup", "none.tgz"]).await.stderr,
        "holds no database",
    );

    let blobs = walkdir::WalkDir::new(kiln.home.path(".local/share/appkiln/blobs"))
        .min_depth(2)
        .into_iter()
        .flatten();
    blobs.for_each(|blob| std::fs::write(blob.path(), "rot").unwrap());
    assert_has(
        &kiln.home.run(&["backup", "bad.tgz"]).await.stderr,
        "is damaged",
    );
    assert!(!kiln.home.path("bad.tgz").exists());
}
