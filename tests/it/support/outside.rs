//! Real third-party agents and SDKs, and a way to run them with access to only one address.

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
/// The vendors' current SDKs, of which only the types are read.
const VENDOR_SDKS: [&str; 4] = [
    "@anthropic-ai/sdk@1.25.0",
    "openai@7.83.0",
    "@google/genai@3.12.0",
    "@openrouter/sdk@1.3.19",
];
const CLIENTS: [&str; 2] = ["ai@6.0.347", "@modelcontextprotocol/sdk@1.32.3"];
const SCHEMATHESIS: &str = "schemathesis==4.32.5";

/// Arguments for bubblewrap that leave a program the file system but no network.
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

/// A Node script that runs inside the network namespace. It listens on the address's port, forwards
/// to a Unix socket that leads outside, and then runs the program.
const BRIDGE: &str = "
const [socket, port, program, ...args] = process.argv.slice(1)
const net = require('net')
const run = () =>
  require('child_process').spawn(program, args, { stdio: 'inherit' }).on('exit', process.exit)

net.createServer((client) => {
  const server = net.connect(socket)
  client.on('error', () => {}).pipe(server).on('error', () => {}).pipe(client)
}).listen(port, '127.0.0.1', run)";

/// Installs the agents and provider SDKs if needed, and returns their `node_modules`.
pub fn outside_packages() -> PathBuf {
    from_npm(&PACKAGES)
}

/// Installs the vendors' SDKs if needed, and returns their `node_modules`.
pub fn vendor_sdks() -> PathBuf {
    from_npm(&VENDOR_SDKS)
}

/// Builds a command that runs a file of tests/clients, beside the SDKs that it imports.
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

/// Installs Schemathesis if needed, and returns the path of the program.
pub fn schemathesis() -> PathBuf {
    let script = format!("python3 -m venv . && bin/pip install --quiet {SCHEMATHESIS}");
    installed(
        SCHEMATHESIS,
        std::process::Command::new("sh").args(["-c", &script]),
    )
    .join("bin/schemathesis")
}

/// Installs the packages if needed, and returns their `node_modules`.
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

/// Runs `install` once for each machine, in a folder named after `what`, and returns that folder.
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

/// A running program that reads and writes lines of JSON.
pub struct Script {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Script {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command
            .stderr(std::process::Stdio::inherit())
            .spawn()
            .unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();

        Self { process, lines }
    }

    /// Reads the next line.
    pub async fn next(&mut self) -> Value {
        let line = tokio::time::timeout(PATIENCE, self.lines.next_line()).await;
        let line = line.expect("the script stalled").unwrap();

        line.expect("the script ended").parse().unwrap()
    }

    /// Writes a line, and reads the next one.
    pub async fn ask(&mut self, line: Value) -> Value {
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();

        self.next().await
    }

    /// Closes its stdin, and returns whether it then exits successfully.
    pub async fn end(mut self) -> bool {
        self.process.wait().await.unwrap().success()
    }
}

/// Writes settings with which Codex and Gemini CLI prompt for nothing and call only their model.
pub fn configure_agents_offline(home: &Home) {
    let codex = "check_for_update_on_startup = false\n\
                 analytics.enabled = false\n\
                 feedback.enabled = false\n\
                 features.plugins = false\n";
    home.write(".codex/config.toml", codex);

    let gemini = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    home.write(".gemini/settings.json", &gemini.to_string());
}

/// Returns the start of a command line that runs an agent in a network namespace from which only
/// `url` can be reached.
pub fn isolated_agent_command(home: &Home, url: &str, agent: &str) -> Vec<String> {
    let address = url.trim_start_matches("http://").to_owned();
    let socket = home.path("way-out");
    let listener = UnixListener::bind(&socket).unwrap();
    let port = address.rsplit(':').next().unwrap().to_owned();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });

    let program = outside_packages().join(".bin").join(agent);
    let mut words = vec!["bwrap"];
    words.extend(NO_NETWORK);
    words.extend(["node", "-e", BRIDGE]);
    words.extend([socket.to_str().unwrap(), &port, program.to_str().unwrap()]);

    words.into_iter().map(str::to_owned).collect()
}
