//! The access words, and the rules of single fields.

use super::*;

#[tokio::test]
async fn nobody_reads_or_changes_a_claim_that_is_not_theirs_by_any_route() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"claims": {
        "read": ["creator", "role:finance"], "update": ["creator", "role:finance"], "delete": "owner",
        "fields": {
            "what": "text", "amount": {"type": "number", "write": "creator"}, "receipt": "file?",
            "status": {"type": ["open", "approved"], "default": "open", "write": "role:finance"},
        },
    }});
    let app = kiln.publish_app("claims", "public", rules).await;
    let enter = async |email| kiln.member(email).await.enter(&app.site).await;
    let ann = enter("ann@example.com").await;
    let bob = enter("bob@example.com").await;
    let finance = enter("fin@example.com").await;
    kiln.give_roles(&app.project, "fin@example.com", &["finance"])
        .await;

    let mut bobs_stream = bob.follow("").await;
    let receipt = ann.upload("taxi.png", "A receipt").await;
    let claim = ann
        .create(
            "claims",
            json!({"what": "Taxi", "amount": 42.5, "receipt": receipt}),
        )
        .await;
    let path = format!("claims/{claim}");
    bob.create("claims", json!({"what": "Train", "amount": 10}))
        .await;

    assert_eq!(
        bob.list("claims", &[("limit", "1")], "what").await,
        json!(["Train"])
    );
    assert_eq!(
        bob.list("claims", &[("search", "taxi")], "what").await,
        json!([])
    );
    assert_eq!(
        bob.summary("claims", &[("sum", "amount")]).await[0]["sum"],
        10
    );
    assert_eq!(
        finance.summary("claims", &[("sum", "amount")]).await[0]["sum"],
        52.5
    );
    for request in [
        format!("GET {path}"),
        format!("GET {path}/receipt"),
        format!("PATCH {path}"),
    ] {
        assert_eq!(bob.status(&request).await, 404, "{request}");
        assert_eq!(
            kiln.stranger(&app.site).status(&request).await,
            401,
            "{request}"
        );
    }
    let in_batch = json!({"op": "update", "collection": "claims", "id": claim, "fields": {}});
    assert_eq!(
        bob.send("POST ", json!({"writes": [in_batch]})).await.0,
        404
    );
    bobs_stream.until(|_| true).await;
    assert_eq!(bobs_stream.events[0]["document"]["what"], "Train");

    // A field's rule binds creating and updating, alone and in a batch.
    let patch = format!("PATCH {path}");
    let approved = json!({"what": "Gold", "amount": 1, "status": "approved"});
    let forbidden = |field: &str| (403, "forbidden".to_owned(), json!(field));
    let in_batch =
        json!({"writes": [{"op": "create", "collection": "claims", "fields": approved}]});
    assert_eq!(
        refused(ann.send("POST claims", approved.clone()).await),
        forbidden("status")
    );
    assert_eq!(
        refused(ann.send("POST ", in_batch).await),
        forbidden("status")
    );
    assert_eq!(
        refused(ann.send(&patch, approved).await),
        forbidden("status")
    );
    assert_eq!(
        refused(finance.send(&patch, json!({"amount": 4250})).await),
        forbidden("amount")
    );

    // A protected field that is sent back unchanged, or left out, keeps its value.
    let mut document = finance.send(&format!("GET {path}"), json!({})).await.1;
    document["status"] = json!("approved");
    assert_eq!(finance.send(&format!("PUT {path}"), document).await.0, 200);
    let (_, document) = ann
        .send(
            &format!("PUT {path}"),
            json!({"what": "Cab", "_version": 2}),
        )
        .await;
    assert_eq!(
        [&document["status"], &document["amount"]],
        [&json!("approved"), &json!(42.5)]
    );

    // The owner passes `owner`, but deleting also needs the right to read.
    let owner = kiln.owner().enter(&app.site).await;
    let own_claim = owner
        .create("claims", json!({"what": "Tea", "amount": 2}))
        .await;
    assert_eq!(ann.status(&format!("DELETE {path}")).await, 403);
    assert_eq!(owner.status(&format!("DELETE {path}")).await, 404);
    assert_eq!(
        owner.status(&format!("DELETE claims/{own_claim}")).await,
        204
    );
    assert_eq!(
        kiln.owner()
            .delete(&app.path(&format!("/data/site/{path}")))
            .await,
        204
    );
}

#[tokio::test]
async fn a_field_names_people_by_id_or_verified_address_and_is_set_only_once() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"messages": {
        "read": ["field:from", "field:to"], "create": "field:from", "update": "field:from",
    }});
    let app = kiln.publish_app("messages", "public", rules).await;
    kiln.owner()
        .patch(&app.path("/audience"), json!({"signUp": true}))
        .await;

    let ann = kiln.member("ann@example.com").await.enter(&app.site).await;
    let invited = kiln
        .invited_guest(&app.project, "guest@client.example", &[])
        .await;
    let invited = invited.enter(&app.site).await;
    let registered = kiln
        .guest_session(kiln.registering(&app.site, "boss@client.example"))
        .await;
    let registered = registered.enter(&app.site).await;

    let send = async |text: &str, to: Value| {
        ann.create(
            "messages",
            json!({"text": text, "from": "ann@example.com", "to": to}),
        )
        .await
    };
    let first = send(
        "Both",
        json!(["Guest@Client.example", "boss@client.example"]),
    )
    .await;
    send("By id", registered.identity().await["id"].clone()).await;
    send("Mention", json!("not guest@client.example")).await;

    assert_eq!(invited.list("messages", &[], "text").await, json!(["Both"]));
    assert_eq!(
        registered.list("messages", &[], "text").await,
        json!(["By id"])
    );

    let forged = json!({"from": "ann@example.com", "to": "guest@client.example"});
    assert_eq!(invited.send("POST messages", forged).await.0, 403);

    let patch = format!("PATCH messages/{first}");
    assert_eq!(invited.send(&patch, json!({"text": "Mine"})).await.0, 403);
    assert_eq!(ann.send(&patch, json!({"text": "Edited"})).await.0, 200);
    assert_eq!(refused(ann.send(&patch, json!({"to": []})).await).2, "to");
}

#[tokio::test]
async fn a_document_that_stops_being_visible_leaves_its_watchers_list() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"tickets": {
        "read": ["field:agent", "role:lead"],
        "fields": {"n": "number", "agent": {"type": "text", "write": "role:lead"}},
    }});
    let app = kiln.publish_app("tickets", "members", rules).await;
    let enter = async |email| kiln.member(email).await.enter(&app.site).await;
    let ann = enter("ann@example.com").await;
    let bob = enter("bob@example.com").await;
    let lead = enter("lead@example.com").await;
    kiln.give_roles(&app.project, "lead@example.com", &["lead"])
        .await;

    let mut anns = ann.follow("tickets").await;
    let mut bobs = bob.follow("tickets").await;
    let mut leads = lead.follow("tickets").await;
    let changes = |stream: &Stream| -> Vec<String> {
        let describe =
            |event: &Value| format!("{} {}", text(&event["change"]), event["document"]["n"]);
        stream.events.iter().map(describe).collect()
    };

    let ticket = lead
        .create("tickets", json!({"n": 1, "agent": "ann@example.com"}))
        .await;
    anns.until(|_| true).await;
    lead.send(
        &format!("PATCH tickets/{ticket}"),
        json!({"n": 2, "agent": "bob@example.com"}),
    )
    .await;
    bobs.until(|event| event["document"]["n"] == 2).await;
    lead.status(&format!("DELETE tickets/{ticket}")).await;
    bobs.until(|event| event["change"] == "deleted").await;

    lead.create("tickets", json!({"n": 3, "agent": "ann@example.com"}))
        .await;
    anns.until(|event| event["document"]["n"] == 3).await;
    assert_eq!(changes(&anns), ["created 1", "deleted null", "created 3"]);
    assert_eq!(changes(&bobs).last().unwrap(), "deleted null");

    // A lost role hides many documents at once.
    kiln.give_roles(&app.project, "lead@example.com", &[]).await;
    leads.until(|event| event["type"] == "reset").await;
    assert_eq!(lead.list("tickets", &[], "n").await, json!([]));
}

#[tokio::test]
async fn a_public_form_takes_answers_that_only_the_owner_reads() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"answers": {"read": "owner", "create": "anyone", "write": "owner"}});
    let app = kiln.publish_app("form", "public", rules).await;
    let stranger = kiln.stranger(&app.site);
    let member = kiln.member("ann@example.com").await.enter(&app.site).await;
    let answer = stranger.create("answers", json!({"n": 1})).await;

    for path in ["answers", "answers/_summary", &format!("answers/{answer}")] {
        assert_eq!(stranger.status(&format!("GET {path}")).await, 401);
        assert_eq!(member.status(&format!("GET {path}")).await, 403);
    }
    let owner = kiln.owner().enter(&app.site).await;
    assert_eq!(owner.list("answers", &[], "n").await, json!([1]));
}

#[tokio::test]
async fn a_sites_protected_field_opens_only_when_the_owner_confirms_it() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln
        .publish_app("claims", "members", json!({"claims": "members"}))
        .await;
    let status = json!({"type": "text", "default": "open", "write": "role:finance"});
    let protected = json!({"claims": {"fields": {"status": status}}});
    publish(&kiln, &app.project, &protected, json!({})).await;

    let plan = kiln.get(&app.path("/publish")).await;
    assert_eq!(plan["unheldRoles"], json!(["finance"]));
    assert_eq!(
        plan["access"][0]["sentences"][3],
        "Only the finance role can set status."
    );

    let ann = kiln.member("ann@example.com").await.enter(&app.site).await;
    let patch = format!("PATCH claims/{}", ann.create("claims", json!({})).await);
    let approve = async || ann.send(&patch, json!({"status": "approved"})).await.0;

    // The older version has no types, and its page sends the first status itself.
    roll_back(&kiln, &app).await;
    assert_eq!(approve().await, 403);
    ann.create("claims", json!({"status": "open", "anything": 1}))
        .await;

    let renamed = json!({"claims": {"fields": {"state": {"type": "text", "was": "status"}, "anything": "number?"}}});
    let (_, refusal) = try_publishing(&kiln, &app.project, &renamed, json!({})).await;
    assert_eq!(refusal["error"]["code"], "opens_data");
    assert_has(
        text(&refusal["error"]["message"]),
        "could change state in the 2 documents in claims",
    );
    assert_eq!(approve().await, 403);

    kiln.publish(&app.project, json!({"confirmAccess": true}))
        .await
        .ended("succeeded", "published");
    assert_eq!(approve().await, 200);
}
