//! Finds Chromium on the machine, and mounts it into a sandbox.

use std::path::{Path, PathBuf};

use crate::sandbox::{Browser, Mount};

/// Where a sandbox finds a Chromium that is not under `/usr`, which it sees anyway.
const MOUNT_POINT: &str = "/opt/browser";
const FONT_SETTINGS: &str = "/etc/fonts";

/// Returns the machine's Chromium as a sandbox sees it, or says how to get one.
pub fn find_browser(cache: &Path) -> Result<Browser, &'static str> {
    let program = find(cache).ok_or("Chromium is not installed. `make setup` installs it")?;
    Ok(mount(&program))
}

/// Returns the path of Chromium's headless shell, with any symbolic links resolved.
fn find(cache: &Path) -> Option<PathBuf> {
    let known_places = [
        cache.join("toolchains/bin/chromium-headless-shell"),
        "/usr/lib/chromium/chromium-headless-shell".into(),
    ];
    let on_path = ["chromium-headless-shell", "chrome-headless-shell"]
        .into_iter()
        .filter_map(|name| which::which(name).ok());

    known_places
        .into_iter()
        .chain(on_path)
        .find_map(|program| program.canonicalize().ok())
}

/// Returns what a sandbox needs in order to run the Chromium at `program`.
fn mount(program: &Path) -> Browser {
    let mut mounts = Vec::new();
    if Path::new(FONT_SETTINGS).exists() {
        mounts.push(Mount::ReadOnly(FONT_SETTINGS.into(), FONT_SETTINGS));
    }

    let program = match (program.parent(), program.file_name()) {
        (Some(folder), Some(name)) if !folder.starts_with("/usr") => {
            mounts.push(Mount::ReadOnly(folder.to_owned(), MOUNT_POINT));
            Path::new(MOUNT_POINT).join(name)
        }
        _ => program.to_owned(),
    };
    Browser { program, mounts }
}
