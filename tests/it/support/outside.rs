//! Real outside agents and SDKs from npm, and a way to run them with no network but the way to one address.

use std::path::{Path, PathBuf};

use tokio::net::{TcpStream, UnixListener};

use super::{Home, json};

const PACKAGES: [&str; 4] =
    ["@openai/codex@0.177.3", "@google/gemini-cli@0.72.0", "@anthropic-ai/sdk@1.25.0", "openai@6.49.0"];

/// Inside, it takes the place of the address, and then runs the program.
const BRIDGE: &str = "const [socket, port, program, ...args] = process.argv.slice(1), net = require('net')
net.createServer((near) => { const far = net.connect(socket); near.on('error', () => {}).pipe(far).on('error', () => {}).pipe(near) })
  .listen(port, '127.0.0.1', () => require('child_process').spawn(program, args, { stdio: 'inherit' }).on('exit', process.exit))";

/// Their `node_modules`, installed once for each machine.
pub fn outside_packages() -> PathBuf {
    let name = format!(
        "appkiln-test-agents-{}-{}",
        rustix::process::geteuid().as_raw(),
        PACKAGES.concat().replace(['/', '@'], "")
    );
    let folder = Path::new("/tmp").join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::open(&folder).unwrap();
    lock.lock().unwrap();
    if !folder.join("installed").exists() {
        let mut npm = std::process::Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]).arg(&folder).args(PACKAGES);
        assert!(npm.status().unwrap().success());
        std::fs::write(folder.join("installed"), "").unwrap();
    }
    folder.join("node_modules")
}

/// Settings with which Codex and Gemini CLI ask nothing, and call nobody but their model.
pub fn quieten(home: &Home) {
    let codex = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\nfeatures.plugins = false\n";
    home.write(".codex/config.toml", codex);
    let gemini = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}});
    home.write(".gemini/settings.json", &gemini.to_string());
}

/// The start of a command line that runs an agent in a network namespace, whose loopback reaches only `url`.
pub fn cut_off(home: &Home, url: &str, agent: &str) -> Vec<String> {
    let (address, socket) = (url.trim_start_matches("http://").to_owned(), home.path("way-out"));
    let (listener, port) = (UnixListener::bind(&socket).unwrap(), address.rsplit(':').next().unwrap().to_owned());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    });
    let program = outside_packages().join(".bin").join(agent);
    let start = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--unshare-net",
        "--unshare-pid",
        "--proc",
        "/proc",
        "--die-with-parent",
        "node",
        "-e",
        BRIDGE,
    ];
    start.into_iter().chain([socket.to_str().unwrap(), &port, program.to_str().unwrap()]).map(str::to_owned).collect()
}
