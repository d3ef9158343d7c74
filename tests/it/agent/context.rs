//! What a request holds, and how it stays within the model's budget.

use crate::support::*;

/// The default model's context, less its output, at three bytes a token.
const BUDGET: usize = (32_768 - 8192) * 3;

/// Returns the text of all messages of the chat completions request with this index.
fn prompt(kiln: &Kiln, call: usize) -> String {
    kiln.model.request(call).1["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| text(&message["content"]))
        .collect()
}

#[tokio::test]
async fn the_prompt_is_bounded_for_500_sources_and_a_huge_lock_file_after_200_messages() {
    let make_files = "node -e 'fs.mkdirSync(`lib`); \
        for (let n = 0; n < 500; n++) \
        fs.writeFileSync(`lib/part${n}.js`, `export const part = \"piece ${n};\"\\n`.padEnd(900)); \
        fs.writeFileSync(`yarn.lock`, `lock `.repeat(420000))'";
    let kiln =
        Kiln::without_browser("[limits]\nmessages_per_minute = 0", [page("First title")]).await;
    let project = kiln.project("vanilla").await;

    kiln.ask_with(&project, json!({"content": "An atlas of rivers"}))
        .await
        .ended("succeeded", "built");

    for number in 1..200 {
        let question = json!({"content": format!("Question {number}. {}", "Why? ".repeat(200))});

        // The files come late in the conversation, because each run after them has to read them.
        if number == 190 {
            let command = Reply::text(format!("<command>{make_files}</command>"));
            kiln.model.add([command, page("Old title")]);
            kiln.ask_with(&project, question)
                .await
                .ended("succeeded", "built");
        } else {
            kiln.model.add([Reply::text("An answer. ".repeat(50))]);
            kiln.ask_with(&project, question).await;
        }
    }

    kiln.model.add([
        Reply::text(reading("lib/part499.js") + &reading("yarn.lock")),
        page("New title"),
    ]);
    kiln.ask_with(
        &project,
        json!({"content": "Change the title, as in part7"}),
    )
    .await
    .ended("succeeded", "built");

    let first_prompt = prompt(&kiln, 201);
    let second_prompt = prompt(&kiln, 202);

    for part in [
        "An atlas of rivers",
        "Question 199.",
        "requests are left out",
        "more: search to find them",
        "<h1>Old title</h1>",
        "piece 7;",
    ] {
        assert_has(&first_prompt, part);
    }

    assert!(first_prompt.len() < BUDGET / 2, "{}", first_prompt.len());
    assert!(!first_prompt.contains("piece 499;"));
    assert!(!first_prompt.contains("lock lock"));
    assert!(second_prompt.len() < BUDGET, "{}", second_prompt.len());
    assert!(second_prompt.starts_with(&first_prompt));
    assert!(second_prompt.contains("piece 499;"));
}

#[tokio::test]
async fn a_long_run_is_compacted_and_between_compactions_each_request_extends_the_last() {
    let part = |turn: usize| {
        (0..700)
            .map(|line| format!("// turn {turn}, line {line}\n"))
            .collect::<String>()
    };

    let turns = (0..12).map(|turn| {
        Reply::text(
            file(&format!("{turn}.js"), &part(turn))
                + &format!("<search>turn {turn}, line 699</search>"),
        )
    });
    let kiln = Kiln::without_browser("", turns.chain([page("Done")])).await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "Write many parts"}))
        .await
        .ended("succeeded", "built");

    let prompts: Vec<_> = (0..13).map(|call| prompt(&kiln, call)).collect();
    for (turn, prompt) in prompts[1..].iter().enumerate() {
        assert!(prompt.len() < BUDGET, "{}", prompt.len());
        assert_has(prompt, "Write many parts");
        assert_has(prompt, &format!("{turn}.js:700: // turn {turn}, line 699"));
    }

    let breaks = prompts
        .windows(2)
        .filter(|pair| !pair[1].starts_with(&pair[0]))
        .count();
    assert!((1..=3).contains(&breaks));
    assert_eq!(log.codes(), vec!["context_compacted"; breaks]);
}

#[tokio::test]
async fn a_prompt_that_the_provider_finds_too_long_is_shortened_and_so_is_a_huge_message() {
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::error(400, "This model's maximum context length is 16000 tokens"),
            page("Fits"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "word ".repeat(20_000)}))
        .await
        .ended("succeeded", "built");

    assert_eq!(log.codes(), ["message_cut", "model_context", "message_cut"]);
    assert!(prompt(&kiln, 0).len() < BUDGET);
    assert!(prompt(&kiln, 1).len() < BUDGET / 2);
    assert_eq!(kiln.model.request(1).1["max_tokens"], 4096);
}

#[tokio::test]
async fn a_new_conversation_keeps_the_files_and_forgets_what_was_said() {
    let kiln = Kiln::without_browser(
        "",
        [page("Kept"), Reply::text("Yes."), Reply::text("Again.")],
    )
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask_with(&project, json!({"content": "An old wish"}))
        .await;
    let log = kiln
        .ask_with(
            &project,
            json!({"content": "A fresh start", "newConversation": true}),
        )
        .await;

    kiln.ask(&project).await;
    assert_eq!(log.of("message")[0]["newConversation"], true);

    for told in [kiln.model.last_message(1), kiln.model.last_message(2)] {
        assert!(told.contains("<h1>Kept</h1>"), "{told}");
        assert!(told.contains("A fresh start"), "{told}");
        assert!(!told.contains("An old wish"), "{told}");
    }
}

#[tokio::test]
async fn the_instructions_hold_agents_md_and_are_cached_while_skill_packs_follow_the_request() {
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(reading("style.css")),
            Reply::text("Yes."),
            Reply::text("Yes."),
        ],
    )
    .await;
    let project = kiln.public_project("vanilla").await;
    let saved = kiln
        .save(
            &project,
            "AGENTS.md",
            "\u{feff}Write in Welsh.\r\nUse teal.\r\n",
        )
        .await;
    let request = kiln.app(reqwest::Method::GET, saved.preview(), "/AGENTS.md");

    assert_eq!(request.send().await.unwrap().status(), 404);

    for content in ["It is slow", "Improve the SEO and the colours"] {
        kiln.ask_with(&project, json!({"content": content, "model": "anthropic"}))
            .await;
    }

    let first = kiln.model.request(1).1;
    let second = kiln.model.request(2).1;
    assert_eq!(first["system"], second["system"]);
    assert_eq!(first["tools"], second["tools"]);
    assert_has(
        text(&first["system"][0]["text"]),
        "\n\nWrite in Welsh.\nUse teal.\n",
    );

    for marked in [
        &first["system"][0],
        &first["messages"][0]["content"][0],
        &first["messages"][2]["content"][0],
    ] {
        assert_eq!(marked["cache_control"]["type"], "ephemeral");
    }

    let packs = |request: &Value| {
        ["# Design", "# Accessibility", "# Being found", "# Speed"]
            .map(|heading| request.to_string().contains(heading))
    };
    assert_eq!(packs(&first), [false, false, false, true]);
    assert_eq!(packs(&second), [true, false, true, false]);
}

#[tokio::test]
async fn a_small_model_gets_the_short_profile() {
    let kiln = Kiln::custom("", [page("Small")], |serve| {
        serve.env("APPKILN_MODELS__TAGS__CONTEXT_TOKENS", "4096");
        serve.env("APPKILN_CHECKS__BROWSER", "false");
    })
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.ended("succeeded", "built");

    assert!(prompt(&kiln, 0).len() < 500, "{}", prompt(&kiln, 0));
}

#[tokio::test]
async fn an_answer_to_the_models_question_comes_with_the_whole_request_and_its_image() {
    let spec: String = (0..150)
        .map(|n| format!("Requirement {n}: it must do this thing, and do it well.\n"))
        .collect();
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text("Light or dark?"),
            page("Dark"),
            Reply::text("Yes."),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    for message in [
        json!({"content": spec, "images": [PNG]}),
        json!({"content": "dark"}),
        json!({"content": "Done?"}),
    ] {
        kiln.ask_with(&project, message).await;
    }

    let holds = |call| ["Requirement 149", PNG].map(|part| kiln.model.sent(call).contains(part));
    assert_eq!(holds(1), [true; 2]);
    assert_eq!(holds(2), [false; 2]);
}

#[tokio::test]
async fn a_file_of_one_long_line_can_be_read_to_its_end() {
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(reading("data.json")),
            Reply::text("<read path=\"data.json\" line=\"3\"/>"),
            Reply::text("Seen."),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;
    kiln.save(
        &project,
        "data.json",
        &format!("[{}\"last\"]", "1,".repeat(8000)),
    )
    .await;

    kiln.ask(&project).await;

    assert_has(&kiln.model.last_message(1), "Read on from line 3,");
    assert!(kiln.model.last_message(2).ends_with("\"last\"]"));
}
