//! Undoing an "Empty" or an import, and starting a site with the preview's data.

use reqwest::Method;
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use super::*;

/// Undoes the preview's latest change, and returns the answer.
async fn undo_latest(kiln: &Kiln, project: &str) -> (u16, Value) {
    let data = format!("/projects/{project}/data/preview");
    let change = kiln.get(&data).await["undoable"][0].clone();
    let path = format!(
        "{data}/{}/changes/{}/undo",
        text(&change["collection"]),
        text(&change["id"])
    );
    kiln.owner().post(&path, json!({})).await
}

#[tokio::test]
async fn an_emptied_collection_comes_back_as_it_was_unless_that_would_break_unique() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln
        .project_with_rules(json!({"stock": {"unique": ["sku"]}}))
        .await;
    let data = format!("/projects/{project}/data/preview");
    let member = kiln.owner().enter(&app).await;
    let first = member.create("stock", json!({"sku": 1})).await;
    member.create("stock", json!({"sku": 2})).await;
    let before = kiln.get(&format!("{data}/stock?order=sku")).await;

    kiln.owner().delete(&format!("{data}/stock")).await;
    assert_eq!(
        member.list("stock", &[("order", "sku")], "sku").await,
        json!([])
    );
    assert_eq!(member.status(&format!("GET stock/{first}")).await, 404);

    let clash = member.create("stock", json!({"sku": 2})).await;
    assert_eq!(refused(undo_latest(&kiln, &project).await).1, "not_unique");
    member.status(&format!("DELETE stock/{clash}")).await;
    assert_eq!(undo_latest(&kiln, &project).await.0, 204);
    assert_eq!(kiln.get(&format!("{data}/stock?order=sku")).await, before);
    assert_eq!(kiln.get(&data).await["collections"][0]["documents"], 2);
    assert_eq!(kiln.audited("data.undone").await, ["owner@example.com"]);

    kiln.owner().delete(&format!("{data}/stock")).await;
    let change = kiln.get(&data).await["undoable"][0]["id"].clone();
    let on_site = format!(
        "/projects/{project}/data/site/stock/changes/{}/undo",
        text(&change)
    );
    assert_eq!(kiln.post(&on_site, json!({})).await.0, 404);

    let path = format!("{data}/stock/changes/{}", text(&change));
    assert_eq!(kiln.owner().delete(&path).await, 204);
    assert_eq!(kiln.post(&format!("{path}/undo"), json!({})).await.0, 404);
}

#[tokio::test]
async fn undoing_an_import_removes_only_its_rows_and_keeps_later_edits_within_reach() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln.project_with_rules(json!({})).await;
    let member = kiln.owner().enter(&app).await;
    let import = async || {
        let request = kiln.api(
            Method::POST,
            &format!("/projects/{project}/data/preview/stock/import"),
        );
        assert_eq!(send_json(request.body("n\n1\n2\n")).await.0, 201);
    };
    let stored = async || member.list("stock", &[("order", "n")], "n").await;
    member.create("stock", json!({"n": 0})).await;

    import().await;
    undo_latest(&kiln, &project).await;
    assert_eq!(stored().await, json!([0]));
    assert_eq!(
        kiln.get(&format!("/projects/{project}/data/preview")).await["undoable"],
        json!([])
    );

    import().await;
    let newest = member.list("stock", &[], "id").await[0].clone();
    member
        .send(&format!("PATCH stock/{}", text(&newest)), json!({"n": 9}))
        .await;
    undo_latest(&kiln, &project).await;
    assert_eq!(stored().await, json!([0]));
    undo_latest(&kiln, &project).await;
    assert_eq!(stored().await, json!([0, 1, 9]));
}

#[tokio::test]
async fn a_first_publication_can_start_with_a_copy_of_the_previews_data() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"rooms": {"fields": {"plan": "file"}}, "bookings": "creator"});
    let (project, preview) = kiln.project_with_rules(rules).await;
    let ann = kiln.member("ann@example.com").await;
    let in_preview = ann.enter(&preview).await;
    let plan = in_preview.upload("plan.txt", "A plan").await;
    let room = in_preview.create("rooms", json!({"plan": plan})).await;
    in_preview.create("bookings", json!({"room": room})).await;

    let publish = format!("/projects/{project}/publish");
    let plan = kiln.get(&publish).await;
    assert_eq!(
        [&plan["isFirst"], &plan["previewDocuments"]],
        [&json!(true), &json!(2)]
    );
    let log = kiln.publish(&project, json!({"data": "preview"})).await;
    let on_site = ann.enter(log.each("site", "siteUrl")[0]).await;

    // The copy is the site's own, and its documents still refer to each other.
    assert_eq!(
        in_preview.status(&format!("DELETE rooms/{room}")).await,
        204
    );
    let booked = on_site.list("bookings", &[], "room").await;
    let file = on_site.request(
        Method::GET,
        &format!("/_data/rooms/{}/plan", text(&booked[0])),
    );
    assert_eq!(read(file).await.1, "A plan");
    assert_eq!(kiln.audited("data.imported").await, ["owner@example.com"]);

    let again = kiln.post(&publish, json!({"data": "preview"})).await;
    assert_eq!(refused(again).1, "already_published");
}

#[tokio::test]
async fn a_copy_whose_publication_never_ended_is_not_in_a_site_that_starts_empty_on_sqlite() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(json!({"notes": "members"})).await;
    let notes = |app: &str| format!("/projects/{project}/data/{app}/notes");

    kiln.post(&notes("site"), json!({"text": "Prepared"})).await;
    kiln.post(&notes("site"), json!({"text": "A trial"})).await;

    // This leaves the newer document as a worker would that died right after copying it.
    let file = kiln.home.path(".local/share/appkiln/appkiln.db");
    let mut database = SqliteConnectOptions::new()
        .filename(file)
        .connect()
        .await
        .unwrap();
    let mark = "UPDATE documents SET import_id = 'copy' WHERE id = (SELECT MAX(id) FROM documents)";
    sqlx::query(mark).execute(&mut database).await.unwrap();

    kiln.publish(&project, json!({}))
        .await
        .ended("succeeded", "published");
    assert_eq!(each(&kiln.get(&notes("site")).await, "text"), ["Prepared"]);
}
