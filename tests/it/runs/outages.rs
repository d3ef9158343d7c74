//! Runs survive a full disk, and a database that goes away.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

/// Calls `break_it` while a reply is streaming, and later drops its result to fix the fault.
async fn refuses_clearly_loses_nothing_and_heals<Fault>(
    kiln: &Kiln,
    cause: &str,
    break_it: impl FnOnce() -> Fault,
) {
    let owner = kiln.owner();
    let project = kiln.project("vanilla").await;
    let spare = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let mut stream = kiln.follow(&run).await;
    stream.until(|event| event["type"] == "file").await;

    let fault = break_it();
    let writes = [
        owner.message(&spare),
        kiln.api(Method::POST, "/projects"),
        kiln.api(Method::PUT, &format!("/projects/{spare}/files/a.txt"))
            .body("new"),
    ];
    for (status, body) in join_all(writes.map(send_json)).await {
        assert_eq!(status, 503);
        assert_eq!(text(&body["error"]["message"]), cause);
    }

    kiln.model.release();
    until("the worker notices", || {
        kiln.home
            .log()
            .contains("the run waits until the database can be written")
    })
    .await;

    drop(fault);

    let log = kiln.follow(&run).await.log().await;
    assert!(log.0.starts_with(&stream.events));
    assert_has(&kiln.visit(log.preview()).await, "Paid for");
    assert_eq!(kiln.model.calls(), 1);
    assert_eq!(each(&kiln.get("/runs").await, "id"), vec![&*run]);

    kiln.save(&spare, "index.html", "<h1>Healed</h1>")
        .await
        .preview();
}

/// Restarts the server with its data on a 32 MB tmpfs, and returns that folder as seen from here.
async fn move_to_small_disk(kiln: &mut Kiln) -> PathBuf {
    kiln.server.kill().await.unwrap();
    let disk = kiln.home.path("disk");
    std::fs::create_dir(&disk).unwrap();

    let plain = kiln.home.command(&[]);
    let variables = plain.as_std().get_envs();
    let script = "cp -r .local/share/appkiln/appkiln.db* disk; echo $$ > pid; \
                  exec \"$0\" serve --data-dir disk --listen 127.0.0.1:0";
    let mut command = tokio::process::Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--die-with-parent"])
        .args(["--size", "32000000", "--tmpfs"])
        .arg(&disk)
        .args(["sh", "-c", script])
        .arg(plain.as_std().get_program())
        .current_dir(kiln.home.path(""))
        .env_clear()
        .envs(variables.map(|(name, value)| (name, value.unwrap())))
        .stderr(std::process::Stdio::piped())
        .kill_on_drop(true);
    (kiln.server, kiln.address) = kiln.home.serve(&mut command).await;

    let pid = std::fs::read_to_string(kiln.home.path("pid")).unwrap();
    format!("/proc/{}/root{}", pid.trim(), disk.display()).into()
}

#[tokio::test]
async fn a_full_disk_refuses_clearly_loses_nothing_and_heals() {
    // The browser check is on, because its screenshot is one more write that must recover.
    let settings = format!("{SQLITE}[worker]\nlease_seconds = 600");
    let mut kiln = Kiln::with(&settings, [page("Paid for").held()]).await;
    let disk = move_to_small_disk(&mut kiln).await;
    let fill = || {
        let mut filler = tempfile::NamedTempFile::new_in(&disk).unwrap();
        assert_eq!(
            filler.write_all(&vec![0; 32 << 20]).unwrap_err().kind(),
            std::io::ErrorKind::StorageFull
        );

        filler
    };

    refuses_clearly_loses_nothing_and_heals(&kiln, "The server's disk is full.", fill).await;

    // Now the log has room, and a large file has none.
    let filler = fill();
    filler
        .as_file()
        .set_len(filler.as_file().metadata().unwrap().len() - (4 << 20))
        .unwrap();
    let large = "<command>node -e 'fs.writeFileSync(`large.txt`, `x`.repeat(6e6))'</command>";
    kiln.model.add([Reply::text(large), page("Roomy")]);
    let run = kiln.send(&kiln.project("vanilla").await).await;
    until("the worker notices", || {
        kiln.home
            .log()
            .contains("the run waits until the disk has room")
    })
    .await;

    drop(filler);
    kiln.follow(&run).await.log().await.preview();
}

#[tokio::test]
async fn a_database_that_goes_away_refuses_clearly_loses_nothing_and_heals() {
    let postgres = Postgres::start();
    let proxy = DatabaseProxy::to(&postgres).await;
    let settings = format!("{}[worker]\nlease_seconds = 600", proxy.settings);
    let kiln = Kiln::without_browser(&settings, [page("Paid for").held()]).await;

    refuses_clearly_loses_nothing_and_heals(&kiln, "The server cannot use its database.", || {
        proxy.cut()
    })
    .await;
}

#[tokio::test]
async fn after_an_outage_longer_than_any_lease_no_run_is_reaped_or_taken_from_its_worker() {
    let postgres = Postgres::start();
    let proxy = DatabaseProxy::to(&postgres).await;
    let settings = format!(
        "{NO_BROWSER}{}[limits]\nactive_runs_per_user = 0\n\
         [worker]\nlease_seconds = 6\nreap_seconds = 6\nconcurrency = 3",
        proxy.settings
    );
    let kiln = Kiln::with(&settings, vec![Reply::text("Hello.").held(); 3]).await;

    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(kiln.send(&kiln.project("vanilla").await).await);
    }

    until("all are under way", || kiln.model.calls() == 3).await;
    let _idle = kiln.worker().await;

    // The time is the stimulus: the outage outlasts every lease. After it, both nodes get time in
    // which they could wrongly reap a run or take it over.
    let outage = proxy.cut();
    tokio::time::sleep(Duration::from_secs(8)).await;
    drop(outage);
    tokio::time::sleep(Duration::from_secs(2)).await;

    for _ in &runs {
        kiln.model.release();
    }

    for run in runs {
        assert_eq!(
            kiln.follow(&run).await.log().await.each("status", "status"),
            ["queued", "running", "succeeded"]
        );
    }
}

#[tokio::test]
async fn a_connection_that_falls_silent_fails_its_commit_and_holds_up_no_later_one() {
    let postgres = Postgres::start();
    let proxy = DatabaseProxy::to(&postgres).await;
    let kiln = Kiln::custom(&proxy.settings, [], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let owner = kiln.owner();
    let project = kiln.project("vanilla").await;

    proxy.fall_silent_at("COMMIT");
    let send = || {
        send_json(
            owner
                .message(&project)
                .header("idempotency-key", "1")
                .timeout(PATIENCE),
        )
    };
    assert_eq!([send().await.0, send().await.0], [503, 202]);
}
