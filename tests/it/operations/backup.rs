//! The `backup` and `restore` commands.

use std::io::Read;

use flate2::read::{GzDecoder, GzEncoder};
use reqwest::Method;

use super::releases::DATA_FOLDER;
use crate::support::*;

/// Creates a project that has a little of everything, and returns its id.
pub async fn create_varied_project(kiln: &Kiln) -> String {
    let project = kiln.project("vanilla").await;
    kiln.model.add([Reply::text("The key works"), page("One")]);
    let own_key = json!({"model": "tags", "apiKey": "made-up-own"});
    kiln.owner().post("/keys", own_key).await;

    let message = json!({"content": "é \u{0} 😀", "images": [PNG]});
    kiln.ask_with(&project, message).await.preview();
    kiln.save(&project, "long.txt", &"compressible ".repeat(500))
        .await;

    let rules = json!({"tasks": {"fields": {"n": "number", "text": "text", "scan": "file"}}});
    kiln.save(&project, "data.json", &rules.to_string()).await;

    let site = kiln.site(&project, "kept").await;
    let visitor = kiln.owner().enter(&site).await;
    let scan = visitor
        .upload("scan.txt", "0123456789".repeat(150_000))
        .await;
    visitor
        .create("tasks", json!({"n": 1, "text": "é\u{0}", "scan": scan}))
        .await;

    project
}

/// Reads all that [`create_varied_project`] stored, for comparing before and after.
pub async fn read_everything(kiln: &Kiln, project: &str) -> Value {
    let mut all = json!({"keys": kiln.get("/keys").await});
    for path in [
        "",
        "/versions",
        "/versions/1",
        "/files",
        "/site",
        "/data/site/tasks?order=n",
    ] {
        all[path] = kiln.get(&format!("/projects/{project}{path}")).await;
    }

    for run in each(&kiln.get(&format!("/runs?projectId={project}")).await, "id") {
        let events = kiln.follow(run).await.log().await.0;
        let receipt = kiln.get(&format!("/runs/{run}/receipt")).await;
        all[run] = json!([events, receipt]);
    }

    let site_file = kiln.app(Method::GET, text(&all["/site"]["url"]), "/long.txt");
    let (_, compressed) = read(site_file.header("accept-encoding", "gzip")).await;
    all["site file"] = compressed.into();

    let task = text(&all["/data/site/tasks?order=n"]["items"][0]["id"]);
    let scan = kiln.api(
        Method::GET,
        &format!("/projects/{project}/data/site/tasks/{task}/scan"),
    );
    assert!(read(scan).await.1 == "0123456789".repeat(150_000));

    all["export"] = hex::encode(kiln.export(project, "").await).into();
    all
}

/// Starts the stopped server again, at its old address.
async fn serve_again(kiln: &mut Kiln) {
    let mut serve = kiln.home.command(&["serve", "--listen", &kiln.address]);
    kiln.server = kiln.home.serve(&mut serve).await.0;
}

#[tokio::test]
async fn a_backup_of_a_running_server_restores_whole_and_its_run_goes_on() {
    let mut kiln = Kiln::with(&format!("{SQLITE}[worker]\nlease_seconds = 1"), []).await;
    let project = create_varied_project(&kiln).await;
    let before = read_everything(&kiln, &project).await;
    kiln.model.add([page("Never").held(), page("Resumed")]);
    let running = kiln.send(&kiln.project("vanilla").await).await;
    until("it calls", || kiln.model.calls() == 3).await;

    let backup = kiln.home.run(&["backup", "a b.tar.gz"]).await.ok();
    assert_has(&backup.stderr, "reads back");
    let second_backup = kiln.home.run(&["backup", "a b.tar.gz"]).await;
    assert_has(&second_backup.stderr, "exists");
    let restore_in_use = kiln.home.run(&["restore", "a b.tar.gz"]).await;
    assert_has(&restore_in_use.stderr, "already holds a database");

    kiln.server.kill().await.unwrap();
    std::fs::remove_dir_all(kiln.home.path(DATA_FOLDER)).unwrap();
    kiln.home.run(&["restore", "a b.tar.gz"]).await.ok();
    serve_again(&mut kiln).await;

    assert_eq!(read_everything(&kiln, &project).await, before);
    let log = kiln.follow(&running).await.log().await;
    assert_has(&kiln.visit(log.preview()).await, "Resumed");
    let (headers, _) = kiln.model.request(3);
    assert_eq!(headers["authorization"], "Bearer made-up-own");
}

#[tokio::test]
async fn a_backup_restores_into_postgres_under_its_own_key_only() {
    let mut kiln = Kiln::with(&format!("{SQLITE}secret_key = '{}'", "cd".repeat(32)), []).await;
    let postgres = Postgres::start();
    let project = create_varied_project(&kiln).await;
    let before = read_everything(&kiln, &project).await;
    kiln.home.run(&["backup", "b.tgz"]).await.ok();
    kiln.server.kill().await.unwrap();

    let old_home = std::mem::replace(&mut kiln.home, Home::new());
    let backup = old_home.path("b.tgz");
    let restore = ["restore", backup.to_str().unwrap()];

    // The first settings have no key, and the second have another one.
    for settings in [String::new(), postgres.settings()] {
        kiln.home.configure(&settings);
        let refused = kiln.home.run(&restore).await;
        assert_has(&refused.stderr, "need the `secret_key`");
    }

    let settings = format!("database_url = '{}'\n{}", postgres.url, old_home.settings());
    kiln.home.configure(&settings);
    kiln.home.run(&restore).await.ok();
    serve_again(&mut kiln).await;

    assert_eq!(read_everything(&kiln, &project).await, before);
    let refused = kiln.home.run(&["backup", "again.tgz"]).await;
    assert_has(&refused.stderr, "pg_dump");
}

/// Returns a backup in which the last `from` is replaced by `to`, and whose gzip checksum is right.
fn tampered(backup: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut tar = Vec::new();
    GzDecoder::new(backup).read_to_end(&mut tar).unwrap();

    let mut windows = tar.windows(from.len());
    let start = windows
        .rposition(|window| window == from.as_bytes())
        .unwrap();
    tar.splice(start..start + from.len(), to.bytes());

    let mut compressed = Vec::new();
    GzEncoder::new(&tar[..], Default::default())
        .read_to_end(&mut compressed)
        .unwrap();
    compressed
}

#[tokio::test]
async fn damage_is_named_and_leaves_no_backup_and_no_database() {
    let kiln = Kiln::with(SQLITE, [page("One")]).await;
    kiln.ask(&kiln.project("vanilla").await).await;
    kiln.home.run(&["backup", "good.tgz"]).await.ok();
    let good = std::fs::read(kiln.home.path("good.tgz")).unwrap();
    let changed_file = tampered(&good, "<h1>One</h1>", "<h1>Two</h1>");
    let newer_format = tampered(&good, r#"{"format":1"#, r#"{"format":2"#);

    let fresh = Home::new();
    for (bytes, message) in [
        (good[..good.len() / 2].to_vec(), "damaged or cut short"),
        (good[..good.len() - 4].to_vec(), "damaged or cut short"),
        (changed_file, "not what its name says"),
        (newer_format, "newer appkiln"),
        (tarred(&[("index.html", "")]), "no backup"),
        (Vec::new(), "no backup"),
    ] {
        std::fs::write(fresh.path("bad.tgz"), bytes).unwrap();
        assert_has(&fresh.run(&["restore", "bad.tgz"]).await.stderr, message);
        assert_eq!(fresh.path(DATA_FOLDER).read_dir().unwrap().count(), 0);
    }
    let of_nothing = fresh.run(&["backup", "none.tgz"]).await;
    assert_has(&of_nothing.stderr, "holds no database");

    let blobs = walkdir::WalkDir::new(kiln.home.path(DATA_FOLDER).join("blobs")).min_depth(2);
    for blob in blobs.into_iter().flatten() {
        std::fs::write(blob.path(), "rot").unwrap();
    }
    let of_damaged_files = kiln.home.run(&["backup", "bad.tgz"]).await;
    assert_has(&of_damaged_files.stderr, "is damaged");
    assert!(!kiln.home.path("bad.tgz").exists());
}
