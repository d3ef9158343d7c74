//! The small calls beside the agent's own: a project's template and name, and a better prompt.

use reqwest::Method;

use crate::support::*;

/// Gives the project's template and name after its first message.
async fn begin(kiln: &Kiln, new: Value, content: &str) -> (String, String, Log) {
    let id = text(&kiln.post("/projects", new).await.1["id"]).to_owned();
    let log = kiln.ask_with(&id, json!({"content": content})).await;
    let project = kiln.get(&format!("/projects/{id}")).await;

    (
        id,
        format!("{} {}", text(&project["template"]), text(&project["name"])),
        log,
    )
}

#[tokio::test]
async fn one_metered_call_picks_the_template_and_the_title_for_good() {
    let choice = Reply::text(
        "<think>{a}</think>Sure:\n```json\n{\"template\": \"vanilla\", \"title\": \"Tide\\nTable\"}\n```",
    );
    let kiln = Kiln::start([choice, page("Tides"), page("Again")]).await;
    let (project, chosen, log) = begin(&kiln, json!({}), "A page of the tides").await;
    assert_eq!(
        (&*chosen, log.each("usage", "step")),
        ("vanilla Tide Table", vec!["choose", "turn-1"])
    );
    assert!(
        kiln.model.sent(0).len() < 1500 && kiln.source(&project, "package.json").await.is_none()
    );

    kiln.ask_with(&project, json!({"content": "Now in Next.js"}))
        .await
        .ended("succeeded", "built");
    assert_eq!(
        (
            &kiln.get(&format!("/projects/{project}")).await["template"],
            kiln.model.calls()
        ),
        (&json!("vanilla"), 3)
    );
}

#[tokio::test]
async fn a_named_framework_needs_no_call_and_the_model_overrules_nobody() {
    let kiln = Kiln::start([]).await;
    let picks = || {
        Some(Reply::text(
            "{\"template\": \"nextjs\", \"title\": \"Picked\"}",
        ))
    };

    for (new, content, choice, chosen) in [
        (
            json!({}),
            "A clock in plain HTML, not React",
            None,
            "vanilla A clock in plain HTML, not React",
        ),
        (
            json!({"name": "Mine"}),
            "A blog with NextJS",
            None,
            "nextjs Mine",
        ),
        (
            json!({}),
            "A blog, but no Next.js",
            picks(),
            "vite-react Picked",
        ),
        (
            json!({"template": "vanilla"}),
            "A blog in React",
            picks(),
            "vanilla Picked",
        ),
        (
            json!({}),
            "A blog",
            Some(Reply::error(500, "Down")),
            "vite-react A blog",
        ),
        (
            json!({}),
            "A blog",
            Some(Reply::text("{\"template\": \"cobol\"}")),
            "vite-react A blog",
        ),
    ] {
        kiln.model
            .add(choice.into_iter().chain([Reply::text("What about?")]));
        let (_, made, log) = begin(&kiln, new, content).await;
        assert_eq!(
            (&*made, log.each("text", "text").concat()),
            (chosen, "What about?".to_owned())
        );
    }
}

#[tokio::test]
async fn a_prompt_is_improved_by_a_metered_run_and_a_failure_has_its_code() {
    let kiln = Kiln::start([
        Reply::error(529, "Busy"),
        Reply::text("<think>Hm.</think>A timer with <done/> laps.\n"),
        Reply::error(401, "No"),
        Reply::text("Half a").length(),
    ])
    .await;

    let enhanced = Home::finish(
        kiln.home
            .command(&["enhance", "timer", "--json"])
            .env("APPKILN_TOKEN", &kiln.token),
        "",
    )
    .await
    .json();
    assert_eq!(
        (
            text(&enhanced["content"]),
            &enhanced["run"]["usage"]["costMicros"]
        ),
        ("A timer with <done/> laps.", &json!(396))
    );
    assert_eq!(
        (kiln.model.told(0), &kiln.get("/projects").await["items"]),
        ("timer".to_owned(), &json!([]))
    );

    for code in ["model_key", "model_error"] {
        assert_eq!(
            refusal(
                kiln.api(Method::POST, "/enhance")
                    .json(&json!({"content": "timer"}))
            )
            .await,
            (502, code.into())
        );
    }
}
