//! What other builders' exports bring along: server code, old hosts, monorepos and lock files.

mod frameworks;
mod missing_parts;
mod next;
mod packages;

use crate::support::*;

/// Returns a zip of a package.json and other files.
fn export(manifest: Value, files: &[(&str, &str)]) -> Vec<u8> {
    let manifest = manifest.to_string();
    let mut entries = vec![("package.json", &*manifest)];
    entries.extend(files);
    zipped(entries)
}

/// Returns the status and the body that a script of a public app gets for `path`.
async fn call(kiln: &Kiln, app: &str, path: &str) -> (u16, String) {
    read(kiln.app(reqwest::Method::GET, app, path)).await
}

/// Returns the messages of a run's problems that have this code, one to a line.
fn messages(log: &Log, code: &str) -> String {
    let problems = log.problems().into_iter();
    let found = problems.filter(|problem| problem["code"] == code);
    Vec::from_iter(found.map(|problem| text(&problem["message"]))).join("\n")
}
