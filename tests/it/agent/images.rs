//! Images that come with a message, and screenshots that a model asks for.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn an_attachment_reaches_each_api_as_the_type_that_its_bytes_have() {
    let kiln = Kiln::without_browser("", []).await;
    let url = format!("data:image/png;base64,{PNG}");

    let cases = [
        ("openai", "/messages/1/content/1/image_url/url", &*url),
        ("responses", "/input/0/content/1/image_url", &url),
        ("anthropic", "/messages/0/content/1/source/data", PNG),
        (
            "gemini",
            "/contents/0/parts/1/inlineData/mimeType",
            "image/png",
        ),
    ];

    for (call, (model, pointer, expected)) in cases.into_iter().enumerate() {
        let project = kiln.project("vanilla").await;
        let mislabelled = format!("data:image/jpeg;base64,{PNG}");
        let message = json!({"content": "What colour?", "model": model, "images": [mislabelled]});
        kiln.model.add([Reply::text("Red.")]);

        kiln.ask_with(&project, message)
            .await
            .ended("succeeded", "no_changes");

        let (_, request) = kiln.model.request(call);
        assert_eq!(request.pointer(pointer).unwrap(), expected);
    }
}

#[tokio::test]
async fn an_attachment_becomes_an_asset_only_once_the_code_names_it() {
    let kiln = Kiln::start([Reply::text(app("", "<h1>Plain</h1>"))]).await;
    let project = kiln.public_project("vite-react").await;
    let bytes = BASE64_STANDARD.decode(PNG).unwrap();
    std::fs::write(kiln.home.path("Our Logo!.webp"), &bytes).unwrap();
    let mut build = kiln.home.command(&[
        "build",
        "Like this",
        "--project",
        &project,
        "--image",
        "Our Logo!.webp",
        "--json",
    ]);
    let built = Home::finish(build.env("APPKILN_TOKEN", &kiln.token), "")
        .await
        .json();
    let log = kiln.follow(text(&built["run"]["id"])).await.log().await;
    let path = text(&log.of("message")[0]["images"][0]["path"]);
    assert!(path.starts_with("/attachments/our-logo-"), "{path}");
    assert!(path.ends_with(".png"), "{path}");

    let asset = async || {
        kiln.app(Method::GET, log.preview(), path)
            .send()
            .await
            .unwrap()
    };
    assert_eq!(asset().await.status(), 404);

    kiln.model.add([Reply::text(app(
        "",
        &format!("<h1><img src=\"{path}\" alt=\"\" /> Ours</h1>"),
    ))]);
    kiln.ask(&project).await.ended("succeeded", "built");
    assert_has(&kiln.model.last_message(1), path);
    assert_eq!(asset().await.bytes().await.unwrap(), bytes);
}

#[tokio::test]
async fn a_model_that_refuses_images_is_asked_again_without_and_the_user_is_told() {
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::error(500, "image input is not supported"),
            page("Blind"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "Go", "images": [PNG]}))
        .await
        .ended("succeeded", "built");

    assert_eq!(log.codes(), ["model_error", "image_unseen"]);
    assert_has(&kiln.model.last_message(1), "which you cannot see");
}

#[tokio::test]
async fn a_model_that_sees_can_ask_for_a_screenshot_of_its_draft() {
    let look = Reply::default()
        .call(
            "write_file",
            json!({"path": "about.html", "content": "<h1>About</h1><script>oops()</script>"}),
        )
        .call("screenshot", json!({"route": "/about"}));

    let kiln = Kiln::with(
        "[limits]\nturns_per_run = 2",
        [look, Reply::text(reading("a"))],
    )
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask_with(&project, json!({"content": "Go", "model": "anthropic"}))
        .await;
    let results = &kiln.model.request(1).1["messages"][2]["content"];
    assert_has(text(&results[1]["content"]), "oops is not defined");

    let picture = BASE64_STANDARD
        .decode(text(&results[2]["source"]["data"]))
        .unwrap();
    assert_eq!(
        imagesize::blob_size(&picture).unwrap(),
        imagesize::ImageSize {
            width: 1280,
            height: 800
        }
    );

    let blind = Kiln::custom(
        "",
        [Reply::text("<screenshot/>"), Reply::text("Oh.")],
        |serve| {
            serve.env("APPKILN_MODELS__TAGS__VISION", "false");
        },
    )
    .await;
    blind.ask(&blind.project("vanilla").await).await;
    assert!(kiln.model.sent(0).contains("\"name\":\"screenshot\""));
    assert!(!blind.model.sent(0).contains("<screenshot"));
    assert_has(&blind.model.last_message(1), "There is no screenshot");
}
