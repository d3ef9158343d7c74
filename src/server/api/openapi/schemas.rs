//! Shorthands for the pieces of an OpenAPI document that are written by hand.

use serde_json::{Value, json};

/// Returns a reference to one of the document's named schemas.
pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub fn string() -> Value {
    json!({"type": "string"})
}

pub fn boolean() -> Value {
    json!({"type": "boolean"})
}

pub fn any_object() -> Value {
    json!({"type": "object"})
}

/// Returns a response whose body is JSON of this schema.
pub fn json_response(schema: Value) -> Value {
    json!({"description": "", "content": {"application/json": {"schema": schema}}})
}

/// Returns a response whose body is a stream of server-sent events.
pub fn stream_response() -> Value {
    json!({"description": "", "content": {"text/event-stream": {}}})
}

/// Returns a required request body that is JSON of this schema.
pub fn json_request(schema: Value) -> Value {
    json!({"required": true, "content": {"application/json": {"schema": schema}}})
}

/// Returns an optional parameter. Its `location` is `query` or `header`.
pub fn optional_parameter(name: &str, location: &str, schema: Value) -> Value {
    json!({"name": name, "in": location, "schema": schema})
}
