//! A sandbox's processes, seen from outside through /proc.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// Orphans go to the sandbox's own first process, so nothing in it leaves this tree.
pub fn descendants(root: u32) -> Vec<u32> {
    let mut found = children(root);
    let mut next = 0;
    while let Some(&pid) = found.get(next) {
        found.extend(children(pid));
        next += 1;
    }
    found
}

/// Memory that is not backed by a file on disk, summed over the tree.
pub fn memory_mb(root: u32) -> u64 {
    let kibibytes = descendants(root).into_iter().map(|pid| {
        let status = status(pid);
        let amount = |name| field(&status, name)?.split(' ').next()?.parse::<u64>().ok();
        ["RssAnon", "RssShmem", "VmSwap"]
            .into_iter()
            .filter_map(amount)
            .sum::<u64>()
    });
    kibibytes.sum::<u64>() >> 10
}

/// The engine's child is the first process of the sandbox's namespace: when it dies, the kernel kills the rest.
pub fn kill_sandbox(engine: u32) {
    for pid in children(engine)
        .into_iter()
        .filter_map(|pid| Pid::from_raw(pid as i32))
    {
        // It may have ended by itself.
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Empty for a process that is gone.
pub fn status(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default()
}

pub fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .filter_map(|pid| pid.parse().ok())
        .collect()
}
