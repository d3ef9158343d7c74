//! The live channel's protocol, on foreign channels.

use std::cell::Cell;
use std::ops::Range;

use futures_util::SinkExt;
use futures_util::future::join_all;
use reqwest::RequestBuilder;

use crate::support::*;

/// Returns one event for each number, which it holds as `n`.
fn events(numbers: Range<usize>) -> Vec<Value> {
    numbers
        .map(|n| json!({"type": "progress", "n": n}))
        .collect()
}

/// Returns each event's `n`.
fn numbers(events: &[Value]) -> Vec<u64> {
    events
        .iter()
        .map(|event| event["n"].as_u64().unwrap())
        .collect()
}

/// Gives a batch a producer's name and number, so that it is stored only once.
fn numbered(batch: RequestBuilder, producer: &str, number: usize) -> RequestBuilder {
    batch
        .header("producer-id", producer)
        .header("producer-seq", number)
}

async fn count_accepted(batch: RequestBuilder) -> u64 {
    let (_, body) = send_json(batch).await;
    body["accepted"].as_u64().unwrap()
}

/// Uses a token on the channel `a`, at the route for `scope`, and returns the HTTP status.
async fn status_with_token(rt: &ChannelClient, scope: &str, token: &str) -> u16 {
    if scope == "publish" {
        let request = rt
            .post_with("a", token)
            .json(&json!({"events": events(0..1)}));
        return send_json(request).await.0;
    }

    let url = rt.url(&format!("/rt/runs/a?token={token}"));
    let stream_status = http().get(&url).send().await.unwrap().status().as_u16();
    let socket_status = Watcher::at(&url).await.err().unwrap_or(200);
    assert_eq!(socket_status, stream_status);
    stream_status
}

#[tokio::test]
async fn a_token_with_a_wrong_signature_scope_channel_or_expiry_gets_401_on_both_routes() {
    let edge = Edge::start("", &[]).await;
    let later = now() + 600;

    for (scope, other_scope) in [("publish", "subscribe"), ("subscribe", "publish")] {
        let good = token("a", scope);
        let for_other_channel = token("b", scope);
        let (payload, _) = good.rsplit_once('.').unwrap();
        let (_, other_signature) = for_other_channel.rsplit_once('.').unwrap();

        for bad in [
            sign(
                "another secret",
                json!({"run": "a", "scope": scope, "exp": later}),
            ),
            format!("{payload}.{other_signature}"),
            token("a", other_scope),
            token("a", "llm"),
            for_other_channel.clone(),
            sign(
                SECRET,
                json!({"run": "a", "scope": scope, "exp": now() - 1}),
            ),
            sign(SECRET, json!({"run": "a", "scope": scope})),
            good.replace("crt1", "crt2"),
            format!("{good}="),
            good[..good.len() - 3].to_owned(),
            String::new(),
        ] {
            assert_eq!(status_with_token(&edge.rt, scope, &bad).await, 401, "{bad}");
        }

        let unusual_claims =
            json!({"exp": later as f64 + 0.5, "user": 7, "scope": scope, "run": "a"});
        for accepted in [good, sign(SECRET, unusual_claims)] {
            assert_eq!(status_with_token(&edge.rt, scope, &accepted).await, 200);
        }
    }

    assert_eq!(edge.rt.snapshot("a").await.len(), 2);
}

#[tokio::test]
async fn the_token_command_signs_as_anyone_with_the_secret_would() {
    let home = Home::new();
    let without_secret = home.run(&["token", "--run", "a", "--scope", "llm"]).await;
    assert_has(&without_secret.stderr, "no secret to sign with");

    home.configure(&format!("realtime_secret = '{SECRET}'"));
    for (scope, options, minutes) in [
        ("subscribe", &[][..], 15),
        ("publish", &[], 5),
        ("publish", &["--relay"], 75),
        ("llm", &["--user", "ada"], 75),
    ] {
        let mut args = vec!["token", "--run", "job:1", "--scope", scope];
        args.extend(options);
        let before = now();
        let printed = home.run(&args).await.ok().stdout;

        let expiry = claims(printed.trim())["exp"].as_i64().unwrap();
        let signed_at = expiry - minutes * 60;
        assert!((before..=now()).contains(&signed_at), "{args:?}");

        let mut payload = json!({"run": "job:1", "scope": scope, "exp": expiry});
        if let ["--user", user] = options {
            payload["user"] = json!(user);
        }
        assert_eq!(printed, sign(SECRET, payload) + "\n");
    }

    let bad_id = home.run(&["token", "--run", "a/b", "--scope", "llm"]).await;
    assert_eq!(bad_id.code, 2);
}

#[tokio::test]
async fn without_a_secret_health_says_so_and_the_rest_is_503() {
    let home = Home::new();
    let (_server, address) = home
        .serve(&mut home.command(&["edge", "--listen", "127.0.0.1:0"]))
        .await;
    let off = ChannelClient(address);
    let on = Edge::start("", &[]).await;

    for (rt, realtime) in [(&off, false), (&on.rt, true)] {
        let health = send_json(http().get(rt.url("/rt/health"))).await;
        assert_eq!(health, (200, json!({"ok": true, "realtime": realtime})));
        let elsewhere = refusal(http().get(rt.url("/anything"))).await;
        assert_eq!(elsewhere, (404, "not_found".into()));
    }

    let publishing = refusal(off.batch("a", events(0..1))).await;
    assert_eq!(publishing, (503, "realtime_off".into()));
    assert_eq!(Watcher::at(&off.view("a", "")).await.err(), Some(503));
}

#[tokio::test]
async fn a_batch_with_any_fault_is_refused_whole() {
    let edge = Edge::start("", &[]).await;
    let sized = |bytes: usize| json!({"type": "t", "x": "x".repeat(bytes - 19)});
    let after_a_good_one = |event: Value| json!({"events": [{"type": "good"}, event]}).to_string();

    for (body, status) in [
        (String::new(), 400),
        (r#"{"events": [{"type": "a"}"#.into(), 400),
        ("[[{\"type\": \"a\"}]]".into(), 400),
        ("{}".into(), 400),
        (r#"{"events": []}"#.into(), 400),
        (r#"{"events": {"type": "a"}}"#.into(), 400),
        (after_a_good_one(json!({"text": "x"})), 400),
        (after_a_good_one(json!({"type": 1})), 400),
        (after_a_good_one(json!(["type"])), 400),
        (after_a_good_one(Value::Null), 400),
        (json!({"events": events(0..101)}).to_string(), 413),
        (after_a_good_one(sized(4097)), 413),
        (
            after_a_good_one(json!({"type": "t", "x": "é".repeat(2100)})),
            413,
        ),
        (after_a_good_one(json!({"type": "é".repeat(65)})), 413),
    ] {
        let (actual, _) = refusal(edge.rt.post("a").body(body.clone())).await;
        assert_eq!(actual, status, "{body}");
    }
    assert_eq!(edge.rt.snapshot("a").await, [] as [Value; 0]);

    assert_eq!(sized(4096).to_string().len(), 4096);
    let largest = serde_json::to_string_pretty(&json!({"events": vec![sized(4096); 100]})).unwrap();
    assert_eq!(count_accepted(edge.rt.post("b").body(largest)).await, 100);

    let longest_id = "aZ0._:-".repeat(19)[..128].to_owned();
    edge.rt
        .publish(&longest_id, [json!({"type": "é".repeat(64)})])
        .await;

    for id in [longest_id + "x", "a%20b".into(), "é".into()] {
        assert_eq!(refusal(edge.rt.batch(&id, events(0..1))).await.0, 404);
    }
}

async fn check_protocol(settings: &str) {
    let edge = Edge::start(&format!("{settings}[channels]\nsize_mb = 1"), &[]).await;
    check_snapshots_and_cursors(&edge.rt).await;
    check_spelling(&edge.rt).await;
    check_retries_and_the_cap(&edge.rt).await;
}

async fn check_snapshots_and_cursors(rt: &ChannelClient) {
    let mut early = rt.watch("a", "").await;
    let empty_snapshot = early.text().await.unwrap();
    assert_eq!(empty_snapshot, r#"{"type":"snapshot","events":[]}"#);

    let receipt = rt.publish("a", events(0..70)).await;
    assert_eq!(
        receipt,
        json!({"ok": true, "accepted": 70, "subscribers": 1})
    );
    for n in 0..70 {
        let event = early.next().await;
        assert_eq!(event["n"], n);
        assert_eq!(event["seq"], n + 1);
    }

    let mut late = rt.watch("a", "").await;
    assert_eq!(numbers(&late.snapshot().await), Vec::from_iter(20..70));
    assert_eq!(rt.publish("a", events(70..71)).await["subscribers"], 2);
    assert_eq!(late.next().await["n"], 70);
    assert_eq!(rt.publish("b", events(0..1)).await["subscribers"], 0);

    // With a cursor there is no snapshot. A cursor past the head must be from an expired channel of
    // the same id, so it gets one after all.
    assert_eq!(rt.watch("a", "&after=0").await.next().await["seq"], 1);
    assert_eq!(rt.watch("a", "&after=68").await.next().await["seq"], 69);
    assert_eq!(rt.watch("a", "&after=72").await.snapshot().await.len(), 50);
}

/// Checks that numbers and escapes reach a viewer as they were spelled. The channel `a` must have
/// 71 events.
async fn check_spelling(rt: &ChannelClient) {
    let mut viewer = rt.watch("a", "").await;
    viewer.snapshot().await;

    let sent = concat!(
        "\u{feff}{\"events\": [{\r\n",
        r#"  "seq": 9, "type": "\u0000","#,
        "\r\n \"at\": \"noon\",\n",
        r#"  "big": [12345678901234567890123, 1.50], "half": "\ud83d \" \\", "#,
        r#""o": { "é": null }, "\"\u0041": 1}]}"#,
    );
    assert_eq!(send_json(rt.post("a").body(sent)).await.0, 200);

    let received = concat!(
        r#"{"seq":72,"at":"noon","type":"\u0000","big":[12345678901234567890123,1.50],"#,
        r#""half":"\ud83d \" \\","o":{"é":null},"\"A":1}"#,
    );
    assert_eq!(viewer.text().await.unwrap(), received);
}

async fn check_retries_and_the_cap(rt: &ChannelClient) {
    let small = |producer: &str, n: usize| numbered(rt.batch("c", events(n..n + 1)), producer, n);
    let retries = join_all((0..20).map(|_| count_accepted(small("p", 5)))).await;
    assert_eq!(retries.iter().sum::<u64>(), 1);

    for (producer, number, accepted) in [("p", 4, 1), ("p", 4, 0), ("q", 5, 1), ("p", 5, 0)] {
        assert_eq!(count_accepted(small(producer, number)).await, accepted);
    }
    let without_number = rt.batch("c", events(0..1)).header("producer-id", "p");
    assert_eq!(refusal(without_number).await.0, 400);
    assert_eq!(numbers(&rt.snapshot("c").await), [5, 4, 5]);

    let long_event = json!({"type": "log", "text": "x".repeat(4000)});
    let large = || rt.batch("c", vec![long_event.clone(); 100]);
    assert_eq!(send_json(large()).await.0, 200);
    assert_eq!(send_json(large()).await.0, 200);

    // A refused batch does not use up its number.
    let too_much = numbered(large(), "p", 6);
    assert_eq!(refusal(too_much).await, (413, "channel_full".into()));
    assert_eq!(count_accepted(small("p", 6)).await, 1);
    assert_eq!(rt.snapshot("c").await[49]["seq"], 204);
}

#[tokio::test]
async fn snapshots_cursors_spelling_retries_and_the_cap_hold_on_sqlite() {
    check_protocol("").await;
}

#[tokio::test]
async fn snapshots_cursors_spelling_retries_and_the_cap_hold_on_postgres() {
    check_protocol(&Postgres::start().settings()).await;
}

#[tokio::test]
async fn only_the_exact_ping_gets_a_pong_and_it_needs_no_database() {
    let postgres = Postgres::start();
    let proxy = DatabaseProxy::to(&postgres).await;
    let edge = Edge::start(&proxy.settings, &[]).await;
    let mut viewer = edge.rt.watch("a", "").await;
    viewer.snapshot().await;
    edge.rt.publish("a", events(0..1)).await;
    viewer.next().await;
    let cut = proxy.cut();

    for text in [r#"{"type": "ping"}"#, "nonsense", r#"{"type":"ping"}"#] {
        viewer.0.send(text.into()).await.unwrap();
    }
    assert_eq!(viewer.text().await.unwrap(), r#"{"type":"pong"}"#);

    drop(cut);
    while send_json(edge.rt.batch("a", events(1..2))).await.0 != 200 {}
    assert_eq!(viewer.next().await["n"], 1);
}

#[tokio::test]
async fn the_same_url_is_a_stream_that_resumes_by_its_last_id() {
    let edge = Edge::start("", &[]).await;
    edge.rt.publish("a", events(0..3)).await;
    let mut stream = edge.rt.stream("a", "").await;
    edge.rt.publish("a", events(3..4)).await;
    stream.until(|event| event["n"] == 3).await;

    let snapshot = stream.events[0]["events"].as_array().unwrap();
    assert_eq!(numbers(snapshot), [0, 1, 2]);
    assert_eq!(stream.events.len(), 2);

    let resume = http()
        .get(edge.rt.view("a", "&after=0"))
        .header("last-event-id", 2);
    let mut resumed = Stream::new(resume.send().await.unwrap());
    resumed.until(|event| event["n"] == 3).await;
    assert_eq!(numbers(&resumed.events), [2, 3]);
}

#[tokio::test]
async fn every_acknowledged_event_of_many_channels_is_there_after_a_kill() {
    let mut edge = Edge::start("", &[]).await;
    let channels: Vec<_> = (0..64).map(|n| format!("c{n}")).collect();
    let all_acknowledged = Cell::new(0);
    let client = http();

    // Publishes until the server is gone, and returns how many events it acknowledged.
    let produce = async |id: &String| {
        for n in 0..40 {
            let request = client
                .post(edge.rt.url(&format!("/rt/runs/{id}/events")))
                .bearer_auth(token(id, "publish"))
                .json(&json!({"events": events(n..n + 1)}));
            let Ok(response) = request.send().await else {
                return n;
            };

            assert_eq!(response.status(), 200);
            all_acknowledged.set(all_acknowledged.get() + 1);
        }
        40
    };
    let kill = async {
        until("many are stored", || all_acknowledged.get() > 600).await;
        edge.server.kill().await.unwrap();
    };
    let (counts, ()) = tokio::join!(join_all(channels.iter().map(produce)), kill);

    let (_server, rt) = edge.twin().await;
    for (id, acknowledged) in channels.iter().zip(counts) {
        let stored = numbers(&rt.snapshot(id).await);
        assert_eq!(stored, Vec::from_iter(0..stored.len() as u64), "{id}");

        // One more may have been stored, and its response lost.
        let possible = acknowledged..=acknowledged + 1;
        assert!(
            possible.contains(&stored.len()),
            "{id}: {acknowledged}, {stored:?}"
        );
    }
}

async fn check_expiry(settings: &str) {
    let mut edge = Edge::start(&format!("{settings}[channels]\nfinished_seconds = 5"), &[]).await;
    let status = |status| [json!({"type": "status", "status": status})];
    let finish = |rt: &ChannelClient| numbered(rt.batch("finished", status("succeeded")), "p", 0);

    edge.rt.publish("unfinished", status("running")).await;
    assert_eq!(count_accepted(finish(&edge.rt)).await, 1);
    edge.rt.publish("finished", events(0..1)).await;
    edge.server.kill().await.unwrap();

    // Neither new process set the deadline, and only one of them will do the deleting.
    let ((_one, here), (_other, there)) = tokio::join!(edge.twin(), edge.twin());
    let mut viewers = [
        here.watch("finished", "").await,
        there.watch("finished", "").await,
    ];
    for viewer in &mut viewers {
        assert_eq!(viewer.snapshot().await.len(), 2);
        let (more_events, closing) = viewer.rest().await;
        assert!(more_events.is_empty(), "{more_events:?}");
        assert_eq!(closing, (1000, "run expired".into()));
    }

    let resume = http()
        .get(here.view("finished", ""))
        .header("last-event-id", 2);
    assert_eq!(send_json(resume).await.0, 204);

    // The id starts again from 1, and has forgotten the batch's number.
    assert_eq!(count_accepted(finish(&here)).await, 1);
    let anew = there.snapshot("finished").await;
    assert_eq!(anew.len(), 1);
    assert_eq!(anew[0]["seq"], 1);
    assert_eq!(there.snapshot("unfinished").await.len(), 1);
}

#[tokio::test]
async fn a_finished_channel_stays_open_and_then_expires_across_a_restart_on_sqlite() {
    check_expiry("").await;
}

#[tokio::test]
async fn a_finished_channel_stays_open_and_then_expires_across_a_restart_on_postgres() {
    check_expiry(&Postgres::start().settings()).await;
}

#[tokio::test]
async fn a_quiet_foreign_channel_expires_and_a_runs_channel_does_not() {
    let settings = format!(
        "realtime_secret = '{SECRET}'\n[channels]\nquiet_seconds = 1\nfinished_seconds = 1"
    );
    let kiln = Kiln::with(&settings, [Reply::text("Hello")]).await;
    let rt = ChannelClient(kiln.address.clone());
    let run = kiln.send(&kiln.project("vanilla").await).await;
    let log = kiln.follow(&run).await.log().await;

    let (_, closing) = rt.watch("never-used", "").await.rest().await;
    assert_eq!(closing, (1000, "run expired".into()));
    assert_eq!(kiln.follow(&run).await.log().await.0, log.0);
}
