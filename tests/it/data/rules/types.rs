//! Types, defaults and `unique`, and stored documents that do not fit them.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_wrong_or_unknown_field_is_refused_by_name() {
    let kiln = Kiln::without_browser("", []).await;
    let fields = json!({
        "title": "text", "n": "number?", "done": {"type": "boolean", "default": false},
        "due": "date?", "size": ["S", "L", 3, null], "extra": "json?",
    });
    let (project, app) = kiln
        .project_with_rules(json!({"tasks": {"fields": fields}}))
        .await;
    let member = kiln.owner().enter(&app).await;

    let (_, task) = member
        .send(
            "POST tasks",
            json!({"title": "A", "due": "2027-01-31", "size": 3}),
        )
        .await;
    assert_eq!(task["done"], false);
    let patch = format!("PATCH tasks/{}", text(&task["id"]));

    for (field, value) in [
        ("title", json!(7)),
        ("title", json!(null)),
        ("titel", json!("A")),
        ("n", json!("7")),
        ("done", json!("yes")),
        ("due", json!("2027-02-30")),
        ("size", json!("M")),
    ] {
        let mut body = json!({"title": "A"});
        body[field] = value;
        let expected = (400, "invalid_request".to_owned(), json!(field));

        assert_eq!(
            refused(member.send("POST tasks", body.clone()).await),
            expected
        );
        assert_eq!(refused(member.send(&patch, body.clone()).await), expected);
        let by_owner = kiln
            .post(&format!("/projects/{project}/data/preview/tasks"), body)
            .await;
        assert_eq!(refused(by_owner), expected);
    }

    assert_eq!(
        refused(member.send("POST tasks", json!({})).await).2,
        "title"
    );
    let put = format!("PUT tasks/{}", text(&task["id"]));
    assert_eq!(
        refused(member.send(&put, json!({"_version": 1})).await).2,
        "title"
    );
    assert_eq!(member.list("tasks", &[], "_version").await, json!([1]));
}

#[tokio::test]
async fn documents_that_do_not_fit_are_reported_before_the_site_moves_and_stay_usable() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln
        .publish_app("claims", "members", json!({"claims": "members"}))
        .await;
    let member = kiln.owner().enter(&app.site).await;
    let odd = member
        .create(
            "claims",
            json!({"what": "Taxi", "amount": "12,50", "note": "x"}),
        )
        .await;
    member
        .create("claims", json!({"what": "Taxi", "amount": 3}))
        .await;

    let fields = json!({
        "what": "text", "amount": "number", "day": "date", "status": {"type": "text", "default": "open"},
    });
    let typed = json!({"claims": {"fields": fields, "unique": ["what"]}});
    let (status, refusal) = try_publishing(&kiln, &app.project, &typed, json!({})).await;
    assert_eq!(
        (status, text(&refusal["error"]["code"])),
        (409, "data_misfit")
    );
    assert_eq!(
        refusal["error"]["message"],
        "Stored documents do not fit version 2. \
         In 1 stored document of claims, `amount` is not a number. \
         In 2 stored documents of claims, `day` is missing, but is required. \
         In 1 stored document of claims, `note` has a value, but is not among its fields. \
         In 1 stored document of claims, `what` repeats another's, but must be unique."
    );
    assert_eq!(kiln.get(&app.path("/site")).await["version"], 1);

    kiln.publish(&app.project, json!({"confirmMisfits": true}))
        .await
        .ended("succeeded", "published");
    assert_eq!(kiln.get(&app.path("/publish")).await["misfits"], json!([]));

    // A new field's default counts for the stored documents, in reads and in queries.
    let open = member
        .list("claims", &[("where", r#"{"status":"open"}"#)], "status")
        .await;
    assert_eq!(open, json!(["open", "open"]));
    assert_eq!(
        member
            .list("claims", &[("search", "OPEN taxi")], "status")
            .await,
        open
    );

    // Only what changes is judged, and a replacement loses nothing that this version does not know.
    let put = format!("PUT claims/{odd}");
    let change = json!({"what": "Taxi", "amount": "12,50", "day": "2027-01-31", "_version": 1});
    let (status, document) = member.send(&put, change).await;
    assert_eq!((status, &document["note"]), (200, &json!("x")));
}

fn booking_rules() -> Value {
    json!({"bookings": {
        "read": "creator", "fields": {"room": "text", "startsAt": "date", "code": "json?"},
        "unique": [["room", "startsAt"], "code"],
    }})
}

#[tokio::test]
async fn unique_compares_values_and_names_no_document() {
    let kiln = Kiln::without_browser("", []).await;
    let (_, app) = kiln.project_with_rules(booking_rules()).await;
    let ann = kiln.member("ann@example.com").await.enter(&app).await;
    let bob = kiln.owner().enter(&app).await;
    let booking =
        |room: &str, time: &str| json!({"room": room, "startsAt": format!("2027-03-01T{time}")});

    let anns = ann.create("bookings", booking("A", "09:00:00Z")).await;
    for time in ["09:00:00Z", "09:00:00.000Z", "10:00+01:00", "09:00"] {
        let (status, refusal) = bob.send("POST bookings", booking("A", time)).await;
        assert_eq!(
            (status, text(&refusal["error"]["code"])),
            (409, "not_unique"),
            "{time}"
        );
        assert!(!refusal.to_string().contains("doc_"));
    }

    let in_b = bob.create("bookings", booking("B", "09:00Z")).await;
    let in_c = bob.create("bookings", booking("C", "09:00Z")).await;
    assert_eq!(
        bob.send(&format!("PATCH bookings/{in_b}"), json!({"room": "A"}))
            .await
            .0,
        409
    );

    // A batch is judged as a whole, so two documents can swap their values.
    let update = |id: &str, fields: Value| json!({"op": "update", "collection": "bookings", "id": id, "fields": fields});
    let both = async |one, other| {
        bob.send(
            "POST ",
            json!({"writes": [update(&in_b, one), update(&in_c, other)]}),
        )
        .await
        .0
    };
    assert_eq!(both(json!({"room": "C"}), json!({"room": "B"})).await, 200);
    assert_eq!(both(json!({"code": [1]}), json!({"code": [2]})).await, 200);
    assert_eq!(
        both(
            json!({"code": 9007199254740992_u64}),
            json!({"code": 9007199254740993_u64})
        )
        .await,
        200
    );
    assert_eq!(both(json!({"code": 1}), json!({"code": 1.0})).await, 409);

    ann.status(&format!("DELETE bookings/{anns}")).await;
    bob.create("bookings", booking("A", "09:00Z")).await;
}

#[tokio::test]
async fn fifty_bookings_at_once_over_two_nodes_have_one_winner_on_postgres() {
    let postgres = Postgres::start();
    let settings = postgres.settings() + "public_url = 'http://localhost:7700'";
    let kiln = Kiln::without_browser(&settings, []).await;
    let (_, app) = kiln.project_with_rules(booking_rules()).await;
    let args = ["serve", "--role", "api", "--listen", "127.0.0.1:0"];
    let (_node, address) = kiln.home.serve(&mut kiln.home.command(&args)).await;

    let here = kiln.owner().enter(&app).await;
    let there = kiln
        .member("ann@example.com")
        .await
        .enter(&app)
        .await
        .through(&address);

    for room in ["A", "B", "C", "D", "E"] {
        let booking = json!({"room": room, "startsAt": "2027-03-01T09:00:00Z"});
        let attempts =
            (0..50).map(|n| [&here, &there][n % 2].send("POST bookings", booking.clone()));
        let answers = join_all(attempts).await;

        let count = |code: Value| {
            answers
                .iter()
                .filter(|(_, body)| body["error"]["code"] == code)
                .count()
        };
        assert_eq!([count(Value::Null), count(json!("not_unique"))], [1, 49]);
    }

    let stored = here
        .list("bookings", &[], "id")
        .await
        .as_array()
        .unwrap()
        .len()
        + there
            .list("bookings", &[], "id")
            .await
            .as_array()
            .unwrap()
            .len();
    assert_eq!(stored, 5);
}

#[tokio::test]
async fn another_default_changes_no_saved_value_and_is_reported_for_the_rest() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = |default: &str| json!({"claims": {"fields": {"status": {"type": "text", "default": default}}}});
    let app = kiln.publish_app("claims", "members", json!({})).await;
    let member = kiln.owner().enter(&app.site).await;
    member.create("claims", json!({})).await;
    let saved = member.create("claims", json!({})).await;

    publish(&kiln, &app.project, &rules("open"), json!({})).await;
    member
        .send(&format!("PATCH claims/{saved}"), json!({"status": "open"}))
        .await;

    let (_, refusal) = try_publishing(&kiln, &app.project, &rules("approved"), json!({})).await;
    assert_has(
        text(&refusal["error"]["message"]),
        "In 1 stored document of claims, `status` has only its default",
    );
}

#[tokio::test]
async fn the_command_reports_documents_that_do_not_fit_the_version_it_rolls_back_to() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = |kind: &str| json!({"claims": {"fields": {"amount": kind}}});
    let app = kiln.publish_app("claims", "members", rules("number")).await;
    publish(&kiln, &app.project, &rules("text"), json!({})).await;
    kiln.post(&app.path("/data/site/claims"), json!({"amount": "a lot"}))
        .await;

    let rollback = kiln
        .cli(&format!("projects rollback {}", app.project))
        .await
        .ok();
    assert_has(
        &rollback.stderr,
        "In 1 stored document of claims, `amount` is not a number.",
    );
    assert_eq!(kiln.get(&app.path("/site")).await["version"], 1);
}
