//! The limits on an app's data: its size, the form of a document, and the rate of writes.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

/// Sends one `POST` to each of `collections` at once, and returns how many made a document. All
/// the others must be refused for want of room.
async fn create_at_once(
    visitor: &Visitor,
    collections: &[impl AsRef<str>],
    fields: &Value,
) -> usize {
    let creates = collections.iter().map(async |collection| {
        let request = format!("POST {}", collection.as_ref());
        visitor.send(&request, fields.clone()).await
    });

    let mut created = 0;
    for (status, body) in join_all(creates).await {
        if status == 201 {
            created += 1;
        } else {
            assert_eq!(body["error"]["code"], "data_full", "{body}");
        }
    }
    created
}

#[tokio::test]
async fn limits_on_sqlite() {
    limits_are_exact_and_deleting_makes_room("").await;
}

#[tokio::test]
async fn limits_on_postgres() {
    limits_are_exact_and_deleting_makes_room(&Postgres::start().settings()).await;
}

async fn limits_are_exact_and_deleting_makes_room(settings: &str) {
    let settings = format!("{settings}\n[data]\ndocuments = 120\nsize_mb = 1");
    let kiln = Kiln::without_browser(&settings, []).await;
    let (project, app) = kiln.project_with_rules(json!({"open": "anyone"})).await;
    let data_path = format!("/projects/{project}/data/preview");
    let clear = async |name: &str| kiln.owner().delete(&format!("{data_path}/{name}")).await;
    let empty = json!({});
    let large = json!({"text": "x".repeat(60_000)});

    // Strangers may fill half of the room.
    let stranger = kiln.stranger(&app);
    assert_eq!(create_at_once(&stranger, &["open"; 70], &empty).await, 60);
    clear("open").await;

    let member = kiln.owner().enter(&app).await;
    assert_eq!(create_at_once(&member, &["large"; 30], &large).await, 17);
    let ids = member.list("large", &[], "id").await;
    let delete = format!("DELETE large/{}", text(&ids[0]));
    assert_eq!(member.status(&delete).await, 204);
    assert_eq!(create_at_once(&member, &["large"; 3], &large).await, 1);
    clear("large").await;

    let collections: Vec<_> = (0..110).map(|n| format!("c{n}")).collect();
    assert_eq!(create_at_once(&member, &collections, &empty).await, 100);
    let overview = kiln.get(&data_path).await;
    assert_eq!(clear(text(&overview["collections"][0]["name"])).await, 204);
    assert_eq!(create_at_once(&member, &["many"; 30], &empty).await, 21);
}

#[tokio::test]
async fn bad_documents_are_refused_and_a_flood_of_strangers_stops_no_member() {
    let kiln = Kiln::without_browser("[data]\nwrites_per_minute = 20", []).await;
    let (project, app) = kiln
        .project_with_rules(json!({"form": {"write": "anyone"}}))
        .await;
    let member = kiln.owner().enter(&app).await;
    let stranger = kiln.stranger(&app);
    let too_many_fields: Value = (0..101).map(|n| (n.to_string(), n)).collect();
    let too_deep = (0..33).fold(json!(1), |inner, _| json!([inner]));

    for (body, status) in [
        (json!([]), 400),
        (json!({"id": "mine"}), 400),
        (json!({"_creator": "usr_1"}), 400),
        (json!({"": 1}), 400),
        (too_many_fields, 400),
        (json!({"deep": too_deep}), 400),
        (json!({"text": "x".repeat(65_536)}), 413),
    ] {
        assert_eq!(member.send("POST form", body).await.0, status);
    }
    for (request, status) in [("POST a%20b", 400), ("POST ", 400), ("PUT form", 405)] {
        assert_eq!(member.status(request).await, status, "{request}");
    }

    // A document cannot grow past the limit in steps either.
    let long_text = "x".repeat(40_000);
    let id = member.create("form", json!({"a": long_text})).await;
    let patch = format!("PATCH form/{id}");
    assert_eq!(member.send(&patch, json!({"b": long_text})).await.0, 413);

    let flood = join_all((0..25).map(|_| stranger.status("POST form"))).await;
    assert_eq!(flood.iter().filter(|status| **status == 201).count(), 20);
    let request = stranger.request(Method::POST, "/_data/form").body("{}");
    let refused = request.send().await.unwrap();
    assert_eq!(refused.status(), 429);
    assert!(refused.headers().contains_key("retry-after"));
    assert_eq!(member.status("POST form").await, 201);

    // An app's own files under `_data/` are still served.
    kiln.save(&project, "_data/own.json", "[1]").await;
    let own_file = stranger.send("GET own.json", json!({})).await;
    assert_eq!(own_file, (200, json!([1])));
}
