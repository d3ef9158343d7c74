//! Loads a page in Chromium.

/// Builds a command for a headless Chromium that can resolve only loopback names.
fn chromium(profile: &std::path::Path) -> tokio::process::Command {
    let program = which::which("chromium-headless-shell")
        .or(which::which("chrome-headless-shell"))
        .expect("Chromium is missing: run `make test`");

    let mut command = tokio::process::Command::new(program);
    command.args([
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
    ]);

    // Chromium's own sandbox cannot start as root, nor where AppArmor restricts user namespaces.
    let restricted =
        std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
            .is_ok_and(|flag| flag.trim() == "1");
    if restricted || rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }

    command
        .arg(format!("--user-data-dir={}", profile.display()))
        .kill_on_drop(true);

    command
}

/// Opens a page, which stays open until the result is dropped.
pub fn open_page(url: &str) -> impl Sized + use<> {
    let profile = tempfile::tempdir().unwrap();
    let mut command = chromium(profile.path());
    let browser = command
        .args(["--remote-debugging-port=0", url])
        .process_group(0)
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();

    (super::Group(browser), profile)
}

/// Returns the document after its scripts have run. An uncaught error fails the test.
pub async fn render(url: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut command = chromium(profile.path());
    command.args([
        "--enable-logging=stderr",
        "--virtual-time-budget=3000",
        "--dump-dom",
        url,
    ]);

    let output = tokio::time::timeout(super::PATIENCE, command.output())
        .await
        .unwrap()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !log.contains("Uncaught"),
        "{log}"
    );

    String::from_utf8(output.stdout).unwrap()
}
