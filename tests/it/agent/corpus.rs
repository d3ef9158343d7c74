//! Replies that real models wrote, served over HTTP. They are read from the folder in `APPKILN_CORPUS`.

use crate::support::*;

fn read(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/replies/{name}",
        std::env::var("APPKILN_CORPUS").unwrap()
    ))
    .unwrap()
}

fn webgen(id: u64) -> Reply {
    let replies = read("webgen.jsonl");
    let found = replies
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|reply| reply["id"] == id)
        .unwrap();
    let reply = Reply::text(text(&found["response"]));

    if found["finishReason"] == "length" {
        reply.length()
    } else {
        reply
    }
}

async fn shows(template: &str, reply: Reply, heading: &str) -> Log {
    let kiln = Kiln::start([reply]).await;
    let log = kiln.ask(&kiln.public_project(template).await).await;
    let page = render(log.preview()).await;
    assert_has(
        page.split_once("<h1")
            .expect(&page)
            .1
            .split_once("</h1>")
            .unwrap()
            .0,
        heading,
    );
    assert_eq!(kiln.model.calls(), 1);

    log
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn entity_encoded_apps_on_an_old_toolchain_render_with_no_further_call() {
    for (id, heading) in [
        (10, "News Detection"),
        (14, "News Authenticity Detection"),
        (18, "Anti-Spam Filter"),
    ] {
        shows("vite-react", webgen(id), heading).await;
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_version_that_does_not_exist_is_replaced_and_noted() {
    let log = shows("vite-react", webgen(1), "QR Code Generator").await;
    assert!(
        log.each("problem", "message")
            .contains(&"qrcode.react has no version ^2.0.6.")
    );
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_syntax_error_is_reported_with_its_line() {
    let kiln = Kiln::start([webgen(0), webgen(0)]).await;
    let log = kiln
        .ask(&kiln.project("vite-react").await)
        .await
        .ended("failed", "no_progress");
    let error = log
        .problems()
        .into_iter()
        .find(|problem| problem["severity"] == "error")
        .unwrap();
    assert_eq!(
        (text(&error["path"]), &error["line"]),
        ("src/App.jsx", &json!(1))
    );
    assert_has(&kiln.model.told(1), "src/App.jsx:1: ");
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_file_that_repeats_until_it_is_cut_off_is_discarded_and_there_is_no_preview() {
    for id in [2, 5, 11, 15] {
        let kiln = Kiln::start([webgen(id), Reply::text("Done.")]).await;
        let project = kiln.project("vite-react").await;
        assert_eq!(
            kiln.ask(&project)
                .await
                .ended("failed", "output_limit")
                .file_states("src/index.css"),
            ["writing", "discarded"]
        );
        assert_eq!(
            kiln.get(&format!("/projects/{project}")).await["previewUrl"],
            Value::Null
        );
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_bare_document_and_an_unclosed_file_become_the_index_on_either_template() {
    for template in ["vanilla", "vite-react"] {
        shows(
            template,
            Reply::raw(read("small-model-counter.sse")),
            "Click Counter",
        )
        .await;
        shows(
            template,
            Reply::raw(read("small-model-tip.sse")),
            "Tip Calculator",
        )
        .await;
    }
}
