//! An app's data, as its owner browses, changes and exports it.

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};

use crate::support::*;

#[tokio::test]
async fn the_owner_browses_changes_and_deletes_whatever_the_rules_say() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln
        .ruled(json!({"notes": "creator", "unused": "anyone"}))
        .await;
    let member = kiln.member("other@example.com").await.enter(&app).await;
    let first = member.create("notes", json!({"n": 1})).await;
    let second = member.create("notes", json!({"n": 2})).await;
    let data = async |verb: &str, rest: &str| {
        kiln.cli(format!("data {verb} {project} {rest}").trim_end())
            .await
    };
    let collections = data("list", "--json").await.json()["collections"].clone();
    assert_eq!(
        collections[0],
        json!({"name": "notes", "documents": 2, "bytes": 214, "read": "creator", "write": "creator"})
    );
    assert_eq!(collections[1]["name"], "unused");
    assert_eq!(
        data("list", "--site --json").await.json()["collections"],
        json!([])
    );

    assert_eq!(
        data("set", &format!(r#"notes {first} {{"n":3}}"#))
            .await
            .json()["_creatorEmail"],
        "other@example.com"
    );
    assert_eq!(
        each(
            &json!({"items": data("list", "notes --order -n --json").await.json()}),
            "id"
        ),
        [&first, &second]
    );
    assert!(
        !data("list", r#"notes --where {"n":2}"#)
            .await
            .ok()
            .stdout
            .contains(&first)
    );

    for slip in ["notes", "notes .", "notes doc_none"] {
        assert_ne!(data("delete", slip).await.code, 0, "{slip}");
    }

    data("delete", &format!("notes {second}")).await.ok();
    assert_eq!(member.list("notes", &[], "n").await, json!([3]));

    data("delete", "notes --all").await.ok();
    assert_eq!(data("export", "notes").await.json(), json!([]));
}

#[tokio::test]
async fn an_export_is_whole_and_its_csv_holds_no_formula() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln.ruled(json!({"form": {"write": "anyone"}})).await;
    let stranger = kiln.stranger(&app);
    let hostile = json!({"=name": "=1+1", "note": "é \"a\";@b\r\n\t+c", "sum": -1.5, "tags": ["x"], "ok": true});
    let id = stranger.create("form", hostile).await;
    let wide = |from: usize| {
        (from..from + 100)
            .map(|n| (format!("f{n}"), n))
            .collect::<Value>()
    };

    for from in [0, 100] {
        stranger.create("form", wide(from)).await;
    }

    for _ in 0..11 {
        join_all((0..50).map(|n| stranger.create("form", json!({"sum": n})))).await;
    }

    let all = kiln
        .cli(&format!("data export {project} form"))
        .await
        .json();
    assert_eq!(
        (all.as_array().unwrap().len(), &all[0]["=name"]),
        (553, &json!("=1+1"))
    );

    let csv = kiln
        .cli(&format!("data export {project} form --csv"))
        .await
        .ok()
        .stdout;
    let rows: Vec<_> = csv.split_terminator("\r\n").collect();
    assert!(
        rows[0].starts_with("\u{feff}\"id\",\"'=name\",\"note\",\"sum\","),
        "{}",
        rows[0]
    );
    assert!(
        rows[1].starts_with(&format!(
            "{id},\"'=1+1\",\"é \"\"a\"\";'@b\n' +c\",-1.5,\"[\"\"x\"\"]\",true,"
        )),
        "{}",
        rows[1]
    );
    assert_has(rows[3], r#"""f199"":199"#);
    assert_eq!((rows.len(), rows[553].split(',').count()), (554, 206));

    kiln.cli(&format!("data delete {project} form --all"))
        .await
        .ok();
    assert_eq!(
        kiln.get(&format!("/projects/{project}/data/preview")).await["collections"][0]["bytes"],
        0
    );
}

/// Fields whose numbers a double, or a 64-bit integer, would not give back as they are written.
const NUMBERS: &str = r#""long":1234567890123456789,"huge":123456789012345678901234567890,"fine":0.10000000000000000001,"power":1e3,"inner":{"b":[1.0,-0,2.50,1E+2],"2":"a \"1.0\" é"}"#;

/// Sends a request that must succeed, and gives the answer as text, since parsing it would round its numbers.
async fn answer_text(request: RequestBuilder) -> String {
    request
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .text()
        .await
        .unwrap()
}

#[tokio::test]
async fn numbers_keep_their_bytes_through_every_write_read_export_and_live_change() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln.ruled(json!({"rows": "anyone"})).await;
    let visitor = kiln.stranger(&app);
    let stream = visitor
        .request(Method::GET, "/_data/rows")
        .header("accept", "text/event-stream");
    let mut stream = stream.send().await.unwrap();

    let spaced = NUMBERS.replace(',', " ,\r\n\t").replace('é', "\\u00e9");
    let created = answer_text(
        visitor
            .request(Method::POST, "/_data/rows")
            .body(format!("{{{spaced}}}")),
    )
    .await;
    assert_has(&created, NUMBERS);

    let document: Value = serde_json::from_str(&created).unwrap();
    let id = text(&document["id"]);

    let mut frames = Vec::new();
    while !frames.ends_with(b"}\n\n") {
        frames.extend(stream.chunk().await.unwrap().unwrap());
    }
    assert_has(&String::from_utf8(frames).unwrap(), NUMBERS);

    let as_app = |method| visitor.request(method, &format!("/_data/rows/{id}"));
    let as_owner = |method| {
        kiln.api(
            method,
            &format!("/projects/{project}/data/preview/rows/{id}"),
        )
    };
    for request in [&as_app as &dyn Fn(Method) -> RequestBuilder, &as_owner] {
        assert_has(
            &answer_text(request(Method::PATCH).json(&json!({"title": "Patched"}))).await,
            NUMBERS,
        );

        let edited = answer_text(request(Method::GET))
            .await
            .replace("Patched", "Put");
        let replaced = answer_text(
            request(Method::PUT)
                .header("content-type", "application/json")
                .body(edited),
        )
        .await;
        assert_has(&replaced, &format!(r#"{NUMBERS},"title":"Put""#));
    }
    assert_has(
        &answer_text(visitor.request(Method::GET, "/_data/rows")).await,
        NUMBERS,
    );

    let data = async |verb: &str, rest: &str| {
        kiln.cli(&format!("data {verb} {project} {rest}"))
            .await
            .ok()
            .stdout
    };
    let printed = data("set", &format!(r#"rows {id} {{"price":19.90}}"#)).await;
    for output in [printed, data("list", "rows --json").await] {
        assert_has(&output, r#""huge": 123456789012345678901234567890,"#);
        assert_has(&output, r#""price": 19.90,"#);
    }
    assert_has(&data("list", "rows").await, "0.10000000000000000001");
    assert_has(&data("export", "rows").await, NUMBERS);

    let cells = r#",1234567890123456789,123456789012345678901234567890,0.10000000000000000001,1e3,"{""b"":[1.0,-0,2.50,1E+2],"#;
    assert_has(&data("export", "rows --csv").await, cells);

    let beyond_a_double = as_app(Method::PATCH).body(r#"{"n":[1e999]}"#);
    assert_eq!(refusal(beyond_a_double).await.0, 400);
}

#[tokio::test]
async fn a_filter_tells_a_long_number_from_its_neighbours() {
    let kiln = Kiln::start([]).await;
    let (_, app) = kiln.ruled(json!({"rows": "anyone"})).await;
    let visitor = kiln.stranger(&app);
    let create = async |name: &str, n: &str| {
        answer_text(
            visitor
                .request(Method::POST, "/_data/rows")
                .body(format!(r#"{{"name":"{name}","n":{n}}}"#)),
        )
        .await
    };

    let names = async |test: &str| {
        let filter = format!(r#"{{"n":{test}}}"#);
        let found = visitor
            .list(
                "rows",
                &[("where", &filter), ("order", "name"), ("limit", "2")],
                "name",
            )
            .await;
        found
            .as_array()
            .unwrap()
            .iter()
            .map(text)
            .collect::<String>()
    };

    for (name, n) in [
        ("a", "1234567890123456788"),
        ("b", "1234567890123456789"),
        ("c", "1234567890123456790"),
        ("d", "-0.10000000000000000001"),
        ("e", "-0.1"),
        ("f", "1e3"),
        ("g", r#""text""#),
    ] {
        create(name, n).await;
    }

    for (test, wanted) in [
        ("1234567890123456789", "b"),
        ("12345678901234567.890e2", "b"),
        (r#"{"ne":1234567890123456789}"#, "acdefg"),
        (r#"{"gt":1234567890123456789}"#, "c"),
        (r#"{"gte":1234567890123456789}"#, "bc"),
        (r#"{"lt":1234567890123456789}"#, "adef"),
        (r#"{"lte":-0.10000000000000000001}"#, "d"),
        (r#"{"in":[1234567890123456790,1000,"text"]}"#, "cfg"),
        // This is what JavaScript sends for any of the three.
        ("1234567890123456800", "abc"),
    ] {
        assert_eq!(names(test).await, wanted, "{test}");
    }

    // More neighbours than the store reads at once come before the document that is asked for.
    for _ in 0..5 {
        join_all((0..42).map(|_| create("a", "1234567890123456788"))).await;
    }
    assert_eq!(names("1234567890123456789").await, "b");
}
