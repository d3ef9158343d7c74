//! Runs the real binary in a home folder of its own and a clean environment.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::{PATIENCE, Postgres};

/// The variables that commands inherit, to find programs, the npm registry and a container engine.
const PASSED_ON: [&str; 13] = [
    "PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "APPKILN_PACKAGES__REGISTRY",
    "APPKILN_SANDBOX__ENGINE",
    "CONTAINERS_CONF",
    "CONTAINERS_STORAGE_CONF",
    "DOCKER_HOST",
    "XDG_RUNTIME_DIR",
];

const SETTINGS: &str = ".config/appkiln/config.toml";

/// A temporary home folder, in which commands run with a clean environment.
pub struct Home {
    folder: tempfile::TempDir,
    /// What its servers have written to stderr.
    log: Arc<Mutex<String>>,
    /// The database, when `APPKILN_TEST_POSTGRES` replaces SQLite.
    pub(super) postgres: Option<Postgres>,
}

/// What a finished command printed, and its exit code.
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            log: Arc::default(),
            postgres: None,
        }
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Returns the database's raw files as text, to search for what must never be stored.
    pub fn stored(&self) -> String {
        if let Some(postgres) = &self.postgres {
            return String::from_utf8_lossy(&postgres.written()).into_owned();
        }
        let read =
            |name| std::fs::read(self.path(".local/share/appkiln").join(name)).unwrap_or_default();
        String::from_utf8_lossy(&["appkiln.db", "appkiln.db-wal"].map(read).concat()).into_owned()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes the settings file. The settings for PostgreSQL are added unless `settings` has them.
    pub fn configure(&self, settings: &str) {
        let database = self
            .postgres
            .as_ref()
            .map(Postgres::settings)
            .unwrap_or_default();
        let unset = |line: &&str| {
            !settings
                .lines()
                .any(|own| own.split(' ').next() == line.split(' ').next())
        };

        self.write(
            SETTINGS,
            &(String::from_iter(database.split_inclusive('\n').filter(unset)) + settings),
        );
    }

    pub fn settings(&self) -> String {
        std::fs::read_to_string(self.path(SETTINGS)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Returns an `appkiln` command.
    pub fn command(&self, args: &[&str]) -> Command {
        // The container tests may run a copy, as a user who cannot reach the checkout.
        let program = std::env::var("APPKILN_TEST_BINARY");
        self.program(
            program.as_deref().unwrap_or(env!("CARGO_BIN_EXE_appkiln")),
            args,
        )
    }

    /// Returns a command for any program, with the same clean environment.
    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);

        command
            .args(args)
            .current_dir(self.folder.path())
            .env_clear()
            .env("HOME", self.folder.path())
            .env("TEST_KEY", "made-up-key");

        command.envs(std::env::vars().filter(|(name, _)| PASSED_ON.contains(&name.as_str())));
        // Tests send faster than people do.
        command.env("APPKILN_LIMITS__MESSAGES_PER_MINUTE", "0");

        // Servers that share this cache must not evict from it because the machine's disk is nearly full.
        command.env("APPKILN_STORAGE__MIN_FREE_MB", "0");
        command.env(
            "APPKILN_CACHE_DIR",
            format!(
                "/tmp/appkiln-test-cache-{}",
                rustix::process::geteuid().as_raw()
            ),
        );

        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    /// Runs `appkiln` to its end.
    pub async fn run(&self, args: &[&str]) -> Output {
        Self::finish(&mut self.command(args), "").await
    }

    /// Runs a command to its end, with `input` on its stdin.
    pub async fn finish(command: &mut Command, input: &str) -> Output {
        let mut child = command.spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .await
            .unwrap();

        let output = tokio::time::timeout(PATIENCE, child.wait_with_output())
            .await
            .unwrap()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Starts a server, and returns its process and its address.
    pub async fn serve(&self, command: &mut Command) -> (Child, String) {
        let mut child = command.spawn().unwrap();
        let log = self.log.clone();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let address = loop {
            let line = lines
                .next_line()
                .await
                .unwrap()
                .unwrap_or_else(|| panic!("it did not start: {}", self.log()));
            log.lock().unwrap().extend([&line, "\n"]);

            if let Some((_, rest)) = line.split_once("appkiln is listening on ") {
                break rest.split(',').next().unwrap().to_owned();
            }
        };

        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                // A benchmark's output is not captured.
                if env!("CARGO_CRATE_NAME") == "it" || line.contains("ERROR") {
                    eprintln!("server: {line}");
                }
                log.lock().unwrap().extend([&line, "\n"]);
            }
        });

        (child, address)
    }
}

impl Output {
    /// Asserts that the command succeeded.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}
