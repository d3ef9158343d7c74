//! The small calls beside the agent's own: a project's template and name, and a better prompt.

use reqwest::Method;

use crate::support::*;

/// A new project, after its first message.
struct Started {
    project: String,
    /// The project's template and name, separated by a space.
    chosen: String,
    log: Log,
}

/// Creates a project from `new_project`, and sends it its first message.
async fn start_project(kiln: &Kiln, new_project: Value, content: &str) -> Started {
    let (_, created) = kiln.post("/projects", new_project).await;
    let project = text(&created["id"]).to_owned();
    let log = kiln.ask_with(&project, json!({"content": content})).await;

    let state = kiln.get(&format!("/projects/{project}")).await;
    let chosen = format!("{} {}", text(&state["template"]), text(&state["name"]));

    Started {
        project,
        chosen,
        log,
    }
}

#[tokio::test]
async fn one_metered_call_picks_the_template_and_the_title_for_good() {
    let choice = Reply::text(
        "<think>{a}</think>Sure:\n\
         ```json\n\
         {\"template\": \"vanilla\", \"title\": \"Tide\\nTable\"}\n\
         ```",
    );
    let kiln = Kiln::without_browser("", [choice, page("Tides"), page("Again")]).await;

    let Started {
        project,
        chosen,
        log,
    } = start_project(&kiln, json!({}), "A page of the tides").await;
    assert_eq!(chosen, "vanilla Tide Table");
    assert_eq!(log.each("usage", "step"), ["choose", "turn-1"]);
    assert!(kiln.model.sent(0).len() < 1500);
    assert!(kiln.source(&project, "package.json").await.is_none());

    kiln.ask_with(&project, json!({"content": "Now in Next.js"}))
        .await
        .ended("succeeded", "built");
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["template"],
        "vanilla"
    );
    assert_eq!(kiln.model.calls(), 3);
}

#[tokio::test]
async fn a_named_framework_needs_no_call_and_the_model_overrules_nobody() {
    let kiln = Kiln::without_browser("", []).await;
    let picks = || {
        Some(Reply::text(
            "{\"template\": \"nextjs\", \"title\": \"Picked\"}",
        ))
    };

    for (new_project, content, choice, expected) in [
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
        kiln.model.add(choice);
        kiln.model.add([Reply::text("What about?")]);

        let started = start_project(&kiln, new_project, content).await;

        assert_eq!(started.chosen, expected);
        assert_eq!(started.log.each("text", "text").concat(), "What about?");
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
    assert_eq!(text(&enhanced["content"]), "A timer with <done/> laps.");
    assert_eq!(enhanced["run"]["usage"]["costMicros"], 396);
    assert_eq!(kiln.model.last_message(0), "timer");
    assert_eq!(kiln.get("/projects").await["items"], json!([]));

    for code in ["model_key", "model_error"] {
        let request = kiln
            .api(Method::POST, "/enhance")
            .json(&json!({"content": "timer"}));
        assert_eq!(refusal(request).await, (502, code.into()));
    }
}
