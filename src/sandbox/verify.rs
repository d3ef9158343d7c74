//! Checks that a new sandbox is unprivileged and cut off, before anything runs in it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::processes::{descendants, field, status};

const EXPECTED_IN_ROOT: [&str; 9] = [
    "app", "bin", "dev", "lib", "lib64", "opt", "proc", "tmp", "usr",
];

/// What the supervisor sees around it.
#[derive(Deserialize)]
pub struct Greeting {
    status: String,
    namespaces: BTreeMap<String, String>,
    root: Vec<String>,
    interfaces: Vec<String>,
}

/// The first thing that is wrong. `mounted` are the paths that the spec asked for.
pub fn fault(greeting: &Greeting, engine: u32, mounted: &[&str]) -> Option<String> {
    // Inside, ids are mapped; only from here can one see who the processes really are.
    let inside = descendants(engine);
    let is_root = |pid: &u32| {
        field(&status(*pid), "Uid").is_some_and(|ids| ids.split('\t').any(|id| id == "0"))
    };

    if inside.is_empty() {
        return Some("its processes cannot be watched".into());
    }
    if inside.iter().any(is_root) {
        return Some("it runs as root".into());
    }
    if field(&greeting.status, "CapPrm").is_none_or(|bits| bits.contains(|digit| digit != '0')) {
        return Some("it has capabilities".into());
    }
    if field(&greeting.status, "NoNewPrivs") != Some("1") {
        return Some("it can gain privileges".into());
    }

    for name in ["user", "net", "pid", "mnt", "ipc"] {
        let ours = std::fs::read_link(format!("/proc/self/ns/{name}")).ok();
        if greeting
            .namespaces
            .get(name)
            .zip(ours)
            .is_none_or(|(theirs, ours)| ours.as_os_str() == theirs.as_str())
        {
            return Some(format!("it shares the server's {name} namespace"));
        }
    }

    if let Some(name) = greeting.interfaces.iter().find(|name| *name != "lo") {
        return Some(format!("it has the network interface {name}"));
    }

    let expected = |name: &str| {
        EXPECTED_IN_ROOT.contains(&name)
            || mounted.iter().any(|at| at.split('/').nth(1) == Some(name))
    };

    greeting
        .root
        .iter()
        .find(|name| !expected(name))
        .map(|name| format!("it can see /{name}"))
}
