//! Finds, measures and kills a sandbox's processes from outside, through `/proc`.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::isolation::status_field;

/// The fields of a process's status that count memory which no file on disk backs.
const MEMORY_FIELDS: [&str; 3] = ["RssAnon", "RssShmem", "VmSwap"];

/// Returns every process below `root`. An orphan is adopted by the sandbox's own first process, so
/// nothing in a sandbox can leave this tree.
pub fn descendants(root: u32) -> Vec<u32> {
    let mut found = children(root);
    let mut next = 0;
    while let Some(&pid) = found.get(next) {
        found.extend(children(pid));
        next += 1;
    }

    found
}

/// Returns the memory that the processes below `root` use together, apart from mapped files.
pub fn memory_mb(root: u32) -> u64 {
    let mut total_kb = 0;
    for pid in descendants(root) {
        let status = read_status(pid);
        for field in MEMORY_FIELDS {
            total_kb += kilobytes(&status, field).unwrap_or(0);
        }
    }

    total_kb / 1024
}

/// Returns whether any of a process's user ids is root's.
pub fn runs_as_root(pid: u32) -> bool {
    let status = read_status(pid);
    status_field(&status, "Uid").is_some_and(|ids| ids.split('\t').any(|id| id == "0"))
}

/// Returns the id of a process's user, or `None` if there is no such process to be seen.
pub fn user(pid: u32) -> Option<u32> {
    let status = read_status(pid);
    status_field(&status, "Uid")?
        .split('\t')
        .next()?
        .parse()
        .ok()
}

/// Kills the direct children of a process.
pub fn kill_children(parent: u32) {
    for child in children(parent) {
        if let Some(pid) = Pid::from_raw(child as i32) {
            // It may have exited by itself.
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// Returns the text of a process's status file, which is empty if the process is gone.
fn read_status(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default()
}

/// Parses a field such as `RssAnon: 1234 kB`.
fn kilobytes(status: &str, field: &str) -> Option<u64> {
    status_field(status, field)?.split(' ').next()?.parse().ok()
}

/// Returns the children of a process. The kernel lists them by the thread that spawned them.
fn children(pid: u32) -> Vec<u32> {
    let Ok(threads) = fs::read_dir(format!("/proc/{pid}/task")) else {
        return Vec::new();
    };

    let mut children = Vec::new();
    for thread in threads.flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        let pids = list.split_whitespace();
        children.extend(pids.filter_map(|pid| pid.parse::<u32>().ok()));
    }

    children
}
