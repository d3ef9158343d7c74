//! What makes a scenario ten lines.

mod browser;
mod kiln;
mod model;
mod postgres;
mod stream;

use std::time::Duration;

pub use browser::render;
pub use kiln::{Home, Kiln};
pub use model::{Model, Reply};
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

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
