//! What models get wrong in writing a file, as a tag and as a tool call alike.

use crate::support::*;

/// A model that edits with tags, and one that edits with tool calls.
const MODELS: [&str; 2] = ["tags", "openai"];

/// Returns a reply that writes a file in the form that `model` uses.
fn write(model: &str, path: &str, content: &str) -> Reply {
    match model {
        "tags" => Reply::text(file(path, content)),
        _ => Reply::default().call("write_file", json!({"path": path, "content": content})),
    }
}

/// Runs a message to which `model` gives these replies.
async fn ask(kiln: &Kiln, project: &str, model: &str, replies: Vec<Reply>) -> Log {
    kiln.model.add(replies);

    // A model with tools ends its run with a reply that calls none.
    if model != "tags" {
        kiln.model.add([Reply::text("Done.")]);
    }

    kiln.ask_with(project, json!({"content": "Go", "model": model}))
        .await
}

#[tokio::test]
async fn wrappers_and_entities_are_removed_and_each_repair_is_an_event() {
    let kiln = Kiln::without_browser("", []).await;
    let quoted = "const a = `\n\\`\\`\\`js\n</file>\n`\n";

    for model in MODELS {
        let project = kiln.project("vanilla").await;
        for (path, written, saved, codes) in [
            (
                "script.js",
                "```js\nlet a\n```\n",
                "let a\n",
                &["code_fence"][..],
            ),
            (
                "script.js",
                "<![CDATA[\nlet b\n]]>\n",
                "let b\n",
                &["cdata_wrapper"],
            ),
            (
                "script.js",
                "let c\n</content>\n",
                "let c\n",
                &["stray_wrapper"],
            ),
            (
                "script.js",
                "const A = () =&gt; 1\n",
                "const A = () => 1\n",
                &["encoded_entities"],
            ),
            ("script.js", quoted, quoted, &[]),
            (
                "index.html",
                "<p>a &lt; b &copy;</p>\n",
                "<p>a &lt; b &copy;</p>\n",
                &[],
            ),
        ] {
            let log = ask(&kiln, &project, model, vec![write(model, path, written)]).await;

            assert_eq!(log.codes(), codes, "{written}");
            assert_eq!(kiln.source(&project, path).await.unwrap(), saved);
        }
    }
}

#[tokio::test]
async fn a_stub_never_replaces_a_long_file_but_a_model_may_insist_on_a_short_one() {
    let long: String = (0..40)
        .map(|n| format!("export const step{n} = {n}\n"))
        .collect();
    let kiln = Kiln::without_browser("", []).await;

    for model in MODELS {
        let project = kiln.project("vanilla").await;
        kiln.save(&project, "script.js", &long).await;
        let stubs = [
            "// rest unchanged",
            "// el resto permanece igual",
            "// el resto permanece igual",
        ];
        for comment in stubs {
            let stub = format!("export const step0 = 5\n{comment}\n");
            kiln.model.add([write(model, "script.js", &stub)]);
        }

        let log = kiln
            .ask_with(&project, json!({"content": "Go", "model": model}))
            .await
            .ended("failed", "edit_refused");
        assert_eq!(log.codes(), vec!["stub_refused"; 3]);
        assert_eq!(kiln.source(&project, "script.js").await.unwrap(), long);
        assert_has(
            &kiln.model.last_message(kiln.model.calls() - 1),
            "Make your change as an edit",
        );

        let short = write(model, "script.js", "export const step0 = 0\n");
        let log = ask(&kiln, &project, model, vec![short.clone(), short]).await;
        assert_eq!(log.codes(), ["stub_refused"]);
        assert_eq!(
            kiln.source(&project, "script.js").await.unwrap(),
            "export const step0 = 0\n"
        );
    }
}

#[tokio::test]
async fn a_body_that_repeats_without_end_is_stopped_early_discarded_and_not_sent_back() {
    let kiln = Kiln::without_browser("", []).await;
    for model in MODELS {
        let project = kiln.project("vanilla").await;
        // The stream never ends, so only stopping it can end the turn.
        let endless = write(model, "style.css", &".again { color: red; }\n".repeat(5000)).held();
        let calls_before = kiln.model.calls();
        let log = ask(
            &kiln,
            &project,
            model,
            vec![endless, write(model, "style.css", "a {}\n")],
        )
        .await
        .ended("succeeded", "built");
        assert_eq!(log.codes(), ["repetition", "context_compacted"]);
        assert_eq!(
            log.file_states("style.css"),
            ["writing", "discarded", "writing", "written"]
        );
        assert!(log.each("file", "text").concat().len() < 10_000);
        assert_eq!(log.of("usage")[0]["estimated"], true);
        assert!(!kiln.model.sent(calls_before + 1).contains(".again"));
        assert!(
            kiln.model
                .sent(calls_before + 1)
                .contains("repeated one block")
        );
    }

    until("the provider's connections are closed", || {
        kiln.model.open_streams() == 0
    })
    .await;
}

#[tokio::test]
async fn code_in_the_chat_of_an_existing_app_is_saved_or_asked_about_but_never_called_done() {
    let kiln = Kiln::without_browser("", [page("One")]).await;
    let whole = "<!doctype html><h1>Two, and longer</h1>\n";
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await;
    ask(
        &kiln,
        &project,
        "tags",
        vec![Reply::text(format!("**index.html**\n```html\n{whole}```"))],
    )
    .await
    .ended("succeeded", "built");
    assert_eq!(kiln.source(&project, "index.html").await.unwrap(), whole);

    let part = Reply::text("index.html\n```html\n<h1>3</h1>\n```");
    ask(
        &kiln,
        &project,
        "tags",
        vec![part.clone(), Reply::text("It was an example.<done/>")],
    )
    .await
    .ended("succeeded", "no_changes");

    ask(&kiln, &project, "tags", vec![part; 4])
        .await
        .ended("failed", "edit_refused");
    assert_eq!(kiln.source(&project, "index.html").await.unwrap(), whole);
}

#[tokio::test]
async fn an_unreadable_tool_call_is_offered_the_tags_and_an_encoded_edit_applies() {
    let printed =
        Reply::text(r#"{"tool": "write_file", "input": {"path": "index.html", "content": "Hi"}}"#);
    let edit = "<edit path=\"index.html\"><find>&lt;h1&gt;One</find>\
        <replace>&lt;h1&gt;Two</replace></edit>";
    let kiln = Kiln::without_browser("", [printed, page("One"), Reply::text(edit)]).await;
    let project = kiln.project("vanilla").await;

    kiln.ask_with(&project, json!({"content": "Go", "model": "openai"}))
        .await
        .ended("succeeded", "built");
    assert_has(&kiln.model.last_message(1), "<file path=");

    let edited = kiln.ask(&project).await;
    assert_has(&kiln.visit(edited.preview()).await, "<h1>Two</h1>");
}

#[tokio::test]
async fn reasoning_in_the_middle_of_a_file_is_shown_and_neither_acts_nor_is_saved() {
    let thought = "<delete path=\"style.css\"/>";
    let content = "<h1>A heading that is long enough to be in the middle</h1>\n";
    let kiln = Kiln::without_browser("", []).await;

    for model in ["tags", "responses", "gemini"] {
        kiln.model
            .add([Reply::text(file("index.html", content)).thinking(thought)]);
        let project = kiln.project("vanilla").await;
        let log = kiln
            .ask_with(&project, json!({"content": "Go", "model": model}))
            .await;
        assert_eq!(log.each("thinking", "text").concat(), thought);
        assert_eq!(kiln.visit(log.preview()).await, content);
        assert!(kiln.source(&project, "style.css").await.is_some());
    }
}

#[tokio::test]
async fn a_printed_tool_call_is_carried_out_and_the_model_gets_its_result() {
    let write = json!({
        "name": "write_file",
        "arguments": {"path": "index.html", "content": "<h1>One</h1><search>a</search>\n"},
    });
    let edit = "Now the heading.\n<function=edit_file>\n<parameter=path>\nindex.html\n</parameter>\n\
        <parameter=find>\nOne\n</parameter>\n<parameter=replace>\nOne, two\n</parameter>\n\
        </function>\n</tool_call>";
    let kiln = Kiln::without_browser("", []).await;

    for model in MODELS {
        let project = kiln.project("vanilla").await;
        // The edit is made once, even if the server has decoded it too.
        let mut second = Reply::text(edit);
        if model != "tags" {
            let arguments = json!({"path": "index.html", "find": "One", "replace": "One, two"});
            second = second.call("edit_file", arguments);
        }
        let first = Reply::text(format!("<tool_call>\n{write}\n</tool_call>"));
        kiln.model.add([first, second, Reply::text("Done.")]);

        let log = kiln
            .ask_with(&project, json!({"content": "Go", "model": model}))
            .await
            .ended("succeeded", "built");

        assert_eq!(
            kiln.source(&project, "index.html").await.unwrap(),
            "<h1>One, two</h1><search>a</search>\n"
        );
        assert_has(
            &kiln.model.last_message(kiln.model.calls() - 2),
            "[Writing index.html]",
        );
        let shown = log.each("text", "text").concat();
        assert!(
            shown.contains("Now the heading.") && !shown.contains('<'),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn an_edit_keeps_a_files_encoding_tabs_and_line_ends() {
    let before = b"<p>Caf\xe9</p>\r\n<ul>\r\n\t<li>Tea</li>\r\n</ul>\r\n";
    let after = b"<p>Caf\xe9</p>\r\n<ul>\r\n\t<li>\r\n\t\tMilk\r\n\t</li>\r\n</ul>\r\n";
    let edit = "<edit description=\"wrap in <li>\" path=\"index.html\">\
        <find>  <li>Tea</li></find><replace>  <li>\n    Milk\n  </li></replace></edit>";
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.import(zipped([("index.html", before)])).await;

    let replies = vec![
        Reply::text(reading("index.html") + "<search>tea</search>"),
        write("tags", "index.html", "<p>Caf\u{fffd}</p>\n<ul></ul>\n"),
        Reply::text(edit),
    ];
    let log = ask(&kiln, &project, "tags", replies)
        .await
        .ended("succeeded", "built");

    assert_has(&kiln.model.last_message(1), "<p>Caf\u{fffd}</p>");
    assert_has(&kiln.model.last_message(1), "index.html:3: <li>Tea</li>");
    assert_eq!(log.codes(), ["not_utf8"]);

    let path = format!("/projects/{project}/files/index.html");
    let saved = kiln.api(reqwest::Method::GET, &path).send().await.unwrap();
    assert_eq!(saved.bytes().await.unwrap()[..], after[..]);
}

#[tokio::test]
async fn the_habits_of_tailwind_3_and_react_router_6_work_with_no_further_call() {
    let config = |colour: &str| {
        let theme = format!("{{ extend: {{ colors: {{ brand: '{colour}' }} }} }}");
        file(
            "tailwind.config.js",
            &format!("module.exports = {{ theme: {theme} }}\n"),
        )
    };
    let styles = "@import 'tailwindcss';\n@import url('https://fonts.example.com/inter.css');\n";
    let imports = "import { BrowserRouter } from 'react-router'\n\
        import { useLocation } from 'react-router-dom'\n\
        const Page = () => <h1 className=\"bg-brand text-white\">At {useLocation().pathname}</h1>\n";
    let first = "<install>react-router-dom@6</install>".to_owned()
        + &config("#123456")
        + &file("src/index.css", styles)
        + &app(imports, "<BrowserRouter><Page /></BrowserRouter>");

    let kiln = Kiln::start([Reply::text(first), Reply::text(config("#654321"))]).await;
    let project = kiln.project("vite-react").await;

    for colour in ["#123456", "#654321"] {
        let log = kiln.ask(&project).await.ended("succeeded", "built");

        let page = kiln.visit(log.preview()).await;
        let path = page.split('"').find(|part| part.ends_with(".css")).unwrap();
        let css = kiln.fetch(log.preview(), path).await.text().await.unwrap();
        assert_has(&css, &format!(".bg-brand{{background-color:{colour}}}"));

        let (before_font, _) = css.split_once("fonts.example.com/inter.css").expect(&css);
        assert!(!before_font.contains('{'), "{css}");
    }
    assert_eq!(kiln.model.calls(), 2);
}
