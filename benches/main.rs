//! Measures the figures of docs/performance.md, each against a peer or a baseline of the same run.

#![allow(
    clippy::unwrap_used,
    reason = "a benchmark that cannot go on should stop"
)]

mod appends;
mod assets;
mod builds;
mod crowd;
mod data;
mod engines;
mod growth;
mod measure;
mod meter;
mod people;
mod readers;
#[allow(
    dead_code,
    unused_imports,
    reason = "the benchmarks use a part of the tests' harness"
)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use futures_util::FutureExt;

#[tokio::main]
async fn main() {
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let parts = [
        ("idle", crowd::idle().boxed_local()),
        ("builds", builds::run().boxed_local()),
        ("appends", appends::run().boxed_local()),
        ("readers", readers::run().boxed_local()),
        ("meter", meter::run().boxed_local()),
        ("assets", assets::run().boxed_local()),
        ("crowd", crowd::run().boxed_local()),
        ("growth", growth::run().boxed_local()),
        ("people", people::run().boxed_local()),
        ("data", data::run().boxed_local()),
        ("engines", engines::run().boxed_local()),
    ];
    let names: Vec<_> = parts.iter().map(|part| part.0).collect();
    assert!(
        chosen.iter().all(|name| names.contains(&name.as_str())),
        "the parts are {names:?}"
    );

    println!("| What | appkiln | Against | Ratio | Target |\n|---|---|---|---|---|");
    for (name, part) in parts {
        // `make bench-engines` sets up the container engine that this part needs.
        let runs_by_default = name != "engines";
        if (chosen.is_empty() && runs_by_default) || chosen.iter().any(|chosen| chosen == name) {
            part.await;
        }
    }
}
