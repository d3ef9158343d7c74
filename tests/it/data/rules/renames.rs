//! `was` renames a field with nothing lost, whichever version is shown.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_field_is_renamed_published_and_rolled_back_with_every_value_right() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = |name: &str, field: Value| json!({"bookings": {"fields": {"room": "text", name: field}, "unique": [["room", name]]}});
    let app = kiln
        .publish_app("rooms", "members", rules("slot", json!("date")))
        .await;
    let member = kiln.owner().enter(&app.site).await;
    let book = async |name: &str, day: u8| {
        member
            .send(
                "POST bookings",
                json!({"room": "A", name: format!("2027-03-0{day}")}),
            )
            .await
    };
    let assert_days = async |name: &str, days: &[u8]| {
        let days: Vec<_> = days.iter().map(|day| format!("2027-03-0{day}")).collect();
        assert_eq!(
            member
                .list("bookings", &[("order", name), ("limit", "2")], name)
                .await,
            json!(days)
        );

        let filter = json!({name: {"gt": days[0]}}).to_string();
        let later = member
            .summary("bookings", &[("where", &filter), ("groupBy", name)])
            .await;
        assert_eq!(later.as_array().unwrap().len(), days.len() - 1);
    };

    book("slot", 1).await;
    let (_, moved) = book("slot", 5).await;
    let path = format!("bookings/{}", text(&moved["id"]));

    let renamed = rules("startsAt", json!({"type": "date", "was": "slot"}));
    publish(&kiln, &app.project, &renamed, json!({})).await;
    assert_eq!(book("startsAt", 1).await.0, 409);
    book("startsAt", 3).await;

    // A page sends a document back with both names, of which it has changed the one it knows.
    let mut document = member.send(&format!("GET {path}"), json!({})).await.1;
    document["startsAt"] = json!("2027-03-02");
    assert_eq!(member.send(&format!("PUT {path}"), document).await.0, 200);
    assert_days("startsAt", &[1, 2, 3]).await;
    assert_days("slot", &[1, 2, 3]).await;

    let export = kiln.api(
        Method::GET,
        &app.path("/data/site/bookings/export?format=csv"),
    );
    let (_, csv) = read(export).await;
    assert!(csv.contains("startsAt") && !csv.contains("slot"), "{csv}");

    roll_back(&kiln, &app).await;
    assert_days("slot", &[1, 2, 3]).await;
    assert_eq!(book("slot", 3).await.0, 409);
    book("slot", 4).await;
    member
        .send(&format!("PATCH {path}"), json!({"slot": "2027-03-06"}))
        .await;

    // The site remembers the rename after data.json has dropped its `was`.
    publish(
        &kiln,
        &app.project,
        &rules("startsAt", json!("date")),
        json!({}),
    )
    .await;
    assert_days("startsAt", &[1, 3, 4, 6]).await;
}

#[tokio::test]
async fn a_renamed_field_still_names_people_and_holds_its_file_in_an_older_preview() {
    let kiln = Kiln::without_browser("", []).await;
    let first = json!({"letters": {"read": "field:to", "fields": {"to": "text", "scan": "file"}}});
    let (project, app) = kiln.project_with_rules(first.clone()).await;
    let ann = kiln.member("ann@example.com").await.enter(&app).await;
    let send = async |to: &str, scan: &str| {
        let file = ann.upload("a.txt", scan.to_owned()).await;
        ann.create("letters", json!({to: "ann@example.com", scan: file}))
            .await
    };
    let old = send("to", "scan").await;

    let fields =
        json!({"reader": {"type": "text", "was": "to"}, "copy": {"type": "file", "was": "scan"}});
    let second = json!({"letters": {"read": "field:reader", "fields": fields}});
    kiln.save(&project, "data.json", &second.to_string())
        .await
        .preview();
    let new = send("reader", "copy").await;
    let file = async |id: &str, field: &str| {
        read(ann.request(Method::GET, &format!("/_data/letters/{id}/{field}")))
            .await
            .1
    };
    assert_eq!(file(&old, "copy").await, "scan");

    kiln.save(&project, "data.json", &first.to_string())
        .await
        .preview();
    assert_eq!(
        ann.list("letters", &[], "to").await,
        json!(["ann@example.com", "ann@example.com"])
    );
    assert_eq!(file(&new, "scan").await, "copy");
    let patch = format!("PATCH letters/{old}");
    assert_eq!(
        ann.send(&patch, json!({"reader": "bob@example.com"}))
            .await
            .0,
        403
    );
}

#[tokio::test]
async fn a_rename_that_makes_stored_text_name_readers_needs_confirming() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln
        .publish_app(
            "letters",
            "members",
            json!({"letters": {"read": "field:to"}}),
        )
        .await;
    let member = kiln.owner().enter(&app.site).await;
    member
        .create("letters", json!({"about": "ann@example.com"}))
        .await;

    let joined = json!({"letters": {"read": "field:to", "fields": {"to": {"type": "text", "was": "about"}}}});
    let (_, refusal) = try_publishing(&kiln, &app.project, &joined, json!({})).await;
    assert_eq!(refusal["error"]["code"], "opens_data");
}

#[tokio::test]
async fn a_rollback_that_would_make_stored_text_name_readers_is_refused() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = |fields: Value| json!({"letters": {"read": "field:to", "fields": fields}});
    let app = kiln
        .publish_app(
            "letters",
            "members",
            rules(json!({"to": {"type": "text?", "was": "cc"}})),
        )
        .await;
    publish(
        &kiln,
        &app.project,
        &rules(json!({"to": "text?", "cc": "text?"})),
        json!({}),
    )
    .await;
    kiln.post(
        &app.path("/data/site/letters"),
        json!({"cc": "ann@example.com"}),
    )
    .await;

    let rollback = kiln.post(&app.path("/site/rollback"), json!({})).await;
    assert_eq!(refused(rollback).1, "opens_data");
}
