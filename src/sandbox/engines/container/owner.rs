//! The label that says which process a container belongs to, and the removal of containers by it.
//!
//! The label names a process and not a folder, so it stays true when servers share a cache or a
//! data folder, and when those are deleted.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use super::client::Client;

/// The label's key. Its value is `<boot id>/<PID namespace>/<process id>/<start time>`.
pub const LABEL: &str = "appkiln.server";

/// The value of the label on this process's containers.
pub static THIS_PROCESS: LazyLock<String> = LazyLock::new(|| {
    let pid = std::process::id().to_string();
    let start_time = start_time(&pid).unwrap_or_default();
    format!("{}/{}/{pid}/{start_time}", boot_id(), pid_namespace())
});

/// Removes this process's containers.
pub async fn remove_own(client: &Client) -> Result<(), String> {
    let listed = list(client, &format!("{LABEL}={}", *THIS_PROCESS)).await?;
    remove(client, listed.lines().collect()).await
}

/// Removes the containers whose process has ended, and returns how many there were.
pub async fn remove_orphans(client: &Client) -> Result<usize, String> {
    let listed = list(client, LABEL).await?;

    // The two clients print labels differently in a list, so each container is inspected. One may
    // be gone by then.
    let format = format!("{{{{index .Config.Labels \"{LABEL}\"}}}}");
    let mut orphans = Vec::new();
    for id in listed.lines() {
        let inspection = ["container", "inspect", "--format", &format, id];
        let owner = client.output(&inspection).await;
        if owner.is_ok_and(|owner| has_ended(&owner)) {
            orphans.push(id);
        }
    }

    let count = orphans.len();
    remove(client, orphans).await?;
    Ok(count)
}

/// Returns the ids of the containers that have a label, one to a line.
async fn list(client: &Client, label: &str) -> Result<String, String> {
    let filter = format!("label={label}");
    let args = ["ps", "--all", "--quiet", "--filter", &filter];
    client.output(&args).await
}

async fn remove(client: &Client, ids: Vec<&str>) -> Result<(), String> {
    if !ids.is_empty() {
        let args = [vec!["rm", "--force", "--volumes"], ids].concat();
        client.output(&args).await?;
    }
    Ok(())
}

/// Returns whether the process that a label names is known to have ended.
fn has_ended(owner: &str) -> bool {
    let fields: Vec<_> = owner.split('/').collect();
    let [boot, namespace, pid, started] = fields[..] else {
        return false;
    };

    if boot != boot_id() {
        return true;
    }
    // A process id means nothing in another namespace.
    namespace == pid_namespace() && start_time(pid).is_none_or(|time| time != started)
}

fn boot_id() -> String {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    id.trim().to_owned()
}

fn pid_namespace() -> String {
    let inode = fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino());
    inode.to_string()
}

/// Returns when a living process started, which tells it from a later one with the same id.
fn start_time(pid: &str) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The fields that follow the program's name start with the state. The time is the twentieth.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    if fields.next()? == "Z" {
        return None;
    }
    fields.nth(18).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_that_is_known_to_be_gone_has_ended() {
        let pid = std::process::id();
        let started = start_time(&pid.to_string()).unwrap();
        let boot = boot_id();
        let namespace = pid_namespace();

        for (owner, expected) in [
            (THIS_PROCESS.clone(), false),
            (format!("{boot}/{namespace}/{pid}/1{started}"), true),
            (format!("{boot}/{namespace}/99999999/{started}"), true),
            (format!("earlier-boot/{namespace}/{pid}/{started}"), true),
            (format!("{boot}/1/99999999/{started}"), false),
            ("somebody else's".to_owned(), false),
        ] {
            assert_eq!(has_ended(&owner), expected, "{owner}");
        }
    }
}
