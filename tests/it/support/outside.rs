//! Real outside agents and SDKs, and a way to run them with no network but the way to one address.

use std::path::{Path, PathBuf};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::{TcpStream, UnixListener};
use tokio::process::{Child, ChildStdout, Command};

use super::{Home, PATIENCE, Value, json};

const PACKAGES: [&str; 4] = [
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "@anthropic-ai/sdk@1.25.0",
    "openai@6.49.0",
];
const CLIENTS: [&str; 2] = ["ai@6.0.347", "@modelcontextprotocol/sdk@1.32.3"];
const SCHEMATHESIS: &str = "schemathesis==4.32.5";

/// Arguments of bubblewrap.
pub const NO_NETWORK: [&str; 8] = [
    "--dev-bind",
    "/",
    "/",
    "--unshare-net",
    "--unshare-pid",
    "--proc",
    "/proc",
    "--die-with-parent",
];

/// Inside, it takes the place of the address, and then runs the program.
const BRIDGE: &str = "const [socket, port, program, ...args] = process.argv.slice(1), net = require('net')
net.createServer((near) => { const far = net.connect(socket); near.on('error', () => {}).pipe(far).on('error', () => {}).pipe(near) })
  .listen(port, '127.0.0.1', () => require('child_process').spawn(program, args, { stdio: 'inherit' }).on('exit', process.exit))";

/// Their `node_modules`.
pub fn outside_packages() -> PathBuf {
    from_npm(&PACKAGES)
}

/// Runs a file of tests/clients, beside the SDKs that it imports.
pub fn outside_client(home: &Home, name: &str, args: &[&str]) -> Command {
    std::os::unix::fs::symlink(from_npm(&CLIENTS), home.path("node_modules")).unwrap();
    std::fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/clients")
            .join(name),
        home.path(name),
    )
    .unwrap();
    home.program("node", &[&[name], args].concat())
}

/// The program.
pub fn schemathesis() -> PathBuf {
    let script = format!("python3 -m venv . && bin/pip install --quiet {SCHEMATHESIS}");
    installed(
        SCHEMATHESIS,
        std::process::Command::new("sh").args(["-c", &script]),
    )
    .join("bin/schemathesis")
}

fn from_npm(packages: &[&str]) -> PathBuf {
    let mut npm = std::process::Command::new("npm");
    npm.args([
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--prefix",
        ".",
    ])
    .args(packages);
    installed(&packages.concat(), &mut npm).join("node_modules")
}

/// The folder in which `install` has run, once for each machine.
fn installed(what: &str, install: &mut std::process::Command) -> PathBuf {
    let user = rustix::process::geteuid().as_raw();
    let folder = Path::new("/tmp").join(format!(
        "appkiln-test-agents-{user}-{}",
        what.replace(['/', '@', '='], "")
    ));
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::open(&folder).unwrap();
    lock.lock().unwrap();

    if !folder.join("installed").exists() {
        assert!(install.current_dir(&folder).status().unwrap().success());
        std::fs::write(folder.join("installed"), "").unwrap();
    }

    folder
}

/// A program that speaks in lines of JSON.
pub struct Script(Child, Lines<BufReader<ChildStdout>>);

impl Script {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stderr(std::process::Stdio::inherit())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    pub async fn next(&mut self) -> Value {
        tokio::time::timeout(PATIENCE, self.1.next_line())
            .await
            .unwrap()
            .unwrap()
            .unwrap()
            .parse()
            .unwrap()
    }

    pub async fn ask(&mut self, line: Value) -> Value {
        self.0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
        self.next().await
    }

    /// Closes its stdin, and tells whether it then succeeds.
    pub async fn end(mut self) -> bool {
        self.0.wait().await.unwrap().success()
    }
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
    let address = url.trim_start_matches("http://").to_owned();
    let socket = home.path("way-out");
    let listener = UnixListener::bind(&socket).unwrap();
    let port = address.rsplit(':').next().unwrap().to_owned();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    });

    let program = outside_packages().join(".bin").join(agent);
    let start = [&["bwrap"][..], &NO_NETWORK, &["node", "-e", BRIDGE]].concat();
    start
        .into_iter()
        .chain([socket.to_str().unwrap(), &port, program.to_str().unwrap()])
        .map(str::to_owned)
        .collect()
}
