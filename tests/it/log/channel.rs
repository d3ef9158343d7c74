//! The live channel's protocol, on foreign channels.

use futures_util::SinkExt;

use crate::support::*;

fn lines(numbers: std::ops::Range<usize>) -> Vec<Value> {
    numbers
        .map(|n| json!({"type": "progress", "n": n}))
        .collect()
}

fn numbers(events: &[Value]) -> Vec<u64> {
    events
        .iter()
        .map(|event| event["n"].as_u64().unwrap())
        .collect()
}

#[tokio::test]
async fn four_things_earn_a_401_on_both_routes() {
    let edge = Edge::start("", &[]).await;
    for (scope, others) in [
        ("publish", ["subscribe", "llm"]),
        ("subscribe", ["publish", "llm"]),
    ] {
        let status = async |token: &str| match scope {
            "publish" => {
                answer(
                    edge.rt
                        .post_with("a", token)
                        .json(&json!({"events": lines(0..1)})),
                )
                .await
                .0
            }
            _ => {
                let url = edge.rt.url(&format!("/rt/runs/a?token={token}"));
                let streamed = http().get(&url).send().await.unwrap().status().as_u16();
                assert_eq!(Watcher::at(&url).await.err().unwrap_or(200), streamed);
                streamed
            }
        };

        let good = token("a", scope);
        let later = now() + 600;
        let forged = format!(
            "{}.{}",
            good.rsplit_once('.').unwrap().0,
            token("b", scope).rsplit('.').next().unwrap()
        );

        for bad in [
            sign(
                "another secret",
                json!({"run": "a", "scope": scope, "exp": later}),
            ),
            forged,
            token("a", others[0]),
            token("a", others[1]),
            token("b", scope),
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
            assert_eq!(status(&bad).await, 401, "{bad}");
        }
        assert_eq!(status(&good).await, 200);
        assert_eq!(
            status(&sign(
                SECRET,
                json!({"exp": later as f64 + 0.5, "user": 7, "scope": scope, "run": "a"})
            ))
            .await,
            200
        );
    }
    assert_eq!(edge.rt.snapshot("a").await.len(), 2);
}

#[tokio::test]
async fn the_token_command_signs_as_anyone_with_the_secret_would() {
    let home = Home::new();
    assert_has(
        &home
            .run(&["token", "--run", "a", "--scope", "llm"])
            .await
            .stderr,
        "no secret to sign with",
    );

    home.configure(&format!("realtime_secret = '{SECRET}'"));
    for (args, minutes) in [
        ("subscribe", 15),
        ("publish", 5),
        ("publish --relay", 75),
        ("llm --user ada", 75),
    ] {
        let args = ["token", "--run", "job:1", "--scope"]
            .into_iter()
            .chain(args.split(' '))
            .collect::<Vec<_>>();
        let before = now();
        let printed = home.run(&args).await.ok().stdout;
        let exp = claims(printed.trim())["exp"].as_i64().unwrap();
        assert!((before..=now()).contains(&(exp - minutes * 60)), "{args:?}");

        let mut payload = json!({"run": "job:1", "scope": args[4], "exp": exp});
        payload
            .as_object_mut()
            .unwrap()
            .extend(args.get(6).map(|user| ("user".into(), json!(user))));
        assert_eq!(printed, sign(SECRET, payload) + "\n");
    }
    assert_eq!(
        home.run(&["token", "--run", "a/b", "--scope", "llm"])
            .await
            .code,
        2
    );
}

#[tokio::test]
async fn without_a_secret_health_says_so_and_the_rest_is_503() {
    let home = Home::new();
    let (_server, address) = home
        .serve(&mut home.command(&["edge", "--listen", "127.0.0.1:0"]))
        .await;
    let off = Rt(address);
    let on = Edge::start("", &[]).await;

    for (rt, realtime) in [(&off, false), (&on.rt, true)] {
        assert_eq!(
            answer(http().get(rt.url("/rt/health"))).await,
            (200, json!({"ok": true, "realtime": realtime}))
        );
        assert_eq!(
            refusal(http().get(rt.url("/anything"))).await,
            (404, "not_found".into())
        );
    }
    assert_eq!(
        refusal(off.batch("a", lines(0..1))).await,
        (503, "realtime_off".into())
    );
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
        (json!({"events": lines(0..101)}).to_string(), 413),
        (after_a_good_one(sized(4097)), 413),
        (
            after_a_good_one(json!({"type": "t", "x": "é".repeat(2100)})),
            413,
        ),
        (after_a_good_one(json!({"type": "é".repeat(65)})), 413),
    ] {
        assert_eq!(
            refusal(edge.rt.post("a").body(body.clone())).await.0,
            status,
            "{body}"
        );
    }
    assert_eq!(edge.rt.snapshot("a").await, [] as [Value; 0]);

    assert_eq!(sized(4096).to_string().len(), 4096);
    let largest = serde_json::to_string_pretty(&json!({"events": vec![sized(4096); 100]})).unwrap();
    assert_eq!(
        answer(edge.rt.post("b").body(largest)).await.1["accepted"],
        100
    );

    let longest_id = "aZ0._:-".repeat(19)[..128].to_owned();
    edge.rt
        .publish(&longest_id, [json!({"type": "é".repeat(64)})])
        .await;

    for id in [longest_id + "x", "a%20b".into(), "é".into()] {
        assert_eq!(refusal(edge.rt.batch(&id, lines(0..1))).await.0, 404);
    }
}

async fn the_protocol_holds(settings: &str) {
    let edge = Edge::start(&format!("{settings}[channels]\nsize_mb = 1"), &[]).await;
    let mut early = edge.rt.watch("a", "").await;
    assert_eq!(
        early.text().await.unwrap(),
        r#"{"type":"snapshot","events":[]}"#
    );
    assert_eq!(
        edge.rt.publish("a", lines(0..70)).await,
        json!({"ok": true, "accepted": 70, "subscribers": 1})
    );

    for n in 0..70 {
        let event = early.next().await;
        assert_eq!((&event["n"], &event["seq"]), (&json!(n), &json!(n + 1)));
    }

    let mut late = edge.rt.watch("a", "").await;
    assert_eq!(numbers(&late.snapshot().await), Vec::from_iter(20..70));
    assert_eq!(edge.rt.publish("a", lines(70..71)).await["subscribers"], 2);
    assert_eq!(late.next().await["n"], 70);
    assert_eq!(edge.rt.publish("b", lines(0..1)).await["subscribers"], 0);

    // With a cursor there is no snapshot, unless the cursor is from before the channel was made anew.
    assert_eq!(edge.rt.watch("a", "&after=0").await.next().await["seq"], 1);
    assert_eq!(
        edge.rt.watch("a", "&after=68").await.next().await["seq"],
        69
    );
    assert_eq!(
        edge.rt.watch("a", "&after=72").await.snapshot().await.len(),
        50
    );

    let typed = "\u{feff}{\"events\": [{\r\n  \"seq\": 9, \"type\": \"\\u0000\",\r\n \"at\": \"noon\",
        \"big\": [12345678901234567890123, 1.50], \"half\": \"\\ud83d \\\" \\\\\", \"o\": { \"é\": null }, \"\\\"\\u0041\": 1}]}";
    assert_eq!(answer(edge.rt.post("a").body(typed)).await.0, 200);

    let kept = r#"{"seq":72,"at":"noon","type":"\u0000","big":[12345678901234567890123,1.50],"half":"\ud83d \" \\","o":{"é":null},"\"A":1}"#;
    assert_eq!(late.text().await.unwrap(), kept);

    let numbered = |producer: &str, number: usize| {
        edge.rt
            .batch("c", lines(number..number + 1))
            .header("producer-id", producer)
            .header("producer-seq", number)
    };
    let retries = futures_util::future::join_all((0..20).map(|_| answer(numbered("p", 5)))).await;
    assert_eq!(
        retries
            .iter()
            .map(|(_, body)| body["accepted"].as_u64().unwrap())
            .sum::<u64>(),
        1
    );

    for (producer, number, accepted) in [("p", 4, 1), ("p", 4, 0), ("q", 5, 1), ("p", 5, 0)] {
        assert_eq!(
            answer(numbered(producer, number)).await.1["accepted"],
            accepted
        );
    }
    assert_eq!(
        refusal(edge.rt.batch("c", lines(0..1)).header("producer-id", "p"))
            .await
            .0,
        400
    );
    assert_eq!(numbers(&edge.rt.snapshot("c").await), [5, 4, 5]);

    let bulk = || {
        edge.rt.batch(
            "c",
            vec![json!({"type": "log", "text": "x".repeat(4000)}); 100],
        )
    };
    assert_eq!([answer(bulk()).await.0, answer(bulk()).await.0], [200, 200]);

    let too_much = bulk().header("producer-id", "p").header("producer-seq", 6);
    assert_eq!(refusal(too_much).await, (413, "channel_full".into()));
    assert_eq!(answer(numbered("p", 6)).await.1["accepted"], 1);
    assert_eq!(edge.rt.snapshot("c").await[49]["seq"], 204);
}

#[tokio::test]
async fn snapshots_cursors_spelling_retries_and_the_cap_hold_on_sqlite() {
    the_protocol_holds("").await;
}

#[tokio::test]
async fn snapshots_cursors_spelling_retries_and_the_cap_hold_on_postgres() {
    the_protocol_holds(&Postgres::start().settings()).await;
}

#[tokio::test]
async fn only_the_exact_ping_gets_a_pong_and_it_needs_no_database() {
    let postgres = Postgres::start();
    let cable = Cable::to(&postgres).await;
    let edge = Edge::start(&cable.settings, &[]).await;
    let mut viewer = edge.rt.watch("a", "").await;
    viewer.snapshot().await;
    edge.rt.publish("a", lines(0..1)).await;
    viewer.next().await;
    let cut = cable.cut();

    for text in [r#"{"type": "ping"}"#, "nonsense", r#"{"type":"ping"}"#] {
        viewer.0.send(text.into()).await.unwrap();
    }
    assert_eq!(viewer.text().await.unwrap(), r#"{"type":"pong"}"#);

    drop(cut);
    while answer(edge.rt.batch("a", lines(1..2))).await.0 != 200 {}
    assert_eq!(viewer.next().await["n"], 1);
}

#[tokio::test]
async fn the_same_url_is_a_stream_that_resumes_by_its_last_id() {
    let edge = Edge::start("", &[]).await;
    edge.rt.publish("a", lines(0..3)).await;
    let mut stream = edge.rt.stream("a", "").await;
    edge.rt.publish("a", lines(3..4)).await;
    stream.until(|event| event["n"] == 3).await;
    assert_eq!(
        (
            numbers(stream.events[0]["events"].as_array().unwrap()),
            stream.events.len()
        ),
        (vec![0, 1, 2], 2)
    );

    let mut resumed = Stream::new(
        http()
            .get(edge.rt.view("a", "&after=0"))
            .header("last-event-id", 2)
            .send()
            .await
            .unwrap(),
    );
    resumed.until(|event| event["n"] == 3).await;
    assert_eq!(numbers(&resumed.events), [2, 3]);
}

#[tokio::test]
async fn what_many_channels_were_told_is_stored_is_there_after_a_kill() {
    let mut edge = Edge::start("", &[]).await;
    let channels = Vec::from_iter((0..64).map(|n| format!("c{n}")));
    let told = std::cell::Cell::new(0);
    let client = http();
    let produce = async |id: &String| {
        for n in 0..40 {
            let request = client
                .post(edge.rt.url(&format!("/rt/runs/{id}/events")))
                .bearer_auth(token(id, "publish"));
            match request
                .json(&json!({"events": lines(n..n + 1)}))
                .send()
                .await
            {
                Ok(response) => assert_eq!(response.status(), 200),
                Err(_) => return n,
            }

            told.set(told.get() + 1);
        }
        40
    };

    let kill = async {
        until("many are stored", || told.get() > 600).await;
        edge.server.kill().await.unwrap();
    };

    let (counts, ()) = tokio::join!(
        futures_util::future::join_all(channels.iter().map(produce)),
        kill
    );

    let (_server, rt) = edge.twin().await;
    for (id, told) in channels.iter().zip(counts) {
        let stored = numbers(&rt.snapshot(id).await);
        // The last one may have been stored, and its answer lost.
        assert!(
            [told, told + 1].contains(&stored.len()),
            "{id}: {told}, {stored:?}"
        );
        assert!(
            stored.iter().copied().eq(0..stored.len() as u64),
            "{id}: {stored:?}"
        );
    }
}

async fn expiry_holds(settings: &str) {
    let mut edge = Edge::start(&format!("{settings}[channels]\nfinished_seconds = 5"), &[]).await;
    let done = [json!({"type": "status", "status": "succeeded"})];
    edge.rt
        .publish(
            "unfinished",
            [json!({"type": "status", "status": "running"})],
        )
        .await;

    let numbered = |rt: &Rt| {
        rt.batch("finished", done.clone())
            .header("producer-id", "p")
            .header("producer-seq", 0)
    };
    assert_eq!(answer(numbered(&edge.rt)).await.1["accepted"], 1);

    edge.rt.publish("finished", lines(0..1)).await;
    edge.server.kill().await.unwrap();

    // Neither process set the deadline, and only one of them will do the deleting.
    let ((_one, here), (_other, there)) = tokio::join!(edge.twin(), edge.twin());
    let mut viewers = [
        here.watch("finished", "").await,
        there.watch("finished", "").await,
    ];
    for viewer in &mut viewers {
        assert_eq!(viewer.snapshot().await.len(), 2);
        assert_eq!(
            viewer.rest().await,
            (Vec::new(), (1000, "run expired".into()))
        );
    }
    assert_eq!(
        answer(
            http()
                .get(here.view("finished", ""))
                .header("last-event-id", 2)
        )
        .await
        .0,
        204
    );
    assert_eq!(answer(numbered(&here)).await.1["accepted"], 1);
    assert_eq!(
        there
            .snapshot("finished")
            .await
            .iter()
            .map(|event| &event["seq"])
            .collect::<Vec<_>>(),
        [1]
    );
    assert_eq!(there.snapshot("unfinished").await.len(), 1);
}

#[tokio::test]
async fn a_finished_channel_stays_open_and_then_expires_across_a_restart_on_sqlite() {
    expiry_holds("").await;
}

#[tokio::test]
async fn a_finished_channel_stays_open_and_then_expires_across_a_restart_on_postgres() {
    expiry_holds(&Postgres::start().settings()).await;
}

#[tokio::test]
async fn a_channel_that_never_finishes_expires_when_it_has_been_quiet_and_a_run_of_ours_does_not() {
    let settings = format!(
        "realtime_secret = '{SECRET}'\n[channels]\nquiet_seconds = 1\nfinished_seconds = 1"
    );
    let kiln = Kiln::with(&settings, [Reply::text("Hello")]).await;
    let rt = Rt(kiln.address.clone());
    let run = kiln.send(&kiln.project("vanilla").await).await;
    let log = kiln.follow(&run).await.log().await;
    assert_eq!(
        rt.watch("never-used", "").await.rest().await.1,
        (1000, "run expired".into())
    );
    assert_eq!(kiln.follow(&run).await.log().await.0, log.0);
}
