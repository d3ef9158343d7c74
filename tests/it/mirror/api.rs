//! The server's side of a mirror: who may report, what proves success, and watching.

use crate::support::*;

/// Starts a mirrored run, and returns its id and the whole response.
async fn start_mirror(person: &Person<'_>) -> (String, Value) {
    let (status, created) = person.post("/runs", json!({"name": "Job"})).await;
    assert_eq!(status, 201, "{created}");
    (text(&created["run"]["id"]).to_owned(), created)
}

#[tokio::test]
async fn only_a_report_that_proves_it_is_a_success_and_watchers_exit_by_that() {
    let kiln = Kiln::start([]).await;
    for (report, status, reason) in [
        (
            json!({"exitCode": 0, "verdict": "succeeded", "reason": "All\ngreen"}),
            "succeeded",
            "All green",
        ),
        (json!({"exitCode": 0}), "succeeded", "completed"),
        (
            json!({"verdict": "succeeded", "pullRequestUrl": "javascript:alert(1)"}),
            "succeeded",
            "completed",
        ),
        (
            json!({"exitCode": 0, "verdict": "failed"}),
            "failed",
            "agent_failed",
        ),
        (
            json!({"exitCode": 1, "verdict": "succeeded", "reason": "completed"}),
            "failed",
            "exit_code",
        ),
        (
            json!({"exitCode": 0, "verdict": "cancelled"}),
            "cancelled",
            "interrupted",
        ),
        (json!({"status": "succeeded"}), "failed", "no_verdict"),
    ] {
        let (run, created) = start_mirror(&kiln.owner()).await;
        let reporter = kiln.with_token(text(&created["tokens"]["publish"]));
        let events = json!({
            "events": [
                {
                    "type": "step",
                    "id": "1/a",
                    "name": "Unit tests",
                    "state": "running",
                    "attempt": 1,
                },
                {"type": "log", "text": "its own\n", "step": "1/a"},
                {"type": "log", "text": "the run's\n"},
            ],
        });
        let events_path = format!("/runs/{run}/events");
        assert_eq!(reporter.post(&events_path, events.clone()).await.0, 200);

        let [mut watch, mut logs] = [
            &["runs", "watch", &run][..],
            &["runs", "logs", &run, "--follow", "--step", "Unit tests"],
        ]
        .map(|args| kiln.client(args));
        let path = format!("/runs/{run}/end");
        let (watched, logged, (_, ended)) = tokio::join!(
            Home::finish(&mut watch, ""),
            Home::finish(&mut logs, ""),
            reporter.post(&path, report)
        );
        assert_eq!([&ended["status"], &ended["reason"]], [status, reason]);
        assert_eq!(
            [watched.code, logged.code],
            [i32::from(status != "succeeded"); 2]
        );
        assert!(
            logged.stdout.contains("its own") && !logged.stdout.contains("the run's"),
            "{}",
            logged.stdout
        );

        assert_eq!(reporter.post(&path, json!({"exitCode": 9})).await.1, ended);
        assert_eq!(reporter.post(&events_path, events).await.0, 409);
        assert_eq!(
            kiln.get(&format!("/runs/{run}")).await["pullRequestUrl"],
            Value::Null
        );
    }
}

#[tokio::test]
async fn a_mirror_token_mirrors_with_realtime_off_and_its_link_opens_that_run() {
    let kiln = Kiln::with("realtime = false", []).await;
    let token = kiln
        .owner()
        .post("/tokens", json!({"name": "CI", "scope": "mirror"}))
        .await
        .1;
    let mut command = kiln.script(&["--share"], "echo shown");
    let printed = Home::finish(command.env("APPKILN_TOKEN", text(&token["token"])), "")
        .await
        .ok()
        .stderr;
    let (run, _) = kiln.newest().await;
    let path = format!("/runs/{}", text(&run["id"]));
    let guest = kiln.with_token(secret(&printed));

    let transcript = guest.api(reqwest::Method::GET, &format!("{path}/transcript"));
    assert_eq!(read(transcript).await.1, "shown\n");
    assert_eq!(run["kind"], "mirror");
    assert_eq!(run["name"], "sh -c echo shown");
    assert_eq!(
        kiln.with_token(text(&token["token"])).get(&path).await.0,
        403
    );
}

#[tokio::test]
async fn nobody_else_reports_on_a_mirror_or_resumes_it_and_the_cap_is_each_users() {
    let kiln = Kiln::without_browser(
        "[limits]\nactive_mirrors_per_user = 2\nactive_runs_per_user = 1",
        [Reply::text("Hi")],
    )
    .await;
    let owner = kiln.owner();
    let other = kiln.member("other@example.com").await;
    let (run, _) = start_mirror(&owner).await;
    let (_, second) = start_mirror(&owner).await;
    assert_eq!(
        owner.post("/runs", json!({"name": "Third"})).await.1["error"]["code"],
        "active_mirrors_per_user"
    );

    start_mirror(&other).await;
    owner
        .patch(&format!("/runs/{run}"), json!({"visibility": "edit"}))
        .await;

    let other_runs_reporter = kiln.with_token(text(&second["tokens"]["publish"]));
    for route in ["events", "heartbeat", "end"] {
        let path = format!("/runs/{run}/{route}");
        assert_eq!(other.post(&path, json!({})).await.0, 403);
        assert_eq!(other_runs_reporter.post(&path, json!({})).await.0, 401);
    }

    let resumed = json!({"name": "Mine", "resumedFrom": run});
    assert_eq!(other.post("/runs", resumed).await.0, 404);

    let built = kiln.send(&kiln.project("vanilla").await).await;
    let path = format!("/runs/{built}/end");
    assert_eq!(owner.post(&path, json!({"exitCode": 0})).await.0, 403);

    owner
        .post(&format!("/runs/{run}/end"), json!({"omittedEvents": 3}))
        .await;
    let log = kiln.follow(&run).await.log().await;
    assert_has(text(&log.problem("events_omitted")["message"]), "3 events");

    start_mirror(&owner).await;
}
