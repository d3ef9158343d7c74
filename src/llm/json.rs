//! Lenient readers of providers' JSON, in which any field may be missing or of another type.

use serde_json::{Value, json};

use super::LlmError;

/// Returns a string's text, or nothing for any other value.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns a string's text, unless it is empty.
pub fn non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Returns an array's items, or none for any other value.
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns an object's fields, or none for any other value.
pub fn fields_of(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Removes a field from an object, and keeps the order of the others.
pub fn remove_field(value: &mut Value, name: &str) -> Option<Value> {
    value.as_object_mut()?.shift_remove(name)
}

/// Parses the data of one event in a stream.
pub fn parse_event(data: &str) -> Result<Value, LlmError> {
    serde_json::from_str(data).map_err(|error| LlmError::Malformed(error.to_string()))
}

/// Parses a tool call's arguments, or returns an empty object if they are not one. Providers demand
/// an object of every call that is sent back to them, even of one that was cut off.
pub fn arguments_object(arguments: &str) -> Value {
    match serde_json::from_str(arguments) {
        Ok(object @ Value::Object(_)) => object,
        _ => json!({}),
    }
}
