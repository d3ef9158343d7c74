//! A PostgreSQL server for one test, on loopback. The store's unit tests use this file too.
//!
//! `initdb` is slow, so it runs once on a machine, and each server starts on a copy of its result.
//! Every test still has a server of its own, which it can crash and whose log it can read.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

/// PostgreSQL refuses to run as root, so root runs it as this user.
const NOBODY: u32 = 65534;

/// A running server. Dropping it stops the server and deletes its data.
pub struct Postgres {
    pub url: String,
    server: Child,
    folder: tempfile::TempDir,
    port: u16,
}

impl Postgres {
    /// Starts a server that never flushes, which is enough while the machine keeps its power.
    pub fn start() -> Self {
        let folder = server_folder();
        let mut copy = unprivileged(Path::new("/bin/cp"), folder.path());
        run(copy.arg("-R").arg(template()).arg("data"));

        Self::serve_on_free_port(folder)
    }

    /// Starts a server with PostgreSQL's default settings, for benchmarks.
    #[allow(dead_code, reason = "only the benchmarks use it")]
    pub fn start_durable() -> Self {
        let folder = server_folder();
        run(&mut initdb(folder.path()));

        Self::serve_on_free_port(folder)
    }

    /// Returns the settings that make an appkiln server use this database.
    #[allow(dead_code, reason = "the store's tests start no server")]
    pub fn settings(&self) -> String {
        let secret_key = "ab".repeat(32);
        format!(
            "database_url = '{}'\nsecret_key = '{secret_key}'\n",
            self.url
        )
    }

    /// Crashes the server and starts it again: every connection is cut, and it replays its log.
    #[allow(dead_code, reason = "the store's tests restart none")]
    pub fn restart(&mut self) {
        self.stop();
        self.server = serve(self.folder.path(), self.port).expect("PostgreSQL starts again");
    }

    /// Returns the write-ahead log, which holds everything that the test stored.
    #[allow(dead_code, reason = "the store's tests read none")]
    pub fn written(&self) -> Vec<u8> {
        let segments = fs::read_dir(self.folder.path().join("data/pg_wal")).expect("its log");
        segments
            .flatten()
            .flat_map(|segment| fs::read(segment.path()).unwrap_or_default())
            .collect()
    }

    fn serve_on_free_port(folder: tempfile::TempDir) -> Self {
        // Another test can take a port between our probe and the server's start.
        for _ in 0..5 {
            let probe = TcpListener::bind("127.0.0.1:0").and_then(|probe| probe.local_addr());
            let port = probe.expect("a port").port();

            if let Some(server) = serve(folder.path(), port) {
                return Self {
                    url: format!("postgres://test@127.0.0.1:{port}/postgres"),
                    server,
                    folder,
                    port,
                };
            }
        }

        panic!("PostgreSQL did not start");
    }

    fn stop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Returns the data folder that servers are copied from, and makes it if it is missing.
fn template() -> PathBuf {
    // The program's time is in the name, so that a new PostgreSQL gets a new template.
    let installed_at = fs::metadata(program("initdb")).expect("initdb").mtime();
    let user = geteuid().as_raw();
    let template = PathBuf::from(format!("/tmp/appkiln-test-postgres-{user}-{installed_at}"));

    let lock = File::create(template.with_extension("lock")).expect("a lock file");
    lock.lock().expect("the lock");

    if !template.exists() {
        let folder = server_folder();
        let data = folder.path().join("data");
        run(initdb(folder.path()).arg("--wal-segsize=1"));
        fs::write(data.join("postgresql.auto.conf"), "fsync = false").expect("its settings");
        fs::rename(data, &template).expect("the template");
    }

    template
}

/// Makes a temporary folder that the server's user can write to.
fn server_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir_in("/tmp").expect("a folder");
    if geteuid().is_root() {
        std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).expect("chown");
    }
    folder
}

fn initdb(folder: &Path) -> Command {
    let mut command = unprivileged(&program("initdb"), folder);
    command.args(["-D", "data", "--no-sync", "--auth=trust", "--username=test"]);
    command.args(["--encoding=UTF8", "--locale=C"]);
    command
}

/// Starts a server and waits until it is ready. Returns `None` if it exits first.
fn serve(folder: &Path, port: u16) -> Option<Child> {
    let mut server = unprivileged(&program("postgres"), folder)
        .args(["-D", "data", "-h", "127.0.0.1", "-k", ""])
        .args(["-p", &port.to_string()])
        .stderr(Stdio::piped())
        .spawn()
        .expect("postgres runs");

    let stderr = server.stderr.take().expect("piped");
    let mut log = BufReader::new(stderr).lines().map_while(Result::ok);
    if log.any(|line| line.contains("ready to accept connections")) {
        // The server would block on a full pipe.
        std::thread::spawn(move || log.for_each(drop));
        return Some(server);
    }

    server.wait().expect("postgres ends");
    None
}

/// Finds one of PostgreSQL's programs. Debian keeps them off the PATH.
fn program(name: &str) -> PathBuf {
    let debian_versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let initdb = debian_versions
        .flatten()
        .map(|version| version.path().join("bin/initdb"))
        .filter(|path| path.exists())
        .max()
        .or_else(|| which::which("initdb").ok())
        .expect("PostgreSQL is missing: run `make test`");

    initdb.with_file_name(name)
}

/// Returns a command that runs in `folder`, as the server's user.
fn unprivileged(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder);
    command.stdout(Stdio::null());

    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn run(command: &mut Command) {
    let status = command.status().expect("the program runs");
    assert!(status.success(), "{command:?} failed");
}
