//! Broken apps that must not get past the browser check, and sound ones of a like shape that must.

mod broken_machine;
mod coverage;
mod other_hosts;
mod runaway_pages;

use reqwest::Method;

use crate::support::*;

const NO_REPAIRS: &str = "[checks]\nrepairs = 0";
/// Nothing is known of what this script defines.
const UNKNOWN_SCRIPT: &str = "<script src='https://cdn.example/lib.js'></script>";

/// Returns a page that shows a heading and runs `script`.
fn page_running(script: &str) -> String {
    format!("<!doctype html><h1>Page</h1>\n<script>\n{script}\n</script>\n")
}

/// Returns a page that loads `other_host`, and shows only what `script` adds.
fn empty_page(other_host: &str, script: &str) -> String {
    format!("<!doctype html><body>{other_host}\n<script>\n{script}\n</script>\n")
}

/// Returns the codes of a run's errors.
fn error_codes(log: &Log) -> Vec<&str> {
    let errors = log
        .problems()
        .into_iter()
        .filter(|problem| problem["severity"] == "error");
    errors.map(|problem| text(&problem["code"])).collect()
}

/// Builds the project's head version again. With `anyway`, the preview moves even if it fails.
async fn rebuild(kiln: &Kiln, project: &str, anyway: bool) -> Log {
    kiln.finish(
        kiln.api(Method::POST, &format!("/projects/{project}/builds"))
            .json(&json!({"anyway": anyway})),
    )
    .await
}
