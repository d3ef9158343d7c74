//! Starts one of the servers in tests/services.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// Starts a script, and returns its process and the line that it prints when it listens. It ends
/// with its standard input, and so with the test.
pub async fn start(script: &str, args: &[&std::path::Path]) -> (Child, String) {
    let mut process = Command::new("node")
        .arg(format!(
            "{}/tests/services/{script}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();

    let mut line = String::new();
    let mut output = BufReader::new(process.stdout.as_mut().unwrap());
    output.read_line(&mut line).await.unwrap();
    assert!(!line.is_empty(), "{script} did not start; run `npm ci`");

    (process, line.trim().to_owned())
}
