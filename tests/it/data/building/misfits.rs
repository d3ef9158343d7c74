//! A change that stored documents do not fit is reported before the preview moves.

use crate::support::*;

fn rules(fields: Value) -> Value {
    json!({"claims": {"read": "anyone", "write": "anyone", "fields": fields}})
}

fn writes_rules(fields: Value) -> Reply {
    Reply::text(file("data.json", &rules(fields).to_string()))
}

/// Returns a project whose preview holds one claim, and a visitor of that preview.
async fn project_with_a_claim(kiln: &Kiln) -> (String, Visitor) {
    let (project, preview) = kiln
        .project_with_rules(rules(json!({"cost": "number"})))
        .await;
    let visitor = kiln.stranger(&preview);
    visitor.create("claims", json!({"cost": 42.5})).await;
    (project, visitor)
}

#[tokio::test]
async fn the_model_can_fix_a_rename_before_the_preview_moves() {
    let replies = [
        writes_rules(json!({"amount": "number"})),
        writes_rules(json!({"amount": {"type": "number", "was": "cost"}})),
    ];
    let kiln = Kiln::without_browser("", replies).await;
    let (project, visitor) = project_with_a_claim(&kiln).await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.problem("data_misfit")["severity"], "warning");
    let told = kiln.model.last_message(1);
    assert_has(&told, "do not fit the new data.json");
    assert_has(&told, "amount");

    let version = kiln.get(&format!("/projects/{project}/versions/2")).await;
    assert!(!version["problems"].to_string().contains("data_misfit"));
    assert_eq!(visitor.list("claims", &[], "amount").await, json!([42.5]));
}

#[tokio::test]
async fn a_model_that_leaves_a_misfit_is_told_only_once_and_the_preview_moves() {
    let says_so = Reply::text("Old claims have no title.");
    let edits_something_else = Reply::text(file("notes.txt", "Old claims have no title."));

    for second_reply in [says_so, edits_something_else] {
        let adds_title = writes_rules(json!({"cost": "number", "title": "text"}));
        let kiln = Kiln::without_browser("", [adds_title, second_reply]).await;
        let (project, visitor) = project_with_a_claim(&kiln).await;

        kiln.ask(&project).await.ended("succeeded", "built");
        assert_eq!(kiln.model.calls(), 2);

        let version = kiln.get(&format!("/projects/{project}/versions/2")).await;
        assert_has(&version["problems"].to_string(), "data_misfit");
        assert_eq!(visitor.send("POST claims", json!({"cost": 1})).await.0, 400);
    }
}

#[tokio::test]
async fn a_save_is_warned_only_of_the_misfits_that_it_adds() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = project_with_a_claim(&kiln).await;

    let as_text = rules(json!({"cost": "text"})).to_string();
    let log = kiln.save(&project, "data.json", &as_text).await;
    assert_eq!(log.ended("succeeded", "built").codes(), ["data_misfit"]);

    let with_note = rules(json!({"cost": "text", "note": "text?"})).to_string();
    let log = kiln.save(&project, "data.json", &with_note).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
}
