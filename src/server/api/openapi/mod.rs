//! Assembles the OpenAPI document.
//!
//! The API's routes come from their handlers' attributes. This module adds the routes outside the
//! API, and whatever holds for every route.

mod other_routes;
mod schemas;

use serde_json::{Value, json};
use utoipa::OpenApi;

use self::other_routes::Route;
use self::schemas::{json_response, reference, string};
use crate::limits;
use crate::protocol::api::ErrorResponse;
use crate::protocol::billing::Spend;
use crate::protocol::data::{Batch, BatchResult, DataStreamEvent};
use crate::protocol::log::{Accepted, NewBatch, RunToken};
use crate::protocol::operations::Notification;
use crate::protocol::sites::{AppKind, Visitor};
use crate::protocol::text::slug;

#[derive(OpenApi)]
#[openapi(
    info(title = "appkiln", version = "1"),
    security(("token" = [])),
    components(schemas(
        Accepted, AppKind, Batch, BatchResult, DataStreamEvent, ErrorResponse, NewBatch,
        Notification, RunToken, Spend, Visitor,
    )),
)]
struct BaseDocument;

/// Returns the document that the API's routers add their routes to.
pub fn base() -> utoipa::openapi::OpenApi {
    BaseDocument::openapi()
}

/// Completes the document that the API's routers have collected, and returns it as JSON text.
pub fn render(api: utoipa::openapi::OpenApi) -> String {
    let mut document = json!(api);
    document["components"]["securitySchemes"] = security_schemes();
    add_error_responses(&mut document);

    for (tag, routes) in [
        ("node", other_routes::node()),
        ("live", other_routes::live_channel()),
        ("meter", other_routes::meter()),
        ("apps", other_routes::apps()),
    ] {
        for route in routes {
            add_route(&mut document, tag, route);
        }
    }
    document["webhooks"]["notification"]["post"] = other_routes::webhook_notification();

    allow_unknown_events(&mut document);
    let schemas = document["components"]["schemas"].clone();
    apply_common_rules(&mut document, &schemas);

    // OpenAPI has no mark for a parameter that holds slashes.
    document.to_string().replace("{*path}", "{path}")
}

fn security_schemes() -> Value {
    let bearer =
        |description| json!({"type": "http", "scheme": "bearer", "description": description});

    json!({
        "token": bearer("An API token, or what follows the # of a share link"),
        "runToken": bearer("A signed token of one run, with the scope that the route names"),
    })
}

/// Adds the error response to each of the API's operations, so that no handler has to name it.
fn add_error_responses(document: &mut Value) {
    let Some(paths) = document["paths"].as_object_mut() else {
        return;
    };

    for operations in paths.values_mut().filter_map(Value::as_object_mut) {
        for operation in operations.values_mut() {
            operation["responses"]["default"] = json_response(reference("ErrorAnswer"));
        }
    }
}

/// Adds a route that is outside the API, with its operation id and its path's parameters.
fn add_route(document: &mut Value, tag: &str, route: Route) {
    let Route {
        name,
        mut operation,
    } = route;
    let (method, path) = name.split_once(' ').unwrap_or_default();
    operation["operationId"] = slug(&name).replace('-', "_").into();
    operation["tags"] = json!([tag]);

    let path_item = &mut document["paths"][path];
    path_item["parameters"] = path
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split('}').next())
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": string()}))
        .collect();

    if tag == "apps" {
        // A failed sign-in is explained in a page, and an unknown path or method is refused in
        // plain text, as one of the app's files would be.
        let error_content = &mut operation["responses"]["default"]["content"];
        error_content["text/html"] = json!({});
        error_content["text/plain"] = json!({});

        let origin = json!({
            "default": "http://my-app.localhost:7700",
            "description": "The origin of a preview or a site",
        });
        path_item["servers"] = json!([{"url": "{origin}", "variables": {"origin": origin}}]);
    }

    path_item[method] = operation;
}

/// Lets a page of events hold any type, since producers may publish any and releases may add some.
fn allow_unknown_events(document: &mut Value) {
    let unknown_event = json!({
        "type": "object",
        "required": ["seq", "at", "type"],
        "description": "An event of an unknown type, to be skipped",
    });
    let mut page = document["components"]["schemas"]["Page_LoggedEvent"].clone();
    page["properties"]["items"]["items"] =
        json!({"anyOf": [reference("LoggedEvent"), unknown_event]});

    let response = &mut document["paths"]["/api/v1/runs/{id}/events"]["get"]["responses"]["200"];
    response["content"]["application/json"]["schema"] = page;
}

/// Walks the document, and adds what holds for every stream, body, integer and collection name.
fn apply_common_rules(node: &mut Value, schemas: &Value) {
    if let Some(stream) = node.get_mut("text/event-stream") {
        stream["schema"] = json!({
            "type": "object",
            "description": "One frame of the stream",
            "properties": {"id": string(), "data": string()},
        });
    }

    if let Some(body) = node.get_mut("requestBody") {
        body["required"] = (!may_be_empty(body, schemas)).into();
    }

    if node["type"] == "integer" && node["format"].is_null() && node["maximum"].is_null() {
        node["maximum"] = u64::MAX.into();
    }

    if node["name"] == "collection" && node["in"] == "path" {
        let pattern = format!("^[A-Za-z0-9_-]{{1,{}}}$", limits::COLLECTION_NAME_CHARS);
        node["schema"]["pattern"] = pattern.into();
    }

    let children: Vec<_> = match node {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => return,
    };
    for child in children {
        apply_common_rules(child, schemas);
    }
}

/// Returns whether a request's body may be left out. It is then an empty object, or an empty file.
fn may_be_empty(body: &Value, schemas: &Value) -> bool {
    let schema_name = body["content"]["application/json"]["schema"]["$ref"]
        .as_str()
        .and_then(|path| path.rsplit('/').next());

    match schema_name {
        Some(name) => schemas[name]["required"].is_null(),
        None => body["content"]["application/octet-stream"].is_object(),
    }
}
