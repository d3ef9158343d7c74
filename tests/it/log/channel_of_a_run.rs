//! The live channel on the server's own runs.

use crate::support::*;

/// Starts a run whose reply is held after its first file. Returns the server, a channel client and
/// the run's id.
async fn held_run(settings: &str) -> (Kiln, ChannelClient, String) {
    let kiln = Kiln::without_browser(settings, [page("Live").held()]).await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file" && event["text"].is_string())
        .await;
    let rt = ChannelClient(kiln.address.clone());

    (kiln, rt, run)
}

/// Builds a request that renews a token.
fn renewal(rt: &ChannelClient, run: &str, token: &str) -> reqwest::RequestBuilder {
    http()
        .post(rt.url(&format!("/rt/runs/{run}/token")))
        .bearer_auth(token)
}

#[tokio::test]
async fn live_url_follows_an_active_run_to_its_end_with_the_derived_secret() {
    let (kiln, rt, run) = held_run("").await;
    let publish = kiln
        .home
        .run(&["token", "--run", &run, "--scope", "publish"])
        .await
        .ok()
        .stdout;

    let mut events = Vec::new();
    for number in 0..50 {
        events.push(json!({"type": "progress", "text": format!("line {number}")}));
        events.push(json!({"type": "log", "text": "x"}));
    }
    let request = rt.post_with(&run, publish.trim());
    assert_eq!(
        send_json(request.json(&json!({"events": events}))).await.0,
        200
    );

    let before = now();
    let listed = kiln.get("/runs").await["items"][0].clone();
    let one = kiln.get(&format!("/runs/{run}")).await;
    assert_eq!(
        [&listed["progress"], &one["progress"]],
        ["line 49", "line 49"]
    );

    let url = text(&listed["live"]["url"]);
    assert!(
        (before..=now()).contains(&(claims(url)["exp"].as_i64().unwrap() - 15 * 60)),
        "{url}"
    );

    let mut viewer = Watcher::at(&url.replace("localhost", "127.0.0.1"))
        .await
        .unwrap();
    let snapshot = viewer.snapshot().await;
    assert!(
        snapshot
            .iter()
            .map(|event| text(&event["text"]))
            .eq((0..50).map(|n| format!("line {n}")))
    );

    kiln.model.release();
    let (rest, closing) = viewer.rest().await;
    let log = kiln.follow(&run).await.log().await;
    assert_eq!(
        (&rest[..], closing),
        (
            &log.0[snapshot[49]["seq"].as_u64().unwrap() as usize + 1..],
            (1000, "run ended".into())
        )
    );
    assert_eq!(kiln.get(&format!("/runs/{run}")).await["live"], Value::Null);

    let mut card: Vec<_> = log
        .0
        .iter()
        .filter(|event| ["progress", "tool", "status", "build"].contains(&text(&event["type"])))
        .cloned()
        .collect();

    let url = url.replace("ws://localhost", "http://127.0.0.1");
    assert_eq!(
        Watcher::at(&url).await.unwrap().snapshot().await,
        card.split_off(card.len() - 50)
    );

    let resumed = http().get(&url).header("last-event-id", log.0.len());
    assert_eq!(resumed.send().await.unwrap().status(), 204);

    kiln.owner()
        .delete(&format!("/projects/{}", text(&one["projectId"])))
        .await;
    assert_eq!(Watcher::at(&url).await.err(), Some(403));
}

#[tokio::test]
async fn a_publish_token_cannot_speak_for_the_server_or_the_meter_or_after_the_end() {
    let (kiln, rt, run) = held_run(&format!("realtime_secret = '{SECRET}'")).await;
    for kind in [
        "status", "message", "build", "assets", "file", "problem", "report", "site", "expired",
        "snapshot",
    ] {
        let events = [
            json!({"type": "smuggled"}),
            json!({"type": kind, "status": "succeeded"}),
        ];
        assert_eq!(
            refusal(rt.batch(&run, events.clone())).await,
            (403, "forbidden".into()),
            "{kind}"
        );

        rt.publish("foreign", events).await;
    }

    let twice =
        r#"{"events": [{"type": "progress", "t\u0079pe": "status", "status": "succeeded"}]}"#;
    assert_eq!(refusal(rt.post(&run).body(twice)).await.0, 403);

    let usage = || {
        let event = json!({
            "type": "usage",
            "at": "noon",
            "input": 7,
            "output": -5,
            "costMicros": 3,
            "source": "meter",
        });
        rt.batch(&run, [event])
            .header("producer-id", "p")
            .header("producer-seq", 0)
    };
    assert_eq!(
        send_json(usage()).await.1,
        json!({"ok": true, "accepted": 1, "subscribers": 0})
    );

    let total = kiln.get(&format!("/runs/{run}")).await["usage"].clone();
    assert_eq!([&total["input"], &total["output"]], [7, 0]);

    kiln.model.release();
    let log = kiln.follow(&run).await.log().await;
    assert_eq!(log.each("usage", "source"), vec!["agent", "meter"]);
    assert_eq!(log.of("smuggled").len(), 0);
    assert!(log.0.iter().all(|event| event["at"].is_i64()));
    assert_eq!(
        kiln.get(&format!("/runs/{run}")).await["usage"]["output"],
        log.of("usage")[1]["output"]
    );

    assert_eq!(
        refusal(rt.batch(&run, [json!({"type": "late"})])).await,
        (409, "run_ended".into())
    );
    assert_eq!(send_json(usage()).await.1["duplicate"], true);
}

#[tokio::test]
async fn only_a_live_run_renews_its_tokens() {
    let (kiln, rt, run) = held_run(&format!("realtime_secret = '{SECRET}'")).await;
    for (scope, minutes) in [("subscribe", 15), ("publish", 75), ("llm", 75)] {
        let before = now();
        let renewed = send_json(renewal(&rt, &run, &token(&run, scope))).await.1;
        let exp = renewed["expiresAt"].as_i64().unwrap() / 1000;
        assert_eq!(
            renewed["token"],
            sign(SECRET, json!({"run": run, "scope": scope, "exp": exp}))
        );
        assert!((before..=now()).contains(&(exp - minutes * 60)));
    }

    let expired = sign(
        SECRET,
        json!({"run": run, "scope": "publish", "exp": now() - 1}),
    );
    assert_eq!(refusal(renewal(&rt, &run, &expired)).await.0, 401);

    rt.publish("foreign", [json!({"type": "a"})]).await;
    let request = renewal(&rt, "foreign", &token("foreign", "publish"));
    assert_eq!(refusal(request).await.0, 403);

    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    assert_eq!(
        refusal(renewal(&rt, &run, &token(&run, "publish"))).await,
        (409, "run_ended".into())
    );
}

#[tokio::test]
async fn live_url_ends_with_the_right_of_the_link_or_the_member_that_got_it() {
    let (kiln, rt, run) = held_run("").await;
    let owner = kiln.owner();
    let path = format!("/runs/{run}");
    let link = owner.post(&format!("{path}/shares"), json!({})).await.1;
    owner.patch(&path, json!({"visibility": "view"})).await;
    let mut viewers = Vec::new();

    for person in [
        kiln.with_token(secret(text(&link["url"]))),
        kiln.member("other@example.com").await,
    ] {
        let url = text(&person.get(&path).await.1["live"]["url"]).replace("localhost", "127.0.0.1");
        viewers.push((Watcher::at(&url).await.unwrap(), url));
    }

    owner
        .delete(&format!("/shares/{}", text(&link["id"])))
        .await;
    owner.patch(&path, json!({"visibility": "private"})).await;

    for (mut viewer, url) in viewers {
        assert_eq!(viewer.rest().await.1, (1008, "access ended".into()));
        assert_eq!(Watcher::at(&url).await.err(), Some(403));

        let (_, token) = url.split_once("token=").unwrap();
        assert_eq!(refusal(renewal(&rt, &run, token)).await.0, 403);
    }
}

#[tokio::test]
async fn with_realtime_off_live_is_null_and_the_command_still_follows_the_run() {
    let (kiln, rt, run) =
        held_run(&format!("realtime = false\nrealtime_secret = '{SECRET}'")).await;
    let active = kiln.get(&format!("/runs/{run}")).await;
    assert_eq!(active["status"], "running");
    assert_eq!(active["live"], Value::Null);
    assert_eq!(
        send_json(http().get(rt.url("/rt/health"))).await.1["realtime"],
        false
    );
    assert_eq!(refusal(rt.batch(&run, [json!({"type": "a"})])).await.0, 503);

    let mut watch = kiln.home.command(&["runs", "watch", &run]);
    let (watched, ()) = tokio::join!(
        Home::finish(watch.env("APPKILN_TOKEN", &kiln.token), ""),
        async { kiln.model.release() }
    );
    assert_has(&kiln.visit(watched.ok().stdout.trim()).await, "Live");
}
