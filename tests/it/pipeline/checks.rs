//! The layers of checks: what each finds, what blocks a preview, and how repairs are bounded.

use crate::support::*;

#[tokio::test]
async fn a_fault_in_each_layer_is_reported_there_and_fixed_while_the_old_preview_is_served() {
    let faults = [
        ("static", "syntax_error", app("", "<h1>New</h2>")),
        (
            "static",
            "unresolved_import",
            app("import { Card } from './card'\n", "<Card />"),
        ),
        ("types", "type_error", app("", "<h1 nope>New</h1>")),
        (
            "build",
            "build_error",
            file(
                "src/index.css",
                "@import 'tailwindcss';\na { @apply no-such-class; }\n",
            ),
        ),
        (
            "browser",
            "runtime_error",
            app("", "<h1>{JSON.parse('{')}</h1>"),
        ),
        (
            "browser",
            "blank_page",
            app("", "<div className=\"min-h-screen bg-white\" />"),
        ),
    ];

    let good = |heading: &str| {
        app("", &format!("<h1>{heading}</h1>")) + &file("src/index.css", "@import 'tailwindcss';\n")
    };
    let kiln = Kiln::start([Reply::text(good("First"))]).await;
    let project = kiln.project("vite-react").await;

    let first = kiln.ask(&project).await;

    for (stage, code, fault) in faults {
        let before = kiln.visit(first.preview()).await;
        let calls_before = kiln.model.calls();
        kiln.model
            .add([Reply::text(fault), Reply::text(good(code)).held()]);
        let run = kiln.send(&project).await;
        until("the repair is asked for", || {
            kiln.model.calls() == calls_before + 2
        })
        .await;
        assert_eq!(kiln.visit(first.preview()).await, before, "{code}");

        kiln.model.release();

        let log = kiln
            .follow(&run)
            .await
            .log()
            .await
            .ended("succeeded", "built");
        let found = &log.of("report")[0]["problems"][0];
        assert_eq!(text(&found["stage"]), stage);
        assert_eq!(text(&found["code"]), code);
        assert_eq!(log.each("usage", "purpose"), ["work", "repair"]);

        let repair_request = kiln.model.last_message(calls_before + 1);
        assert_has(&repair_request, text(&found["message"]));
        assert_has(&repair_request, text(&found["cause"]));
        if found["line"].is_u64() {
            assert_has(&repair_request, text(&found["snippet"]));
        }
        assert_ne!(kiln.visit(first.preview()).await, before);
    }
}

#[tokio::test]
async fn repairs_are_bounded_and_the_last_is_asked_for_strictly() {
    let kiln = Kiln::start(
        (1..=4).map(|n| Reply::text(file("script.js", &format!("let a = {n}\nlet b = (\n")))),
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "checks_failed");

    assert_eq!(
        [1, 2].map(|call| kiln.model.last_message(call).contains("last attempt")),
        [false, true]
    );
    assert_eq!(kiln.model.calls(), 3);
    assert_eq!(log.of("build").len(), 0);

    let report = &kiln.get("/runs").await["items"][0]["report"];
    assert_eq!(report["passed"], false);
    assert_eq!(
        report["problems"][0]["snippet"],
        "    1 | let a = 3\n    2 | let b = ("
    );
}

#[tokio::test]
async fn what_only_looks_wrong_is_no_finding_and_what_breaks_nothing_does_not_block() {
    let head = "<!doctype html><title>Names</title><meta name=\"description\" content=\"A list\">\
        <div id=\"root\"></div><script type=\"module\" src=\"./src/main.tsx\"></script>";
    let innocent = app(
        "import type { FC } from 'react'\n\
         const Nothing = () => { return null }\n\
         const note = '// TODO: import a from \"./b\"'\n",
        "<><input placeholder=\"Name\" title={note} /><Nothing /></>",
    ) + &file(
        "README.md",
        "```js\nimport x from './missing'\n// rest unchanged\n```\n",
    ) + &file("index.html", head);

    let untidy = app(
        "function save() {\n  // TODO: implement\n}\n// Sorting logic goes here\n",
        "<button onClick={save}>Save</button>",
    ) + &file("scripts/old.js", "let (");
    let kiln = Kiln::start([Reply::text(innocent), Reply::text(untidy)]).await;
    let project = kiln.project("vite-react").await;

    assert_eq!(kiln.ask(&project).await.each("problem", "code"), [""; 0]);

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.codes(), ["stub", "placeholder", "syntax_error"]);
    assert_eq!(kiln.model.calls(), 2);
    assert!(
        log.problems()
            .iter()
            .all(|problem| problem["severity"] == "warning")
    );
}

#[tokio::test]
async fn a_plain_page_is_checked_for_its_scripts_its_files_and_its_title() {
    let page = "<!doctype html>\n\
        <link rel=stylesheet href='Look.css'>\n\
        <script type=module src='js/é%20a.js'></script>\n\
        <script>\n\
        if (a {}\n\
        </script>\n\
        <script type='text/template'>{{</script>";
    let files = file("index.html", page)
        + &file("look.css", "")
        + &file("js/é a.js", "import { b } from './b'\n")
        + &file("js/b.js", "export const b = 1\n");
    let kiln = Kiln::with(
        "[checks]\nrepairs = 0",
        [
            Reply::text(files),
            Reply::text("<delete path=\"index.html\"/>"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "checks_failed");
    let found: Vec<_> = log
        .of("problem")
        .iter()
        .map(|problem| {
            format!(
                "{} {} {}",
                text(&problem["severity"]),
                text(&problem["code"]),
                problem["line"]
            )
        })
        .collect();
    assert_eq!(
        found,
        [
            "error missing_file 2",
            "error unresolved_import 1",
            "error syntax_error 5",
            "warning missing_title null",
            "info missing_description null"
        ]
    );
    assert_has(log.error(), "Files of a like name: look.css");

    let log = kiln.ask(&project).await.ended("failed", "checks_failed");
    assert_eq!(log.codes(), ["missing_entry"]);
}

#[tokio::test]
async fn between_turns_the_model_is_told_of_a_syntax_error_but_not_of_what_is_still_to_come() {
    let write = |path: &str, content: &str| {
        Reply::default().call("write_file", json!({"path": path, "content": content}))
    };
    let kiln = Kiln::start([
        write("script.js", "import './later.js'"),
        write("later.js", "let a = ;"),
        write("later.js", "let a"),
        Reply::text("Done."),
    ])
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "Go", "model": "openai"}))
        .await
        .ended("succeeded", "built");

    assert_eq!(kiln.model.last_message(1), "Saved.");
    assert_eq!(log.codes(), ["syntax_error"]);
    assert_eq!(log.of("report").len(), 1);
    assert_has(&kiln.model.last_message(2), "later.js:1: Unexpected token");
}
