//! The seccomp filter of every sandbox, which keeps most of the kernel out of its reach.
//!
//! It is a list of what is allowed. Any other call fails with `ENOSYS`, as it would on an older
//! kernel, so programs fall back as they do there.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use rustix::io::Errno;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};
use syscalls::Sysno;

use crate::sandbox::{SandboxError, Spec};

const ALLOWED_CALLS: &str = include_str!("syscalls.txt");

/// Every `CLONE_NEW*` flag that `clone` takes.
const NAMESPACE_FLAGS: u64 = 0x7E02_0000;
const AF_UNIX: u64 = 1;
const AF_INET: u64 = 2;
const AF_INET6: u64 = 10;
const AF_NETLINK: u64 = 16;
const NETLINK_ROUTE: u64 = 0;

/// Returns the filter for a sandbox as a BPF program, in the form that the kernel loads.
pub fn filter(spec: &Spec) -> Result<Vec<u8>, SandboxError> {
    let program = compile(spec).map_err(|error| {
        SandboxError::Unavailable(format!("no seccomp filter can be made for {ARCH}: {error}"))
    })?;

    let mut bytes = Vec::new();
    for instruction in program {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    Ok(bytes)
}

fn compile(spec: &Spec) -> Result<BpfProgram, BackendError> {
    let refusal = SeccompAction::Errno(Errno::NOSYS.raw_os_error() as u32);
    let rules = allowed_calls(spec)?
        .into_iter()
        .map(|(call, rules)| (call.id().into(), rules))
        .collect();

    SeccompFilter::new(rules, refusal, SeccompAction::Allow, ARCH.try_into()?)?.try_into()
}

/// Returns each allowed call with the rules of which its arguments must meet one. A call with no
/// rules is always allowed.
fn allowed_calls(spec: &Spec) -> Result<BTreeMap<Sysno, Vec<SeccompRule>>, BackendError> {
    let mut calls = BTreeMap::new();
    for call in listed_names().filter_map(|name| name.parse().ok()) {
        calls.insert(call, Vec::new());
    }
    if spec.may_start_sessions {
        calls.insert(Sysno::setsid, Vec::new());
    }

    let no_namespace = argument(0, SeccompCmpOp::MaskedEq(NAMESPACE_FLAGS), 0)?;
    calls.insert(Sysno::clone, vec![SeccompRule::new(vec![no_namespace])?]);

    // Routing netlink is how a program lists its network interfaces.
    let family = |family| argument(0, SeccompCmpOp::Eq, family);
    let routing = argument(2, SeccompCmpOp::Eq, NETLINK_ROUTE)?;
    let unix = SeccompRule::new(vec![family(AF_UNIX)?])?;
    let sockets = vec![
        unix.clone(),
        SeccompRule::new(vec![family(AF_INET)?])?,
        SeccompRule::new(vec![family(AF_INET6)?])?,
        SeccompRule::new(vec![family(AF_NETLINK)?, routing])?,
    ];
    calls.insert(Sysno::socket, sockets);
    calls.insert(Sysno::socketpair, vec![unix]);

    Ok(calls)
}

fn listed_names() -> impl Iterator<Item = &'static str> {
    let lines = ALLOWED_CALLS.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace)
}

fn argument(index: u8, test: SeccompCmpOp, value: u64) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sandbox in the server's container is under both filters, so a call that only this one
    /// allowed would fail there alone. The check also finds a name that is misspelled.
    #[test]
    fn the_profile_of_the_servers_image_allows_every_listed_call() {
        let profile = include_str!("../../../packaging/containers/seccomp.json");
        // The `syscalls` crate calls it `fstatat` on Arm64.
        for name in listed_names().filter(|name| *name != "fstatat") {
            assert!(profile.contains(&format!("\"{name}\"")), "{name}");
        }
    }
}
