//! Several writes that are made together or not at all.

use super::*;

fn create(collection: &str, fields: Value) -> Value {
    json!({"op": "create", "collection": collection, "fields": fields})
}

#[tokio::test]
async fn a_batch_is_made_in_order_and_a_refused_one_leaves_nothing() {
    let kiln = Kiln::without_browser("", []).await;
    let rules =
        json!({"stock": {"fields": {"n": "number"}, "unique": ["n"]}, "log": {"delete": "nobody"}});
    let (project, app) = kiln.project_with_rules(rules).await;
    let member = kiln.owner().enter(&app).await;
    let item = member.create("stock", json!({"n": 1})).await;
    let gone = member.create("stock", json!({"n": 2})).await;
    let entry = member.create("log", json!({})).await;
    let update = |n: i64, version: i64| json!({"op": "update", "collection": "stock", "id": item, "fields": {"n": n}, "version": version});
    let delete =
        |collection: &str, id: &str| json!({"op": "delete", "collection": collection, "id": id});

    let good = [
        update(5, 1),
        update(6, 2),
        delete("stock", &gone),
        create("log", json!({})),
    ];
    let before = kiln.get(&format!("/projects/{project}/data/preview")).await;
    let mut stream = member.follow("").await;

    for (bad, status, index) in [
        (update(7, 1), 409, json!(4)),
        (create("stock", json!({"n": 6})), 409, json!(4)),
        (create("stock", json!({"n": "six"})), 400, json!(4)),
        (delete("stock", &gone), 404, json!(4)),
        (delete("stock", &entry), 404, json!(4)),
        (
            json!({"op": "update", "collection": "stock", "fields": {}}),
            400,
            json!(4),
        ),
        (delete("log", &entry), 403, json!(null)),
        (
            json!({"op": "replace", "collection": "stock"}),
            400,
            json!(null),
        ),
    ] {
        let writes = [good.as_slice(), std::slice::from_ref(&bad)].concat();
        let (actual, body) = member.send("POST ", json!({"writes": writes})).await;
        assert_eq!(
            (actual, &body["error"]["details"]["index"]),
            (status, &index),
            "{bad}: {body}"
        );
    }
    assert_eq!(
        kiln.get(&format!("/projects/{project}/data/preview")).await,
        before
    );

    let (status, result) = member.send("POST ", json!({"writes": good})).await;
    assert_eq!(status, 200, "{result}");
    let versions: Vec<_> = result["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item["_version"])
        .collect();
    assert_eq!(json!(versions), json!([2, 3, null, 1]));
    assert_eq!(member.list("stock", &[], "n").await, json!([6]));

    stream.until(|event| event["collection"] == "log").await;
    assert_eq!(stream.events.len(), 4);
}

#[tokio::test]
async fn a_batch_has_a_thousand_writes_at_most_and_counts_against_the_limits() {
    let kiln = Kiln::without_browser(
        "[data]\ndocuments = 1500\nvisitor_writes_per_minute = 45",
        [],
    )
    .await;
    let (_, app) = kiln.project_with_rules(json!({})).await;
    let member = kiln.owner().enter(&app).await;
    let send = async |count: i64| {
        let writes: Vec<_> = (0..count)
            .map(|n| create("rows", json!({"n": n})))
            .collect();
        refused(member.send("POST ", json!({"writes": writes})).await)
    };

    assert_eq!(send(1001).await.2, "writes");
    assert_eq!(send(1000).await.0, 200);
    assert_eq!(send(1000).await.1, "data_full");
    assert_eq!(send(400).await.1, "rate_limited");

    let in_order: Vec<_> = (0..1000).collect();
    assert_eq!(
        member
            .list("rows", &[("order", "id"), ("limit", "200")], "n")
            .await,
        json!(in_order)
    );
}

#[tokio::test]
async fn a_short_batch_of_a_stranger_cannot_make_much_work() {
    let kiln = Kiln::without_browser("", []).await;
    let (_, app) = kiln.project_with_rules(json!({"wall": "anyone"})).await;
    let stranger = kiln.stranger(&app);
    let addresses =
        |count: usize| json!({"to": Vec::from_iter((0..count).map(|n| format!("{n}@a")))});

    assert_eq!(stranger.send("POST wall", addresses(1001)).await.0, 400);
    let id = stranger.create("wall", addresses(1000)).await;

    let touch = json!({"op": "update", "collection": "wall", "id": id, "fields": {}});
    assert_eq!(
        stranger
            .send("POST ", json!({"writes": vec![&touch; 10]}))
            .await
            .0,
        200
    );
    assert_eq!(
        refused(
            stranger
                .send("POST ", json!({"writes": vec![&touch; 30]}))
                .await
        )
        .2,
        "writes"
    );
}
