//! Checks that bubblewrap has isolated a new sandbox. Each error says what is wrong.

use std::path::Path;

use crate::sandbox::Spec;
use crate::sandbox::engines::processes;
use crate::sandbox::messages::Greeting;

/// The names that the root folder of every sandbox may hold.
const ROOT_FOLDERS: [&str; 9] = [
    "app", "bin", "dev", "lib", "lib64", "opt", "proc", "tmp", "usr",
];

/// Checks that no process below `bwrap` runs as root. User ids are mapped inside a sandbox, so the
/// real ones can only be seen from here.
pub fn check_user(bwrap: Option<u32>) -> Result<(), String> {
    let pids = bwrap.map(processes::descendants).unwrap_or_default();
    if pids.is_empty() {
        return Err("its processes cannot be watched".into());
    }
    if pids.into_iter().any(processes::runs_as_root) {
        return Err("it runs as root".into());
    }

    Ok(())
}

/// Checks that the sandbox's root folder holds only the usual folders and the mounts of `spec`.
pub fn check_root_folder(spec: &Spec, greeting: &Greeting) -> Result<(), String> {
    for name in &greeting.root {
        let path = Path::new("/").join(name);
        let is_mounted = spec
            .mounts
            .iter()
            .any(|mount| mount.target().starts_with(&path));
        if !is_mounted && !ROOT_FOLDERS.contains(&name.as_str()) {
            return Err(format!("it can see /{name}"));
        }
    }

    Ok(())
}
