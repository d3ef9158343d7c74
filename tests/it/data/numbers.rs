//! Numbers in documents keep the text that they were written with.

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};

use crate::support::*;

/// Fields whose numbers a double, or a 64-bit integer, would not give back as they are written.
const NUMBERS: &str = concat!(
    r#""long":1234567890123456789,"huge":123456789012345678901234567890,"#,
    r#""fine":0.10000000000000000001,"power":1e3,"#,
    r#""inner":{"b":[1.0,-0,2.50,1E+2],"2":"a \"1.0\" é"}"#,
);

/// Sends a request that must succeed, and returns the body as text. Parsing would round numbers.
async fn response_text(request: RequestBuilder) -> String {
    let response = request.send().await.unwrap().error_for_status().unwrap();
    response.text().await.unwrap()
}

#[tokio::test]
async fn numbers_keep_their_bytes_through_every_write_read_export_and_live_change() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln.project_with_rules(json!({"rows": "anyone"})).await;
    let visitor = kiln.stranger(&app);
    let stream = visitor
        .request(Method::GET, "/_data/rows")
        .header("accept", "text/event-stream");
    let mut stream = stream.send().await.unwrap();

    let spaced = NUMBERS.replace(',', " ,\r\n\t").replace('é', "\\u00e9");
    let create = visitor.request(Method::POST, "/_data/rows");
    let created = response_text(create.body(format!("{{{spaced}}}"))).await;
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
        let patch = request(Method::PATCH).json(&json!({"title": "Patched"}));
        assert_has(&response_text(patch).await, NUMBERS);

        let current = response_text(request(Method::GET)).await;
        let put = request(Method::PUT)
            .header("content-type", "application/json")
            .body(current.replace("Patched", "Put"));
        assert_has(
            &response_text(put).await,
            &format!(r#"{NUMBERS},"title":"Put""#),
        );
    }
    let list = visitor.request(Method::GET, "/_data/rows");
    assert_has(&response_text(list).await, NUMBERS);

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

    let cells = concat!(
        ",1234567890123456789,123456789012345678901234567890,0.10000000000000000001,1e3,",
        r#""{""b"":[1.0,-0,2.50,1E+2],"#,
    );
    assert_has(&data("export", "rows --csv").await, cells);

    let beyond_a_double = as_app(Method::PATCH).body(r#"{"n":[1e999]}"#);
    assert_eq!(refusal(beyond_a_double).await.0, 400);
}

#[tokio::test]
async fn a_filter_tells_a_long_number_from_its_neighbours() {
    let kiln = Kiln::without_browser("", []).await;
    let (_, app) = kiln.project_with_rules(json!({"rows": "anyone"})).await;
    let visitor = kiln.stranger(&app);
    let create = async |name: &str, n: &str| {
        let request = visitor.request(Method::POST, "/_data/rows");
        response_text(request.body(format!(r#"{{"name":"{name}","n":{n}}}"#))).await
    };
    let matching_names = async |condition: &str| {
        let filter = format!(r#"{{"n":{condition}}}"#);
        let query = [("where", &*filter), ("order", "name"), ("limit", "2")];
        let names = visitor.list("rows", &query, "name").await;
        names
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

    for (condition, expected) in [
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
        assert_eq!(matching_names(condition).await, expected, "{condition}");
    }

    // More neighbours than the store reads at once come before the document that is asked for.
    for _ in 0..5 {
        join_all((0..42).map(|_| create("a", "1234567890123456788"))).await;
    }
    assert_eq!(matching_names("1234567890123456789").await, "b");
}
