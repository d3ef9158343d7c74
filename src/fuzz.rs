//! Input generators for the parsers' property tests: samples of their formats, shuffled and
//! damaged.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Returns a configuration with a fixed seed. For a longer search, set `PROPTEST_CASES` and
/// `PROPTEST_RNG_SEED`.
pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7700),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Generates some of the JSON lines in `samples`, in any order, with a few of their values
/// replaced.
pub fn damaged(samples: &str) -> impl Strategy<Value = Vec<Value>> + use<> {
    let samples: Vec<Value> = samples
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect();
    let sample_values: Vec<_> = samples.iter().flat_map(nested_values).collect();
    let value = prop_oneof![select(edge_cases()), select(sample_values)];

    let line = (
        select(samples),
        prop::collection::vec((any::<Index>(), value), 0..3),
    )
        .prop_map(|(mut line, damage)| {
            for (index, value) in damage {
                let pointers = json_pointers(&line);
                if let Some(old) = line.pointer_mut(index.get::<String>(&pointers)) {
                    *old = value;
                }
            }
            line
        });

    prop::collection::vec(line, 0..14)
}

/// Generates a text that is made of some of `parts`, in any order.
pub fn joined(parts: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(parts), 0..8).prop_map(|parts| parts.concat())
}

/// Returns values that parsers tend to get wrong.
fn edge_cases() -> Vec<Value> {
    let groups = [
        json!([null, true, false]),
        json!([0, -1, 1, 0.5, 1e300, -1e300]),
        json!([u32::MAX, i64::MAX, i64::MIN, u64::MAX]),
        json!(["", " ", "\0", "\n", "é😀"]),
        json!(["\u{1}".repeat(900), "é".repeat(2500)]),
        json!([[], [null], [[]], {}, {"": null}]),
    ];
    groups
        .iter()
        .filter_map(Value::as_array)
        .flatten()
        .cloned()
        .collect()
}

/// Returns every value inside `value`, and `value` itself.
fn nested_values(value: &Value) -> Vec<Value> {
    json_pointers(value)
        .iter()
        .filter_map(|pointer| value.pointer(pointer).cloned())
        .collect()
}

/// Returns the JSON pointer of every value inside `value`, and of `value` itself.
fn json_pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), field))
            .collect(),
        _ => Vec::new(),
    };

    let mut pointers = Vec::new();
    for (name, child) in children {
        for rest in json_pointers(child) {
            pointers.push(format!("/{name}{rest}"));
        }
    }
    pointers.push(String::new());
    pointers
}
