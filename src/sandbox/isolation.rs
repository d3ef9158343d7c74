//! The isolation checks that every new sandbox must pass, whichever engine started it. Each error
//! says what is wrong.

use std::fs;

use super::Spec;
use super::confinement::NICENESS;
use super::engines::layout::{Layer, layers};
use super::messages::Greeting;
use super::spec::bytes;

/// The value of `Seccomp` in the status of a process that has a filter.
const SECCOMP_FILTER_MODE: &str = "2";
/// Folders that look writable and hold no files. The resource limits allow no message queue.
const DEVICE_FOLDERS: [&str; 2] = ["/dev/pts", "/dev/mqueue"];

impl Greeting {
    /// Checks that the supervisor has no privileges and no network, and is under its limits.
    pub fn check_isolation(&self, spec: &Spec) -> Result<(), String> {
        self.check_privileges()?;
        if let Some(name) = self.interfaces.iter().find(|name| *name != "lo") {
            return Err(format!("it has the network interface {name}"));
        }

        if self.cores > spec.cpus {
            return Err(format!("it can use {} cores", self.cores));
        }
        if self.niceness != NICENESS {
            return Err("it does not have the lowest priority".into());
        }

        self.check_writable_folders(spec)
    }

    /// Checks that one of the sandbox's namespaces is not the server's. One that cannot be compared
    /// counts as shared.
    pub fn check_own_namespace(&self, name: &str) -> Result<(), String> {
        let server = fs::read_link(format!("/proc/self/ns/{name}"));
        match (server, self.namespaces.get(name)) {
            (Ok(server), Some(sandbox)) if server.as_os_str() != sandbox.as_str() => Ok(()),
            _ => Err(format!("it shares the server's {name} namespace")),
        }
    }

    /// Checks that one of the supervisor's sets of capabilities, such as `CapPrm`, is empty.
    pub fn check_no_capabilities(&self, set: &str) -> Result<(), String> {
        match status_field(&self.status, set) {
            Some(mask) if mask.chars().all(|digit| digit == '0') => Ok(()),
            _ => Err("it has capabilities".into()),
        }
    }

    fn check_privileges(&self) -> Result<(), String> {
        let field = |name| status_field(&self.status, name);

        self.check_no_capabilities("CapPrm")?;
        // gVisor lacks this field. A process with no capabilities can load a filter only once the
        // flag is set, so the next check covers that case.
        if field("NoNewPrivs").is_some_and(|flag| flag != "1") {
            return Err("it can gain privileges".into());
        }
        if field("Seccomp") != Some(SECCOMP_FILTER_MODE) {
            return Err("it has no seccomp filter".into());
        }

        Ok(())
    }

    /// Checks that it can write only where `spec` says, and no more than that says.
    fn check_writable_folders(&self, spec: &Spec) -> Result<(), String> {
        let layers = layers(spec);

        for (path, size) in &self.writable {
            if DEVICE_FOLDERS.contains(&path.as_str()) {
                continue;
            }

            match layers.iter().find(|layer| layer.target() == path) {
                Some(Layer::Bind { is_writable, .. }) if *is_writable => {}
                Some(Layer::Memory { size_mb, .. }) if *size <= bytes(*size_mb) as f64 => {}
                Some(Layer::Memory { size_mb, .. }) => {
                    return Err(format!("its {path} holds more than {size_mb} MB"));
                }
                _ => return Err(format!("it can write to {path}")),
            }
        }

        Ok(())
    }
}

/// Returns the value of one field in the text of a `/proc/<pid>/status` file.
pub fn status_field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| {
        let value = line.strip_prefix(name)?.strip_prefix(':')?;
        Some(value.trim())
    })
}
