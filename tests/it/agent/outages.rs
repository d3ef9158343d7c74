//! The ways in which a provider fails, and what a run does about each.

use crate::support::*;

#[tokio::test]
async fn a_busy_provider_and_a_cut_stream_are_tried_again_and_the_cut_one_is_metered() {
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::error(529, "Overloaded"),
            page("Half").cut(),
            page("Whole"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await;

    assert_has(&kiln.visit(log.preview()).await, "Whole");
    assert_eq!(log.codes(), ["model_busy", "model_stream_cut"]);
    assert_eq!(
        log.file_states("index.html"),
        ["writing", "discarded", "writing", "written"]
    );

    let usage = log.of("usage");
    let estimated: Vec<_> = usage.iter().map(|call| call["estimated"] == true).collect();
    assert_eq!(estimated, [true, false]);
    assert!(usage[0]["output"].as_u64() > Some(0));
    assert!(usage[0]["costMicros"].as_u64() > Some(0));
}

#[tokio::test]
async fn each_lasting_failure_has_its_reason_and_never_shows_the_key() {
    let refusal = Reply::raw(
        "data: {\"choices\":[{\"delta\":{\"refusal\":\"No.\"},\"finish_reason\":\"stop\"}]}\n\n"
            .into(),
    );
    let replies = [
        Reply::error(401, "made-up-key is wrong"),
        Reply::error(402, "Pay up"),
        Reply::error(404, "No such model"),
        refusal,
    ];
    let kiln = Kiln::without_browser("[limits]\noutage_seconds = 0", replies).await;
    kiln.model.add(vec![Reply::error(429, "Slow down"); 3]);
    let project = kiln.project("vanilla").await;

    for (reason, message) in [
        ("model_key", "[key] is wrong"),
        ("model_credit", "Top it up"),
        ("model_error", "No such model"),
        ("model_refused", "declined"),
        ("model_busy", "Slow down"),
    ] {
        let log = kiln.ask(&project).await.ended("failed", reason);
        assert_has(log.error(), message);
    }

    assert_eq!(kiln.model.calls(), 7);
}

#[tokio::test]
async fn a_stream_that_is_cut_or_stalls_gets_two_attempts() {
    let kiln = Kiln::custom(
        "",
        [page("Stalled").held(), page("Cut").cut(), page("Unasked")],
        |serve| {
            serve.env("APPKILN_MODELS__TAGS__STALL_SECONDS", "2");
            serve.env("APPKILN_CHECKS__BROWSER", "false");
        },
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "model_stream_cut");

    assert_eq!(kiln.model.calls(), 2);
    assert_eq!(log.of("usage").len(), 2);
    assert_eq!(log.of("build").len(), 0);
}

#[tokio::test]
async fn in_an_outage_a_run_waits_and_goes_on_by_itself() {
    let down = [503, 500, 529].map(|status| Reply::error(status, "Down"));
    let kiln = Kiln::without_browser("", down.into_iter().chain([page("Back")])).await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");

    assert_eq!(log.codes(), ["model_busy", "model_busy", "model_outage"]);
    assert_eq!(log.of("usage").len(), 1);
}

#[tokio::test]
async fn a_wait_that_is_longer_than_the_bound_is_not_begun() {
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::failure(429, 3600, json!({"error": {"message": "Tomorrow"}})),
            page("Too soon"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.ended("failed", "model_busy");

    assert_eq!(kiln.model.calls(), 1);
}

#[tokio::test]
async fn the_fallback_model_goes_on_from_the_files_with_none_of_the_first_ones_blocks() {
    let first = Reply::default().call(
        "write_file",
        json!({"path": "index.html", "content": "<h1>Begun</h1>"}),
    );
    let edit = Reply::default().call(
        "edit_file",
        json!({"path": "index.html", "find": "Begun", "replace": "Done"}),
    );
    let no_credit = Reply::failure(
        429,
        0,
        json!({"error": {"code": "insufficient_quota", "message": "No credit"}}),
    );
    let kiln = Kiln::without_browser(
        "fallback_model = 'anthropic'",
        [first, no_credit, edit, Reply::text("Done.")],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "Go", "model": "responses"}))
        .await;

    assert_eq!(kiln.visit(log.preview()).await, "<h1>Done</h1>");
    assert_eq!(log.codes()[..2], ["model_credit", "fallback_model"]);

    let (headers, request) = kiln.model.request(2);
    assert!(headers.contains_key("anthropic-version"));
    assert!(!request.to_string().contains("sealed"));
    assert_has(&request["messages"].to_string(), "<h1>Begun</h1>");
    assert_eq!(
        kiln.model.request(3).1["messages"][0],
        request["messages"][0],
        "the opening stays put"
    );
}

#[tokio::test]
async fn a_broken_fallback_hands_the_run_back() {
    let script = [529, 529, 529, 401].map(|status| Reply::error(status, "No"));
    let kiln = Kiln::without_browser(
        "fallback_model = 'anthropic'",
        script.into_iter().chain([page("Back")]),
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");

    assert_has(
        text(&log.problem("model_key")["repair"]),
        "The run goes back to tags",
    );
}

#[tokio::test]
async fn a_call_that_fails_after_unseen_reasoning_is_paid_for_twice_at_most() {
    let failed = json!({
        "type": "response.failed",
        "response": {"error": {"code": "server_error"}, "usage": {"output_tokens": 9000}},
    });
    let kiln = Kiln::without_browser("", vec![Reply::raw(format!("data: {failed}\n\n")); 5]).await;
    let project = kiln.project("vanilla").await;

    kiln.ask_with(&project, json!({"content": "Go", "model": "responses"}))
        .await
        .ended("failed", "model_busy");

    assert_eq!(kiln.model.calls(), 2);
}
