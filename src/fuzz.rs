//! What the parsers' property tests feed them: samples of their formats, shuffled and damaged.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Seeded. For a longer search, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.
pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7700),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Some of the JSON lines in `samples`, in any order, with a few of their values replaced.
pub fn damaged(samples: &str) -> impl Strategy<Value = Vec<Value>> + use<> {
    let samples: Vec<Value> = samples
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect();
    let odd = json!([null, true, false, 0, -1, 1, 0.5, 1e300, -1e300, u32::MAX, i64::MAX, i64::MIN, u64::MAX, "", " ", "\0",
        "\n", "é😀", "\u{1}".repeat(900), "é".repeat(2500), [], [null], [[]], {}, {"": null}]);
    let own: Vec<_> = samples.iter().flat_map(values).collect();
    let value = prop_oneof![
        select(odd.as_array().cloned().unwrap_or_default()),
        select(own)
    ];
    let line = (
        select(samples),
        prop::collection::vec((any::<Index>(), value), 0..3),
    )
        .prop_map(|(mut line, damage)| {
            for (place, value) in damage {
                let places = pointers(&line);
                line.pointer_mut(place.get::<String>(&places))
                    .into_iter()
                    .for_each(|old| *old = value.clone());
            }
            line
        });

    prop::collection::vec(line, 0..14)
}

/// Some of `parts`, in any order.
pub fn joined(parts: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(parts), 0..8).prop_map(|parts| parts.concat())
}

fn values(line: &Value) -> Vec<Value> {
    pointers(line)
        .iter()
        .filter_map(|place| line.pointer(place).cloned())
        .collect()
}

fn pointers(value: &Value) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(at, item)| (at.to_string(), item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), field))
            .collect(),
        _ => Vec::new(),
    };

    let below = |(name, inner): (String, &Value)| {
        Vec::from_iter(pointers(inner).iter().map(|rest| format!("/{name}{rest}")))
    };
    inner
        .into_iter()
        .flat_map(below)
        .chain([String::new()])
        .collect()
}
