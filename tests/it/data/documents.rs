//! `/_data/`: documents, their rules and their limits.

use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

macro_rules! on_both {
    ($($test:ident: $sqlite:ident $postgres:ident),*) => {$(
        #[tokio::test]
        async fn $sqlite() {
            $test("").await;
        }

        #[tokio::test]
        async fn $postgres() {
            $test(&Postgres::start().settings()).await;
        }
    )*};
}

on_both!(
    a_document_is_kept_as_given_and_changes_only_from_the_version_that_was_read: documents_on_sqlite documents_on_postgres,
    lists_are_filtered_ordered_and_paged: lists_on_sqlite lists_on_postgres,
    limits_are_exact_and_deleting_makes_room: limits_on_sqlite limits_on_postgres,
    data_survives: data_survives_a_kill_a_restore_and_a_republish_on_sqlite data_survives_a_kill_a_restore_and_a_republish_on_postgres
);

async fn a_document_is_kept_as_given_and_changes_only_from_the_version_that_was_read(
    settings: &str,
) {
    let kiln = Kiln::with(settings, []).await;
    let visitor = kiln.owner().enter(&kiln.ruled(json!({})).await.1).await;
    let fields = json!({"z": "é\u{0}'; --", "a\u{0}": [1, {"b": null}], "n": 0.1 + 0.2, "big": u64::MAX, "none": null});
    let (status, made) = visitor.send("POST tasks", fields.clone()).await;
    assert_eq!(
        (status, &made["_version"], &made["_creatorEmail"]),
        (201, &json!(1), &json!("owner@example.com"))
    );

    let line = |method: &str| format!("{method} tasks/{}", text(&made["id"]));
    let mut read = visitor.send(&line("GET"), json!({})).await.1;
    assert_eq!(read, made);
    assert!(
        fields
            .as_object()
            .unwrap()
            .iter()
            .eq(read.as_object().unwrap().iter().skip(1).take(5))
    );

    read["n"] = json!(2);
    let put = line("PUT");
    let mut racing = join_all((0..8).map(async |_| visitor.send(&put, read.clone()).await.0)).await;
    racing.sort_unstable();
    assert_eq!(racing, [200, 409, 409, 409, 409, 409, 409, 409]);
    assert_eq!(visitor.status(&put).await, 428);

    let patched = visitor
        .send(&line("PATCH"), json!({"z": null, "_creator": "forged"}))
        .await
        .1;
    assert_eq!(
        json!([
            patched["z"],
            patched["n"],
            patched["_version"],
            patched["_creator"]
        ]),
        json!([null, 2, 3, made["_creator"]])
    );
    assert_eq!(
        visitor
            .send(&put, json!({"only": 1, "_version": 3}))
            .await
            .1
            .get("n"),
        None
    );
    assert_eq!(
        visitor
            .list("tasks", &[("where", r#"{"n":2}"#)], "id")
            .await,
        json!([])
    );

    let delete = |tag| {
        visitor
            .request(
                Method::DELETE,
                &format!("/_data/tasks/{}", text(&made["id"])),
            )
            .header("if-match", tag)
    };
    assert_eq!(
        [
            answer(delete("\"3\"")).await.0,
            answer(delete("W/\"4\"")).await.0
        ],
        [412, 204]
    );
    assert_eq!(
        [
            visitor.status(&line("GET")).await,
            visitor.status(&line("PATCH")).await
        ],
        [404, 404]
    );
}

async fn lists_are_filtered_ordered_and_paged(settings: &str) {
    let kiln = Kiln::with(settings, []).await;
    let visitor = kiln.stranger(&kiln.ruled(json!({"rows": "anyone"})).await.1);
    let long = |end: &str| json!("x".repeat(300) + end);
    let values = [
        json!(10),
        json!(2),
        json!(-1.5),
        json!(2.0),
        json!("a"),
        json!("B"),
        Value::Null,
        json!(true),
        long("1"),
        long("2"),
    ];
    for (n, value) in values.iter().enumerate() {
        visitor.create("rows", json!({"n": n, "v": value})).await;
    }

    visitor.create("rows", json!({"n": 10})).await;
    let short = json!({"n": {"in": [0, 1, 2, 3, 4, 5, 6, 7, 10]}});

    for (filter, order, expected) in [
        (json!({}), "", json!([10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0])),
        (short.clone(), "v", json!([7, 2, 1, 3, 0, 5, 4, 6, 10])),
        (short, "-v", json!([4, 5, 0, 3, 1, 2, 7, 10, 6])),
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
        (json!({"v": long("2")}), "", json!([9])),
        (json!({"v') OR 1=1 --": 1}), "", json!([])),
    ] {
        for limit in ["1", "2", "7", "200"] {
            let query = [
                ("where", &*filter.to_string()),
                ("order", order),
                ("limit", limit),
            ];
            assert_eq!(
                visitor.list("rows", &query, "n").await,
                expected,
                "{query:?}"
            );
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
        assert_eq!(
            visitor.status(&format!("GET rows?{query}")).await,
            400,
            "{query}"
        );
    }
}

#[tokio::test]
async fn each_rule_is_enforced_and_a_form_takes_what_it_does_not_show() {
    let kiln = Kiln::start([]).await;
    let rules = json!({"form": {"read": "members", "write": "anyone"}, "notes": "creator", "wall": {"read": "anyone", "write": "creator"}});
    let (project, app) = kiln.ruled(rules).await;
    let maker = kiln.owner().enter(&app).await;
    let other = kiln.member("other@example.com").await.enter(&app).await;
    let stranger = kiln.stranger(&app);

    // Of the maker's document: whether it is listed, and the answers to a get, a create, an update and a delete.
    for (collection, who, listed, expected) in [
        ("unruled", &stranger, false, [401, 401, 401, 401]),
        ("unruled", &other, true, [200, 201, 200, 204]),
        ("form", &stranger, false, [401, 201, 401, 401]),
        ("form", &other, true, [200, 201, 200, 204]),
        ("notes", &stranger, false, [401, 401, 401, 401]),
        ("notes", &other, false, [404, 201, 404, 404]),
        ("notes", &maker, true, [200, 201, 200, 204]),
        ("wall", &stranger, true, [200, 401, 401, 401]),
        ("wall", &other, true, [200, 201, 403, 403]),
        ("wall", &maker, true, [200, 201, 200, 204]),
    ] {
        let id = maker.create(collection, json!({})).await;
        assert_eq!(
            who.send(&format!("GET {collection}"), json!({}))
                .await
                .1
                .to_string()
                .contains(&id),
            listed
        );

        let mut statuses = Vec::new();
        for line in ["GET C/ID", "POST C", "PATCH C/ID", "DELETE C/ID"] {
            statuses.push(
                who.status(
                    &line
                        .replace(" C", &format!(" {collection}"))
                        .replace("ID", &id),
                )
                .await,
            );
        }
        assert_eq!(statuses, expected, "{collection} {}", who.email().await);
    }
    assert!(
        !stranger
            .send("GET wall", json!({}))
            .await
            .1
            .to_string()
            .contains("example.com")
    );

    // An old version's preview is under today's rules, and rules that cannot be read open nothing.
    let old = kiln.get(&format!("/projects/{project}/versions/1")).await;
    kiln.save(&project, "data.json", "{}").await.preview();
    assert_eq!(
        stranger
            .at(text(&old["previewUrl"]))
            .status("GET wall")
            .await,
        401
    );

    kiln.save(
        &project,
        "data.json",
        r#"{"name": "Ann", "role": "creator"}"#,
    )
    .await
    .preview();

    kiln.save(&project, "data.json", "{}").await.preview();
    kiln.save(
        &project,
        "script.js",
        "import { collection } from '/collections.js'",
    )
    .await
    .preview();

    let slip = kiln
        .save(&project, "data.json", r#"{"notes": {"read": "craetor"}}"#)
        .await;
    assert_has(text(&slip.problem("bad_data_rules")["message"]), "craetor");

    kiln.cli(&format!("projects rebuild {project} --anyway"))
        .await
        .ok();
    assert_eq!(
        other.send("GET notes", json!({})).await.1["error"]["code"],
        "bad_rules"
    );
}

async fn limits_are_exact_and_deleting_makes_room(settings: &str) {
    let kiln = Kiln::with(
        &format!("{settings}\n[data]\ndocuments = 120\nsize_mb = 1"),
        [],
    )
    .await;
    let (project, app) = kiln.ruled(json!({"open": "anyone"})).await;
    let stranger = kiln.stranger(&app);
    let flood = join_all((0..70).map(|_| stranger.status("POST open"))).await;
    assert_eq!(flood.iter().filter(|status| **status == 201).count(), 60);

    kiln.owner()
        .delete(&format!("/projects/{project}/data/preview/open"))
        .await;

    let visitor = kiln.owner().enter(&app).await;
    let made = async |count, name: fn(usize) -> String, fields: Value| {
        let all = join_all((0..count).map(async |n| {
            visitor
                .send(&format!("POST {}", name(n)), fields.clone())
                .await
        }))
        .await;
        assert!(
            all.iter()
                .all(|(status, body)| *status == 201 || body["error"]["code"] == "data_full"),
            "{all:?}"
        );

        all.iter().filter(|(status, _)| *status == 201).count()
    };
    assert_eq!(
        made(30, |_| "large".into(), json!({"text": "x".repeat(60_000)})).await,
        17
    );

    let id = visitor.list("large", &[], "id").await[0].clone();
    assert_eq!(
        visitor.status(&format!("DELETE large/{}", text(&id))).await,
        204
    );
    assert_eq!(
        made(3, |_| "large".into(), json!({"text": "x".repeat(60_000)})).await,
        1
    );

    kiln.owner()
        .delete(&format!("/projects/{project}/data/preview/large"))
        .await;
    assert_eq!(made(110, |n| format!("c{n}"), json!({})).await, 100);

    let overview = kiln.get(&format!("/projects/{project}/data/preview")).await;
    let first = text(&overview["collections"][0]["name"]);
    assert_eq!(
        kiln.owner()
            .delete(&format!("/projects/{project}/data/preview/{first}"))
            .await,
        204
    );
    assert_eq!(made(30, |_| "many".into(), json!({})).await, 21);
}

#[tokio::test]
async fn bad_documents_are_refused_and_a_flood_of_strangers_stops_no_member() {
    let kiln = Kiln::with("[data]\nwrites_per_minute = 20", []).await;
    let (project, app) = kiln.ruled(json!({"form": {"write": "anyone"}})).await;
    let member = kiln.owner().enter(&app).await;
    let stranger = kiln.stranger(&app);
    let many: Value = (0..101).map(|n| (n.to_string(), n)).collect();
    let deep = (0..33).fold(json!(1), |inner, _| json!([inner]));

    for (body, status) in [
        (json!([]), 400),
        (json!({"id": "mine"}), 400),
        (json!({"_creator": "usr_1"}), 400),
        (json!({"": 1}), 400),
        (many, 400),
        (json!({"deep": deep}), 400),
        (json!({"text": "x".repeat(65_536)}), 413),
    ] {
        assert_eq!(member.send("POST form", body).await.0, status);
    }
    assert_eq!(
        [
            member.status("POST a%20b").await,
            member.status("POST ").await,
            member.status("PUT form").await
        ],
        [400, 400, 405]
    );

    let id = member
        .create("form", json!({"a": "x".repeat(40_000)}))
        .await;
    assert_eq!(
        member
            .send(
                &format!("PATCH form/{id}"),
                json!({"b": "x".repeat(40_000)})
            )
            .await
            .0,
        413
    );

    let flood = join_all((0..25).map(|_| stranger.status("POST form"))).await;
    assert_eq!(flood.iter().filter(|status| **status == 201).count(), 20);

    let refused = stranger
        .request(Method::POST, "/_data/form")
        .body("{}")
        .send()
        .await
        .unwrap();
    assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
    assert_eq!(member.status("POST form").await, 201);

    kiln.save(&project, "_data/own.json", "[1]").await;
    assert_eq!(
        stranger.send("GET own.json", json!({})).await,
        (200, json!([1]))
    );
}

async fn data_survives(settings: &str) {
    let mut kiln = Kiln::with(settings, []).await;
    let (project, preview) = kiln.ruled(json!({})).await;
    let site = kiln.site(&project, "tasks").await;
    let trying = kiln.owner().enter(&preview).await;
    let using = kiln.owner().enter(&site).await;
    trying.create("tasks", json!({"n": "preview"})).await;

    // The server is killed while writes are under way. Each that it had acknowledged is still there.
    let write = async |n: usize| {
        let sent = using
            .request(Method::POST, "/_data/tasks")
            .json(&json!({"n": n}))
            .send()
            .await;
        if n == 20 {
            signal(&kiln.server, Signal::KILL);
        }

        sent.is_ok_and(|response| response.status() == 201)
            .then_some(n)
    };

    let acknowledged: Vec<_> = join_all((0..100).map(write))
        .await
        .into_iter()
        .flatten()
        .collect();
    kiln.restart(Signal::KILL).await;
    let kept = using.list("tasks", &[], "n").await;
    assert!(
        acknowledged.contains(&20)
            && acknowledged
                .iter()
                .all(|n| kept.as_array().unwrap().contains(&json!(n)))
    );

    let overview = kiln.get(&format!("/projects/{project}/data/site")).await;
    assert_eq!(
        overview["collections"][0]["documents"],
        kept.as_array().unwrap().len()
    );

    kiln.save(&project, "index.html", "<h1>Two</h1>").await;
    for words in [
        "publish ID",
        "restore ID 1",
        "publish ID",
        "unpublish ID",
        "rollback ID",
    ] {
        kiln.cli(&format!("projects {}", words.replace("ID", &project)))
            .await
            .ok();
    }
    assert_eq!(
        [
            using.list("tasks", &[], "n").await,
            trying.list("tasks", &[], "n").await
        ],
        [kept, json!(["preview"])]
    );

    let stream = using.follow("").await;
    kiln.cli(&format!("projects delete {project}")).await.ok();
    assert!(stream.rest().await.is_empty());

    let heir = kiln
        .site(&kiln.ruled(json!({"tasks": "anyone"})).await.0, "tasks")
        .await;
    assert_eq!(
        kiln.stranger(&heir).list("tasks", &[], "n").await,
        json!([])
    );
    assert_eq!(
        kiln.stranger(&heir)
            .status(&format!("GET tasks/{}%00", "a".repeat(300)))
            .await,
        400
    );
}
