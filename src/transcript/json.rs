//! Lenient accessors for agents' JSON. A field that is missing or has the wrong type is empty.

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

/// The largest token count that is believed. It keeps sums far from overflowing.
const MAX_COUNT: i64 = 1 << 50;

/// Returns a string, or `""`.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns an array's items, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns a count of tokens, or 0.
pub fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, MAX_COUNT)
}

/// Returns a process's exit code, if the value is one.
pub fn exit_code(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// Parses Unix milliseconds or an RFC 3339 time. The offset may lack its colon, as `date +%z`
/// writes it.
pub fn parse_timestamp(value: &Value) -> Option<i64> {
    if let Some(millis) = value.as_i64() {
        return Some(millis);
    }

    let time: DateTime<FixedOffset> = value.as_str()?.parse().ok()?;
    Some(time.timestamp_millis())
}
