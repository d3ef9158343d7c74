//! The routes under `/_data/`: storing documents, listing them, and the rules of data.json.

use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn documents_on_sqlite() {
    a_document_is_kept_as_given_and_changes_only_from_the_version_that_was_read("").await;
}

#[tokio::test]
async fn documents_on_postgres() {
    a_document_is_kept_as_given_and_changes_only_from_the_version_that_was_read(
        &Postgres::start().settings(),
    )
    .await;
}

async fn a_document_is_kept_as_given_and_changes_only_from_the_version_that_was_read(
    settings: &str,
) {
    let kiln = Kiln::without_browser(settings, []).await;
    let (_, app) = kiln.project_with_rules(json!({})).await;
    let visitor = kiln.owner().enter(&app).await;
    let fields = json!({
        "z": "é\u{0}'; --",
        "a\u{0}": [1, {"b": null}],
        "n": 0.1 + 0.2,
        "big": u64::MAX,
        "none": null,
    });

    let (status, created) = visitor.send("POST tasks", fields.clone()).await;
    assert_eq!(status, 201);
    assert_eq!(created["_version"], 1);
    assert_eq!(created["_creatorEmail"], "owner@example.com");

    let id = text(&created["id"]);
    let [get, put, patch] = ["GET", "PUT", "PATCH"].map(|method| format!("{method} tasks/{id}"));
    let (_, mut document) = visitor.send(&get, json!({})).await;
    assert_eq!(document, created);
    let stored_fields = document.as_object().unwrap().iter().skip(1).take(5);
    assert!(stored_fields.eq(fields.as_object().unwrap()));

    // Of several writers who have read the same version, one wins.
    document["n"] = json!(2);
    let writes = (0..8).map(async |_| visitor.send(&put, document.clone()).await.0);
    let mut statuses = join_all(writes).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);
    assert_eq!(visitor.status(&put).await, 428);

    let change = json!({"z": null, "_creator": "forged"});
    let (_, patched) = visitor.send(&patch, change).await;
    assert_eq!(patched["z"], Value::Null);
    assert_eq!(patched["n"], 2);
    assert_eq!(patched["_version"], 3);
    assert_eq!(patched["_creator"], created["_creator"]);

    let (_, replaced) = visitor.send(&put, json!({"only": 1, "_version": 3})).await;
    assert_eq!(replaced.get("n"), None);
    let by_old_value = [("where", r#"{"n":2}"#)];
    assert_eq!(visitor.list("tasks", &by_old_value, "id").await, json!([]));

    for (etag, expected) in [("\"3\"", 412), ("W/\"4\"", 204)] {
        let delete = visitor.request(Method::DELETE, &format!("/_data/tasks/{id}"));
        assert_eq!(send_json(delete.header("if-match", etag)).await.0, expected);
    }
    assert_eq!(visitor.status(&get).await, 404);
    assert_eq!(visitor.status(&patch).await, 404);
}

#[tokio::test]
async fn lists_on_sqlite() {
    lists_are_filtered_ordered_and_paged("").await;
}

#[tokio::test]
async fn lists_on_postgres() {
    lists_are_filtered_ordered_and_paged(&Postgres::start().settings()).await;
}

async fn lists_are_filtered_ordered_and_paged(settings: &str) {
    let kiln = Kiln::without_browser(settings, []).await;
    let visitor = kiln.stranger(&kiln.project_with_rules(json!({"rows": "anyone"})).await.1);
    let long_text = |end: &str| json!("x".repeat(300) + end);
    let values = [
        json!(10),
        json!(2),
        json!(-1.5),
        json!(2.0),
        json!("a"),
        json!("B"),
        Value::Null,
        json!(true),
        long_text("1"),
        long_text("2"),
    ];
    for (n, value) in values.iter().enumerate() {
        visitor.create("rows", json!({"n": n, "v": value})).await;
    }

    visitor.create("rows", json!({"n": 10})).await;
    let short_values = json!({"n": {"in": [0, 1, 2, 3, 4, 5, 6, 7, 10]}});

    for (filter, order, expected) in [
        (json!({}), "", json!([10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0])),
        (
            short_values.clone(),
            "v",
            json!([7, 2, 1, 3, 0, 5, 4, 6, 10]),
        ),
        (short_values, "-v", json!([4, 5, 0, 3, 1, 2, 7, 10, 6])),
        (json!({"v": 2}), "_createdAt", json!([1, 3])),
        (json!({"v": {"gt": -2, "lte": 2}}), "-n", json!([3, 2, 1])),
        (json!({"v": {"gte": 10}}), "", json!([0])),
        (json!({"v": {"lt": "b"}}), "v", json!([5, 4])),
        (json!({"v": null}), "n", json!([6, 10])),
        (
            json!({"v": {"ne": null}, "n": {"gt": 5}}),
            "n",
            json!([7, 8, 9]),
        ),
        (
            json!({"v": {"ne": 2}, "n": {"lt": 7}}),
            "id",
            json!([0, 2, 4, 5, 6]),
        ),
        (
            json!({"v": {"in": [null, true, "a"]}}),
            "n",
            json!([4, 6, 7, 10]),
        ),
        (json!({"v": {"in": []}}), "", json!([])),
        (json!({"v": long_text("2")}), "", json!([9])),
        (json!({"v') OR 1=1 --": 1}), "", json!([])),
    ] {
        for limit in ["1", "2", "7", "200"] {
            let query = [
                ("where", &*filter.to_string()),
                ("order", order),
                ("limit", limit),
            ];
            let listed = visitor.list("rows", &query, "n").await;
            assert_eq!(listed, expected, "{query:?}");
        }
    }

    for query in [
        "done=true",
        "where=done",
        r#"where={"v":{"like":1}}"#,
        r#"where={"v":[1]}"#,
        "order=_creatorEmail",
        "limit=201",
        "limit=0",
        "cursor=.%00",
    ] {
        let status = visitor.status(&format!("GET rows?{query}")).await;
        assert_eq!(status, 400, "{query}");
    }
}

#[tokio::test]
async fn each_rule_is_enforced_and_a_form_takes_what_it_does_not_show() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({
        "form": {"read": "members", "write": "anyone"},
        "notes": "creator",
        "wall": {"read": "anyone", "write": "creator"},
    });
    let (project, app) = kiln.project_with_rules(rules).await;
    let author = kiln.owner().enter(&app).await;
    let other = kiln.member("other@example.com").await.enter(&app).await;
    let stranger = kiln.stranger(&app);

    // Each row says whether the author's document is listed, and then gives the statuses of a get,
    // a create, an update and a delete.
    for (collection, visitor, is_listed, expected) in [
        ("unruled", &stranger, false, [401, 401, 401, 401]),
        ("unruled", &other, true, [200, 201, 200, 204]),
        ("form", &stranger, false, [401, 201, 401, 401]),
        ("form", &other, true, [200, 201, 200, 204]),
        ("notes", &stranger, false, [401, 401, 401, 401]),
        ("notes", &other, false, [404, 201, 404, 404]),
        ("notes", &author, true, [200, 201, 200, 204]),
        ("wall", &stranger, true, [200, 401, 401, 401]),
        ("wall", &other, true, [200, 201, 403, 403]),
        ("wall", &author, true, [200, 201, 200, 204]),
    ] {
        let id = author.create(collection, json!({})).await;
        let (_, page) = visitor.send(&format!("GET {collection}"), json!({})).await;
        assert_eq!(page.to_string().contains(&id), is_listed);

        let statuses = [
            visitor.status(&format!("GET {collection}/{id}")).await,
            visitor.status(&format!("POST {collection}")).await,
            visitor.status(&format!("PATCH {collection}/{id}")).await,
            visitor.status(&format!("DELETE {collection}/{id}")).await,
        ];
        assert_eq!(statuses, expected, "{collection} {}", visitor.email().await);
    }
    let (_, wall) = stranger.send("GET wall", json!({})).await;
    assert!(!wall.to_string().contains("example.com"));

    // An old version's preview is under today's rules.
    let old_version = kiln.get(&format!("/projects/{project}/versions/1")).await;
    kiln.save(&project, "data.json", "{}").await.preview();
    let at_old_version = stranger.at(text(&old_version["previewUrl"]));
    assert_eq!(at_old_version.status("GET wall").await, 401);

    // An app that does not use the data API may have a data.json of its own.
    let own_file = r#"{"name": "Ann", "role": "creator"}"#;
    kiln.save(&project, "data.json", own_file).await.preview();

    // In one that does, rules that cannot be read fail the checks, and open nothing.
    let import = "import { collection } from '/collections.js'";
    kiln.save(&project, "data.json", "{}").await.preview();
    kiln.save(&project, "script.js", import).await.preview();
    let misspelt = r#"{"notes": {"read": "craetor"}}"#;
    let log = kiln.save(&project, "data.json", misspelt).await;
    assert_has(text(&log.problem("bad_data_rules")["message"]), "craetor");

    let rebuild = format!("projects rebuild {project} --anyway");
    kiln.cli(&rebuild).await.ok();
    let (_, body) = other.send("GET notes", json!({})).await;
    assert_eq!(body["error"]["code"], "bad_rules");
}

#[tokio::test]
async fn data_survives_a_kill_a_restore_and_a_republish_on_sqlite() {
    data_survives("").await;
}

#[tokio::test]
async fn data_survives_a_kill_a_restore_and_a_republish_on_postgres() {
    data_survives(&Postgres::start().settings()).await;
}

async fn data_survives(settings: &str) {
    let mut kiln = Kiln::without_browser(settings, []).await;
    let (project, preview) = kiln.project_with_rules(json!({})).await;
    let site = kiln.site(&project, "tasks").await;
    let on_preview = kiln.owner().enter(&preview).await;
    let on_site = kiln.owner().enter(&site).await;
    on_preview.create("tasks", json!({"n": "preview"})).await;

    // The server is killed while writes are under way. Each that it acknowledged is still there.
    let write = async |n: usize| {
        let request = on_site.request(Method::POST, "/_data/tasks");
        let response = request.json(&json!({"n": n})).send().await;
        if n == 20 {
            signal(&kiln.server, Signal::KILL);
        }
        response.is_ok_and(|response| response.status() == 201)
    };
    let acknowledged = join_all((0..100).map(write)).await;
    assert!(acknowledged[20]);

    kiln.restart(Signal::KILL).await;
    let kept = on_site.list("tasks", &[], "n").await;
    let kept_numbers = kept.as_array().unwrap();
    for (n, was_acknowledged) in acknowledged.into_iter().enumerate() {
        assert!(!was_acknowledged || kept_numbers.contains(&json!(n)), "{n}");
    }
    let overview = kiln.get(&format!("/projects/{project}/data/site")).await;
    assert_eq!(overview["collections"][0]["documents"], kept_numbers.len());

    kiln.save(&project, "index.html", "<h1>Two</h1>").await;
    for command in [
        format!("projects publish {project}"),
        format!("projects restore {project} 1"),
        format!("projects publish {project}"),
        format!("projects unpublish {project}"),
        format!("projects rollback {project}"),
    ] {
        kiln.cli(&command).await.ok();
    }
    assert_eq!(on_site.list("tasks", &[], "n").await, kept);
    assert_eq!(on_preview.list("tasks", &[], "n").await, json!(["preview"]));

    // The data ends with its project, and does not pass to the next site of that name.
    let stream = on_site.follow("").await;
    kiln.cli(&format!("projects delete {project}")).await.ok();
    assert!(stream.rest().await.is_empty());

    let (next_project, _) = kiln.project_with_rules(json!({"tasks": "anyone"})).await;
    let stranger = kiln.stranger(&kiln.site(&next_project, "tasks").await);
    assert_eq!(stranger.list("tasks", &[], "n").await, json!([]));
    let with_nul = format!("GET tasks/{}%00", "a".repeat(300));
    assert_eq!(stranger.status(&with_nul).await, 400);
}
