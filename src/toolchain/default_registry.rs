//! Asks npm which registry it uses, for a server whose settings name none.

use std::env;
use std::path::Path;

use tokio::process::Command;
use url::Url;

use crate::sandbox::{self, Sandbox, Spec};
use crate::{config, limits};

const COMMAND: [&str; 4] = ["npm", "config", "get", "registry"];

/// Asks the machine's npm, or the one that `make setup` installed if there is one.
pub async fn ask_host(cache: &Path) -> Option<Url> {
    let mut path = cache.join(sandbox::CACHED_NODE_BIN).into_os_string();
    path.push(":");
    path.push(env::var_os("PATH").unwrap_or_default());

    let output = Command::new(COMMAND[0])
        .args(&COMMAND[1..])
        .env("PATH", path)
        .current_dir("/")
        .output()
        .await
        .ok()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().ok()
}

/// Asks the npm in an empty sandbox. With a container engine, only the image may have one.
pub async fn ask_sandbox(settings: &config::Sandbox, cache: &Path) -> Option<Url> {
    let engine = sandbox::find_engine(settings, cache).await.ok()?;
    let spec = Spec::new(settings, Vec::new());
    let mut sandbox = Sandbox::start(engine.as_ref(), &spec).await.ok()?;

    let mut output = String::new();
    let mut on_output = |text: &str| output.push_str(text);
    let run = sandbox.run(&COMMAND, "/app", limits::GUEST_TIMEOUT, &mut on_output);
    run.await.ok()?;
    output.trim().parse().ok()
}
