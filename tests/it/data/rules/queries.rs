//! Searches and summaries.

use super::*;

#[tokio::test]
async fn a_search_ignores_case_and_accents_and_takes_its_words_as_text() {
    let kiln = Kiln::without_browser("", []).await;
    let (_, app) = kiln.project_with_rules(json!({})).await;
    let member = kiln.owner().enter(&app).await;
    for (n, title, tags) in [
        (1, "Buy MILK", json!(["shop", 7])),
        (2, "Crème brûlée", json!(["Milk products"])),
        (3, "Große Straße, Łódź: 100%", json!([])),
    ] {
        member
            .create("tasks", json!({"n": n, "title": title, "tags": tags}))
            .await;
    }

    for (parameter, value, expected) in [
        ("search", "milk", json!([2, 1])),
        ("search", " BRULEE  milk", json!([2])),
        ("search", "cre\u{300}me", json!([2])),
        ("search", "STRASSE lodz", json!([3])),
        ("search", "%", json!([3])),
        ("search", "m_lk", json!([])),
        ("search", "title", json!([])),
        ("where", r#"{"title":{"contains":"milk"}}"#, json!([1])),
        ("where", r#"{"tags":{"contains":"shop"}}"#, json!([1])),
        ("where", r#"{"tags":{"contains":7}}"#, json!([1])),
        ("where", r#"{"tags":{"contains":"Milk"}}"#, json!([])),
        ("where", r#"{"n":{"nin":[1,3]}}"#, json!([2])),
    ] {
        assert_eq!(
            member.list("tasks", &[(parameter, value)], "n").await,
            expected,
            "{value}"
        );
    }

    let long = "a".repeat(201);
    for query in [
        format!("search={long}"),
        format!("search={}", "a+".repeat(21)),
        format!(r#"where={{"title":{{"contains":"{long}"}}}}"#),
    ] {
        assert_eq!(member.status(&format!("GET tasks?{query}")).await, 400);
    }
}

#[tokio::test]
async fn a_summary_counts_sums_and_averages_by_group() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln.project_with_rules(json!({})).await;
    let member = kiln.owner().enter(&app).await;
    let group = |group: Value, count: i64, sum: Value, avg: Value| json!({"group": group, "count": count, "sum": sum, "avg": avg});
    assert_eq!(
        member.summary("claims", &[]).await,
        json!([group(json!(null), 0, json!(null), json!(null))])
    );

    for claim in [
        json!({"kind": "tea", "amount": 0.1}),
        json!({"kind": "tea", "amount": 0.2}),
        json!({"kind": "car", "amount": 1000.1}),
        json!({"kind": "car", "amount": -1000}),
        json!({"kind": "car", "amount": "7"}),
        json!({}),
    ] {
        member.create("claims", claim).await;
    }

    let by_kind = member
        .summary(
            "claims",
            &[("groupBy", "kind"), ("sum", "amount"), ("avg", "amount")],
        )
        .await;
    let expected = [
        group(json!("car"), 3, json!(0.1), json!(0.05)),
        group(json!("tea"), 2, json!(0.3), json!(0.15)),
        group(json!(null), 1, json!(0), json!(null)),
    ];
    assert_eq!(by_kind, json!(expected));

    let filter = [("search", "TEA"), ("where", r#"{"amount":{"gt":0.1}}"#)];
    assert_eq!(member.summary("claims", &filter).await[0]["count"], 1);
    let by_owner = kiln
        .get(&format!("/projects/{project}/data/preview/claims/summary"))
        .await;
    assert_eq!(by_owner["items"][0]["count"], 6);

    let writes = vec![json!({"op": "create", "collection": "claims", "fields": {}}); 1000];
    member.send("POST ", json!({"writes": writes})).await;
    let too_many = member
        .send("GET claims/_summary?groupBy=id", json!({}))
        .await;
    assert_eq!(refused(too_many).2, "groupBy");
}
