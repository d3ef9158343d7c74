//! A PostgreSQL server of a test's own, on loopback. The library's store tests use this file too.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    server: Child,
    _folder: tempfile::TempDir,
}

impl Postgres {
    #[allow(dead_code, reason = "the store's tests start no server")]
    pub fn settings(&self) -> String {
        format!("database_url = '{}'\nsecret_key = '{}'\n", self.url, "ab".repeat(32))
    }

    pub fn start() -> Self {
        let debian = std::fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten()
            .map(|version| version.path().join("bin/initdb"));
        let initdb: PathBuf = debian
            .filter(|path| path.exists())
            .max()
            .or(which::which("initdb").ok())
            .expect("PostgreSQL is missing: run `make test`");
        let folder = tempfile::tempdir_in("/tmp").expect("a folder");
        // PostgreSQL refuses to run as root.
        let root = rustix::process::geteuid().is_root();
        if root {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).expect("chown");
        }
        let command = |program: &str| {
            let mut command = Command::new(initdb.with_file_name(program));
            command.env_clear().current_dir(folder.path()).args(["-D", "data"]).stdout(Stdio::null());
            if root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let made = command("initdb")
            .args(["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C"])
            .status();
        assert!(made.expect("initdb runs").success());

        // A port that was free a moment ago may have been taken since.
        for _ in 0..5 {
            let port =
                std::net::TcpListener::bind("127.0.0.1:0").and_then(|probe| probe.local_addr()).expect("a port").port();
            let options = ["-h", "127.0.0.1", "-k", "", "-F", "-p", &port.to_string()];
            let mut server = command("postgres").args(options).stderr(Stdio::piped()).spawn().expect("postgres runs");
            let mut log = BufReader::new(server.stderr.take().expect("piped")).lines().map_while(Result::ok);
            if log.any(|line| line.contains("ready to accept connections")) {
                std::thread::spawn(move || log.for_each(drop));
                return Self { url: format!("postgres://test@127.0.0.1:{port}/postgres"), server, _folder: folder };
            }
            server.wait().expect("postgres ends");
        }
        panic!("PostgreSQL did not start");
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.server),
            rustix::process::Signal::QUIT,
        );
        let _ = self.server.wait();
    }
}
