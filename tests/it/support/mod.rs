//! What makes a scenario ten lines.

mod browser;
mod cable;
mod kiln;
mod model;
mod people;
mod postgres;
mod stream;
mod wire;

use std::time::Duration;

pub use browser::render;
pub use cable::Cable;
pub use kiln::{Home, Kiln, Socket};
pub use model::{Model, Reply};
pub use people::{PASSWORD, Person, answer, secret};
pub use postgres::Postgres;
pub use serde_json::{Value, json};
pub use stream::{Log, Stream};

/// Only ever reached by a test that has failed.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("never happened: {what}"));
}

pub fn file(path: &str, content: &str) -> String {
    format!("<file path=\"{path}\">\n{content}</file>\n")
}

/// A reply that makes the app one heading.
pub fn page(heading: &str) -> Reply {
    Reply::text(file("index.html", &format!("<!doctype html><h1>{heading}</h1>\n")))
}

/// `src/App.tsx`, with its body on line 2 below `imports`.
pub fn app(imports: &str, body: &str) -> String {
    file("src/App.tsx", &format!("{imports}export default function App() {{\n  return {body}\n}}\n"))
}

/// A reply that reads a file, and so asks for another turn.
pub fn reading(path: &str) -> String {
    format!("<read path=\"{path}\"/>")
}

/// One red pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// The status and the code of an error, which must have the API's form.
pub async fn refusal(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status().as_u16(), response.json::<Value>().await.unwrap());
    assert!(body["error"]["message"].is_string() && body["error"].get("hint").is_some(), "{body}");
    (status, text(&body["error"]["code"]).to_owned())
}

/// One field of each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list["items"]
        .as_array()
        .unwrap_or_else(|| panic!("no list: {list}"))
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}
