//! A PostgreSQL server of a test's own, on loopback. The library's store tests use this file too.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    server: Child,
    folder: tempfile::TempDir,
    port: u16,
}

impl Postgres {
    #[allow(dead_code, reason = "the store's tests start no server")]
    pub fn settings(&self) -> String {
        format!(
            "database_url = '{}'\nsecret_key = '{}'\n",
            self.url,
            "ab".repeat(32)
        )
    }

    pub fn start() -> Self {
        Self::with(false)
    }

    /// Tests need no `durable` one, since they never cut the machine's power.
    pub fn with(durable: bool) -> Self {
        let folder = tempfile::tempdir_in("/tmp").expect("a folder");
        if is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).expect("chown");
        }

        let options = [
            "--no-sync",
            "--auth=trust",
            "--username=test",
            "--encoding=UTF8",
            "--locale=C",
        ];

        let light = ["--wal-segsize=1"].into_iter().filter(|_| !durable);
        assert!(
            command("initdb", folder.path())
                .args(options)
                .args(light)
                .status()
                .expect("initdb runs")
                .success()
        );

        std::fs::write(
            folder.path().join("data/postgresql.auto.conf"),
            format!("fsync = {durable}"),
        )
        .expect("its settings");

        // A port that was free a moment ago may have been taken since.
        for _ in 0..5 {
            let port = std::net::TcpListener::bind("127.0.0.1:0")
                .and_then(|probe| probe.local_addr())
                .expect("a port")
                .port();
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

    /// As in a crash: every connection is cut, and it recovers from its log.
    #[allow(dead_code, reason = "the store's tests restart none")]
    pub fn restart(&mut self) {
        self.stop();
        self.server = serve(self.folder.path(), self.port).expect("PostgreSQL starts again");
    }

    /// Its log, which holds all that was ever written.
    #[allow(dead_code, reason = "the store's tests read none")]
    pub fn written(&self) -> Vec<u8> {
        let segments = std::fs::read_dir(self.folder.path().join("data/pg_wal"))
            .expect("its log")
            .flatten();
        segments
            .flat_map(|segment| std::fs::read(segment.path()).unwrap_or_default())
            .collect()
    }

    fn stop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.server),
            rustix::process::Signal::QUIT,
        );
        let _ = self.server.wait();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// PostgreSQL refuses to run as root.
fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn command(program: &str, folder: &Path) -> Command {
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    let initdb = debian
        .map(|version| version.path().join("bin/initdb"))
        .filter(|path| path.exists())
        .max();
    let initdb = initdb
        .or(which::which("initdb").ok())
        .expect("PostgreSQL is missing: run `make test`");
    let mut command = Command::new(initdb.with_file_name(program));
    command
        .env_clear()
        .current_dir(folder)
        .args(["-D", "data"])
        .stdout(Stdio::null());

    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }

    command
}

fn serve(folder: &Path, port: u16) -> Option<Child> {
    let options = ["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()];
    let mut server = command("postgres", folder)
        .args(options)
        .stderr(Stdio::piped())
        .spawn()
        .expect("postgres runs");
    let mut log = BufReader::new(server.stderr.take().expect("piped"))
        .lines()
        .map_while(Result::ok);
    if log.any(|line| line.contains("ready to accept connections")) {
        std::thread::spawn(move || log.for_each(drop));
        return Some(server);
    }

    server.wait().expect("postgres ends");
    None
}
