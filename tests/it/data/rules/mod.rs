//! What data.json says holds on every route: access, types, uniqueness and renames.

mod access;
mod batches;
mod busy;
mod files;
mod queries;
mod renames;
mod site_rules;
mod types;
mod undo;

use crate::support::*;

/// Returns the status, the code and the field of a refusal.
fn refused((status, body): (u16, Value)) -> (u16, String, Value) {
    let error = &body["error"];
    (
        status,
        error["code"].as_str().unwrap_or_default().to_owned(),
        error["field"].clone(),
    )
}

/// Saves `rules` as the project's data.json, and asks to publish that version.
async fn try_publishing(kiln: &Kiln, project: &str, rules: &Value, request: Value) -> (u16, Value) {
    kiln.save(project, "data.json", &rules.to_string())
        .await
        .preview();
    kiln.post(&format!("/projects/{project}/publish"), request)
        .await
}

/// Saves `rules` as the project's data.json, and publishes that version.
async fn publish(kiln: &Kiln, project: &str, rules: &Value, request: Value) {
    let (status, run) = try_publishing(kiln, project, rules, request).await;
    assert_eq!(status, 202, "{run}");
    kiln.follow(text(&run["id"]))
        .await
        .log()
        .await
        .ended("succeeded", "published");
}

async fn roll_back(kiln: &Kiln, app: &PublishedApp) {
    let (status, site) = kiln.post(&app.path("/site/rollback"), json!({})).await;
    assert_eq!(status, 200, "{site}");
}
