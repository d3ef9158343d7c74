//! What a model may do to a project, and what it is told.

use crate::support::*;

#[tokio::test]
async fn a_follow_up_sees_the_conversation_and_the_files_and_makes_the_next_version() {
    let edit = "<edit path=\"index.html\"><find>One</find><replace>Two</replace></edit>";
    let kiln = Kiln::start([
        Reply::text(file("index.html", "<h1>One</h1>\n") + "I made a heading."),
        Reply::text(edit),
        Reply::text("It says Two."),
    ])
    .await;
    let project = kiln.project("vanilla").await;

    let first = kiln
        .ask_with(&project, json!({"content": "A heading"}))
        .await;
    let second = kiln
        .ask_with(&project, json!({"content": "Count up"}))
        .await;

    for part in [
        "User: A heading",
        "You: I made a heading.",
        "<h1>One</h1>",
        "Count up",
    ] {
        assert_has(&kiln.model.last_message(1), part);
    }

    assert_eq!(second.preview(), first.preview());
    assert_eq!(kiln.visit(first.preview()).await, "<h1>Two</h1>\n");
    assert_eq!(
        kiln.source(&project, "index.html?version=1").await.unwrap(),
        "<h1>One</h1>\n"
    );

    kiln.ask_with(&project, json!({"content": "What does it say?"}))
        .await
        .ended("succeeded", "no_changes");
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["version"],
        2
    );
}

#[tokio::test]
async fn a_path_that_leaves_the_project_is_refused_and_giving_up_is_not_success() {
    let escapes = file("../a.txt", "x")
        + &file("/tmp/a.txt", "x")
        + "<read path=\"../../secret-key\"/><delete path=\"..\"/>";
    let kiln = Kiln::without_browser("", [Reply::text(escapes), Reply::text("All done!")]).await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "edit_refused");

    assert_eq!(log.codes(), vec!["bad_path"; 3]);
    assert_eq!(log.of("file").len(), 0);
    assert_eq!(
        kiln.model
            .last_message(1)
            .matches("could leave the project")
            .count(),
        3
    );
    assert_has(&kiln.model.last_message(1), "absolute");
}

#[tokio::test]
async fn a_kept_draft_that_the_model_undoes_is_gone() {
    let undo = Reply::text("<delete path=\"a.txt\"/>");
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(file("a.txt", "a") + "<file path=\"b.txt\">b").length(),
            Reply::text("Oh."),
            undo,
            page("Clean"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.ended("failed", "output_limit");
    kiln.ask(&project).await.ended("succeeded", "no_changes");
    kiln.ask(&project).await.ended("succeeded", "built");

    assert_eq!(kiln.source(&project, "a.txt").await, None);
}

#[tokio::test]
async fn an_edit_that_does_not_fit_goes_back_with_the_nearest_lines() {
    let edit = |find: &str| {
        Reply::text(format!(
            "<edit path=\"style.css\"><find>{find}</find><replace>margin: 1em;</replace></edit>"
        ))
    };
    let kiln = Kiln::without_browser("", [edit("margin: 0px;"), edit("margin: 0;")]).await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.ended("succeeded", "built");

    assert_has(&kiln.model.last_message(1), "2:   margin: 0;");
    assert_has(
        &kiln.source(&project, "style.css").await.unwrap(),
        "  margin: 1em;\n",
    );
}

#[tokio::test]
async fn running_into_a_limit_fails_the_run_and_moves_no_preview() {
    let search = |count| Reply::text(file("a.txt", "a") + &"<search>a</search>".repeat(count));
    let replies = [13, 12, 12, 1, 1, 1, 1].map(search);
    let kiln = Kiln::without_browser("[limits]\nturns_per_run = 3", replies).await;
    let project = kiln.project("vanilla").await;

    for (reason, setting, searches) in [
        ("tool_limit", "tool_calls_per_turn", 12),
        ("tool_limit", "tool_calls_per_run", 24),
        ("turn_limit", "turns_per_run", 3),
    ] {
        let log = kiln.ask(&project).await.ended("failed", reason);
        assert_has(log.error(), setting);

        let tools = log.each("tool", "name");
        let search_count = tools.iter().filter(|name| **name == "search").count();
        assert_eq!(search_count, searches);
    }

    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["previewUrl"],
        Value::Null
    );
}

#[tokio::test]
async fn a_small_models_mistakes_are_fixed_by_rule_or_by_one_more_turn() {
    let document = "<!DOCTYPE html>\n<html><h1>Bare</h1></html>";
    let in_chat = Reply::text(format!("Here you go:\n```js\n{}```", "go()\n".repeat(6)));
    let encoded = "<boltArtifact><boltAction type=\"file\" \
        filePath=\"index.html\">&lt;h1&gt;Encoded&lt;/h1&gt;</boltAction></boltArtifact>";
    let kiln = Kiln::without_browser(
        "",
        [
            in_chat,
            Reply::text(document),
            Reply::text("<file path=\"index.html\">\n<h1>Open</h1></html>"),
            Reply::text(encoded),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    for page in [
        &format!("{document}\n"),
        "<h1>Open</h1></html>\n",
        "<h1>Encoded</h1>",
    ] {
        let log = kiln.ask(&project).await;
        assert_eq!(kiln.visit(log.preview()).await, page);
        assert_eq!(log.file_text("index.html"), page);
    }

    assert_has(&kiln.model.last_message(1), "Code in the chat is not saved");
}
