//! Replies that real models wrote, served over HTTP. They are read from the folder in
//! `APPKILN_CORPUS`.

use crate::support::*;

/// Reads one of the corpus's files of replies.
fn read_corpus(name: &str) -> String {
    let corpus = std::env::var("APPKILN_CORPUS").unwrap();

    std::fs::read_to_string(format!("{corpus}/replies/{name}")).unwrap()
}

/// Returns the recorded reply with this id, which ends as it did when it was recorded.
fn webgen_reply(id: u64) -> Reply {
    let recorded = read_corpus("webgen.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|reply| reply["id"] == id)
        .unwrap();
    let reply = Reply::text(text(&recorded["response"]));

    if recorded["finishReason"] == "length" {
        reply.length()
    } else {
        reply
    }
}

/// Asserts that `reply` alone makes a new project into an app whose heading holds `heading`.
async fn assert_renders(kiln: &Kiln, template: &str, reply: Reply, heading: &str) -> Log {
    let calls_before = kiln.model.calls();
    let project = kiln.public_project(template).await;
    kiln.model.add([reply]);

    let log = kiln.ask(&project).await;

    let page = render(log.preview()).await;
    let (_, from_heading) = page.split_once("<h1").expect(&page);
    let (rendered_heading, _) = from_heading.split_once("</h1>").unwrap();
    assert_has(rendered_heading, heading);
    assert_eq!(kiln.model.calls(), calls_before + 1);

    log
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn entity_encoded_apps_on_an_old_toolchain_render_with_no_further_call() {
    let kiln = Kiln::start([]).await;

    for (id, heading) in [
        (10, "News Detection"),
        (14, "News Authenticity Detection"),
        (18, "Anti-Spam Filter"),
    ] {
        assert_renders(&kiln, "vite-react", webgen_reply(id), heading).await;
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_version_that_does_not_exist_is_replaced_and_noted() {
    let kiln = Kiln::start([]).await;

    let log = assert_renders(&kiln, "vite-react", webgen_reply(1), "QR Code Generator").await;
    assert!(
        log.each("problem", "message")
            .contains(&"qrcode.react has no version ^2.0.6.")
    );
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_syntax_error_is_reported_with_its_line() {
    let kiln = Kiln::start([webgen_reply(0), webgen_reply(0)]).await;
    let project = kiln.project("vite-react").await;

    let log = kiln.ask(&project).await.ended("failed", "no_progress");
    let error = log
        .problems()
        .into_iter()
        .find(|problem| problem["severity"] == "error")
        .unwrap();
    assert_eq!(text(&error["path"]), "src/App.jsx");
    assert_eq!(error["line"], 1);
    assert_has(&kiln.model.last_message(1), "src/App.jsx:1: ");
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_file_that_repeats_until_it_is_cut_off_is_discarded_and_there_is_no_preview() {
    let kiln = Kiln::without_browser("", []).await;

    for id in [2, 5, 11, 15] {
        kiln.model.add([webgen_reply(id), Reply::text("Done.")]);
        let project = kiln.project("vite-react").await;

        let log = kiln.ask(&project).await.ended("failed", "output_limit");

        assert_eq!(log.file_states("src/index.css"), ["writing", "discarded"]);
        assert_eq!(
            kiln.get(&format!("/projects/{project}")).await["previewUrl"],
            Value::Null
        );
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_bare_document_and_an_unclosed_file_become_the_index_on_either_template() {
    let kiln = Kiln::start([]).await;

    for template in ["vanilla", "vite-react"] {
        for (recording, heading) in [
            ("small-model-counter.sse", "Click Counter"),
            ("small-model-tip.sse", "Tip Calculator"),
        ] {
            let reply = Reply::raw(read_corpus(recording));
            assert_renders(&kiln, template, reply, heading).await;
        }
    }
}
