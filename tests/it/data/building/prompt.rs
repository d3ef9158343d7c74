//! What the model is told of the documents that an app has stored.

use crate::support::*;

#[tokio::test]
async fn the_model_gets_fields_and_counts_but_nothing_that_a_sites_visitor_wrote() {
    let kiln = Kiln::without_browser("", [page("Changed")]).await;
    let rules = json!({"claims": {"fields": {"amount": "number"}}, "notes": "members"});
    let app = kiln.publish_app("Claims", "members", rules).await;

    let in_preview = kiln.owner().enter(&app.preview).await;
    in_preview
        .create("notes", json!({"title": "a value in the preview"}))
        .await;
    let on_site = kiln.owner().enter(&app.site).await;
    for amount in [987_654, 456_789] {
        on_site.create("claims", json!({"amount": amount})).await;
    }
    let note = json!({"title": "a value on the site", "planted field": 1});
    on_site.create("notes", note).await;
    on_site.create("planted-collection", json!({})).await;

    kiln.ask(&app.project).await.ended("succeeded", "built");
    let told = kiln.model.last_message(0);
    for line in [
        r#"- notes, in the preview: 1 document, with "title" (text in 1)"#,
        r#"- claims, on the site: 2 documents, with "amount" (number in 2)"#,
        r#"- notes, on the site: 1 document, with "title" (text in 1) and other fields"#,
    ] {
        assert_has(&told, line);
    }

    let sent = kiln.model.sent(0);
    for hidden in ["a value in", "a value on", "987654", "planted"] {
        assert!(!sent.contains(hidden), "{hidden}");
    }
}

#[tokio::test]
async fn a_document_that_is_stored_during_a_run_does_not_change_its_prompt() {
    let reads = Reply::text("<read path=\"data.json\"/>").held();
    let kiln = Kiln::without_browser("", [reads, page("Changed")]).await;
    let (project, preview) = kiln.project_with_rules(json!({"notes": "anyone"})).await;
    let visitor = kiln.stranger(&preview);
    visitor.create("notes", json!({})).await;

    let run = kiln.send(&project).await;
    until("the model is asked", || kiln.model.calls() == 1).await;
    visitor.create("notes", json!({})).await;
    kiln.model.release();
    kiln.follow(&run).await.log().await.preview();

    assert_has(&kiln.model.sent(1), "notes, in the preview: 1 document");
}
