//! Providers: adding their models, and calling each in the way that it demands.

mod adding;
mod clouds;
mod local;
mod native_tools;
mod quirks;
mod sdk_types;
mod thinking;

use crate::support::*;

/// Starts a server with no model and no browser check, and with these settings.
async fn start(settings: &str) -> Kiln {
    let kiln = crate::billing::models::without_models(settings).await;
    kiln.model.rule(pass_the_trial);
    kiln
}

/// Replies as a model that can call tools does in its trial, and otherwise with "OK".
fn pass_the_trial(request: &Value) -> Reply {
    let request = request.to_string();

    if request.contains("Call save_note") && !request.contains("Saved.") {
        Reply::default().call("save_note", json!({"text": "hello"}))
    } else {
        Reply::text("OK")
    }
}

/// Adds a model at the scripted server, and returns its details. A well-known provider is put at
/// that address, and `new` is completed with a key.
async fn add(admin: &Person<'_>, mut new: Value) -> Value {
    let url = &admin.kiln.model.url;
    if new["provider"].is_null() {
        new["provider"] = format!("{url}/v1").into();
    } else {
        new["baseUrl"] = url.as_str().into();
    }
    if new["apiKey"].is_null() {
        new["apiKey"] = "made-up-key".into();
    }

    let (status, model) = admin.post("/models", new).await;
    assert_eq!(status, 201, "{model}");
    admin.get(&path_of(&model)).await.1
}

fn path_of(model: &Value) -> String {
    format!("/models/{}", text(&model["id"]).replace('/', "%2F"))
}

/// Returns a reply that thinks, and writes a page with a tool call.
fn writes_a_page() -> Reply {
    let file = json!({"path": "index.html", "content": "<h1>Hello</h1>"});
    Reply::default()
        .thinking("A heading will do.")
        .call("write_file", file)
}

/// Has a model build a page in two turns, and checks that its provider refused nothing meanwhile.
async fn build(kiln: &Kiln, model: &Value, effort: Option<&str>) -> Log {
    let refusals = kiln.model.refusals();
    kiln.model.add([writes_a_page(), Reply::text("Done.")]);

    let message = json!({"content": "Greet", "model": model["id"], "effort": effort});
    let log = kiln.ask_with(&kiln.project("vanilla").await, message).await;
    assert_eq!(kiln.model.refusals(), refusals);
    log.ended("succeeded", "built")
}

/// Returns the values of some of an object's fields.
fn pick(object: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| object[field].clone()).collect()
}

/// Returns a model's context, its longest reply and its input price, as they apply.
fn limits_and_price(model: &Value) -> Value {
    json!([
        model["effectiveContextTokens"],
        model["effectiveOutputTokens"],
        model["builtInPrice"]["input"]
    ])
}
