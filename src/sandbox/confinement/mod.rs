//! What holds in every sandbox, whichever engine starts it: its environment, its share of the CPU,
//! its resource limits and its seccomp filter.
//!
//! None of it needs privileges or cgroups, so it holds where an engine ignores its own limits.

pub mod seccomp;

use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::thread::{CpuSet, sched_getaffinity};

use super::Spec;
use super::spec::bytes;

/// The whole environment of a sandbox. Thread pools are capped because native tools start a thread
/// for each core, and threads count against the limit on processes.
pub const ENVIRONMENT: [(&str, &str); 11] = [
    ("PATH", "/opt/node/bin:/usr/bin:/bin"),
    ("HOME", "/tmp"),
    ("LANG", "C.UTF-8"),
    ("CI", "1"),
    ("NO_COLOR", "1"),
    ("GOMAXPROCS", "4"),
    ("RAYON_NUM_THREADS", "4"),
    ("TOKIO_WORKER_THREADS", "4"),
    ("ROLLDOWN_WORKER_THREADS", "4"),
    ("UV_THREADPOOL_SIZE", "4"),
    // Rollup and SWC use this allocator, which would reserve 1 GiB ahead of need. That counts
    // against the limit on data even though it is never touched.
    ("MIMALLOC_ARENA_RESERVE", "32MiB"),
];

/// The lowest priority. The server's threads then get a core whenever they need one.
pub const NICENESS: i32 = 19;

/// Options of `prlimit` with which a sandbox can make no message queue, and can never raise its
/// priority. gVisor has none of these limits.
pub const LINUX_ONLY_LIMITS: &str = "--msgqueue=0 --nice=0 --rtprio=0";

/// Returns the start of a command line that runs the rest of it at the lowest priority.
pub fn low_priority() -> [&'static str; 3] {
    // The number is added to the server's own niceness, which may be as low as -20.
    ["nice", "-n", "39"]
}

/// Returns the options of `prlimit` for a sandbox.
pub fn resource_limits(spec: &Spec) -> Vec<String> {
    vec![
        format!("--nproc={}", spec.processes),
        format!("--data={}", bytes(spec.memory_mb)),
        format!("--fsize={}", bytes(spec.disk_mb)),
        "--core=0".into(),
    ]
}

/// Returns the command line that runs the source of an ES module.
pub fn node_command(module: &str) -> [&str; 4] {
    ["node", "--input-type=module", "--eval", module]
}

/// Returns the cores that the server may use.
pub fn server_cores() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU)
        .filter(|core| allowed.is_set(*core))
        .collect()
}

/// Returns the cores for a new sandbox, as a list for `taskset`. Each call goes on where the last
/// one stopped, so that sandboxes spread over the machine.
pub fn next_cores(spec: &Spec) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);

    let cores = server_cores();
    let count = cores.len().min(spec.cpus as usize);
    let first = NEXT.fetch_add(count, Ordering::Relaxed);

    let chosen: Vec<_> = (first..first + count)
        .map(|place| cores[place % cores.len()].to_string())
        .collect();
    chosen.join(",")
}
