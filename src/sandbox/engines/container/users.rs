//! Picks the user that a container runs as.
//!
//! Containers share one user namespace, in which the kernel counts processes by user. So each
//! sandbox gets a user of its own, and with it a limit of its own. No sandbox is the server's user:
//! they reach its files through a group.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::protocol::ids::random_bytes;
use crate::sandbox::SandboxError;

/// Ids that neither distributions nor systemd give out, and that a rootless engine can map.
const SANDBOX_USERS: Range<u32> = 60706..61183;
/// The user of every sandbox that writes to a folder of the host, as an install does. Each must be
/// able to change what an earlier one wrote.
pub const WRITER: u32 = 61183;

/// Returns a user that has no process on this machine. On the host, a container's user has an id
/// that is larger by `offset`.
pub fn pick_unused(offset: u32) -> Result<u32, SandboxError> {
    // A container takes a moment to show its user. Taking turns keeps this server's apart until
    // then, and the random start makes it unlikely that another server is at the same place.
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| u32::from_le_bytes(random_bytes()).into());

    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let in_use: HashSet<u32> = processes
        .filter_map(|process| Some(process.metadata().ok()?.uid()))
        .collect();

    let count = SANDBOX_USERS.end - SANDBOX_USERS.start;
    for _ in 0..count {
        let user = SANDBOX_USERS.start + NEXT.fetch_add(1, Ordering::Relaxed) % count;
        if !in_use.contains(&user.wrapping_add(offset)) {
            return Ok(user);
        }
    }

    Err(SandboxError::Unavailable(format!(
        "{count} containers are running, which is the most that one machine can have"
    )))
}
