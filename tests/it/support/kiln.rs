//! The real binary, in a home folder of its own and a clean environment.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use reqwest::{Method, RequestBuilder};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::{Log, Model, PATIENCE, Postgres, Reply, Stream, text};

/// What it takes to find programs and to reach the npm registry.
const PASSED_ON: [&str; 8] = [
    "PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "APPKILN_PACKAGES__REGISTRY",
];

const SETTINGS: &str = ".config/appkiln/config.toml";

pub type Socket =
    tokio_tungstenite::WebSocketStream<tokio_tungstenite::MaybeTlsStream<tokio::net::TcpStream>>;

/// Among a test's settings, it keeps the server on SQLite when the others run on PostgreSQL.
pub const SQLITE: &str = "# SQLite\n";

pub struct Home {
    folder: tempfile::TempDir,
    /// Of its servers.
    log: Arc<Mutex<String>>,
    /// Where `APPKILN_TEST_POSTGRES` has put one in the place of SQLite.
    postgres: Option<Postgres>,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Kiln {
    pub server: Child,
    pub home: Home,
    pub model: Model,
    pub address: String,
    pub token: String,
    pub http: reqwest::Client,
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

    /// All that the database holds.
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

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_appkiln"), args)
    }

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

    pub async fn run(&self, args: &[&str]) -> Output {
        Self::finish(&mut self.command(args), "").await
    }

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

    /// Starts a server, and gives the address that it says it listens on.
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
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}

impl Kiln {
    pub async fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with("", replies).await
    }

    pub async fn with(settings: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::custom(settings, replies, |_| {}).await
    }

    /// For a test that is about a server without the browser check.
    pub async fn without_browser(settings: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::custom(settings, replies, |serve| {
            _ = serve.env("APPKILN_CHECKS__BROWSER", "false")
        })
        .await
    }

    /// The default model, `tags`, speaks chat completions. The others use native tools, and are named after their APIs.
    pub async fn custom(
        settings: &str,
        replies: impl IntoIterator<Item = Reply>,
        adjust: impl FnOnce(&mut Command),
    ) -> Self {
        let mut home = Home::new();
        let model = Model::start(replies).await;
        let chosen = settings.contains(SQLITE) || settings.contains("database_url");
        home.postgres =
            (std::env::var_os("APPKILN_TEST_POSTGRES").is_some() && !chosen).then(Postgres::start);
        let models = [
            ("tags", "openai-chat", "/v1", "tags"),
            ("openai", "openai-chat", "/v1", "tools"),
            ("anthropic", "anthropic", "", "tools"),
            ("responses", "openai-responses", "/v1", "tools"),
            ("gemini", "gemini", "", "tools"),
        ];
        let models = models.map(|(id, api, path, edits)| {
            let price = "price = { input = 3.0, output = 15.0, cache_read = 0.3 }";
            format!("[models.{id}]\napi = '{api}'\nbase_url = '{}{path}'\nname = 'scripted'\napi_key_env = 'TEST_KEY'\nedits = '{edits}'\n{price}\n", model.url)
        });

        home.configure(&format!(
            "default_model = 'tags'\n{settings}\n{}",
            models.concat()
        ));
        let token = home
            .run(&["user", "add", "owner@example.com"])
            .await
            .ok()
            .stdout
            .trim()
            .to_owned();

        let mut command = home.command(&["serve", "--listen", "127.0.0.1:0"]);
        adjust(&mut command);
        let (server, address) = home.serve(&mut command).await;

        Self {
            server,
            home,
            model,
            address,
            token,
            http: super::http(),
        }
    }

    /// Ends the server with `signal`, and starts another on the same data and address.
    pub async fn restart(&mut self, signal: Signal) {
        super::signal(&self.server, signal);
        assert_eq!(
            self.server.wait().await.unwrap().success(),
            signal == Signal::TERM
        );

        self.server = self
            .home
            .serve(&mut self.home.command(&["serve", "--listen", &self.address]))
            .await
            .0;
    }

    /// Kills the server, and starts another on the same data, at an address of its own.
    pub async fn replace(&mut self, variables: &[(&str, &str)]) {
        self.server.kill().await.unwrap();
        let mut command = self.home.command(&["serve", "--listen", "127.0.0.1:0"]);
        (self.server, self.address) = self
            .home
            .serve(command.envs(variables.iter().copied()))
            .await;
    }

    pub async fn worker(&self) -> Child {
        self.home
            .serve(&mut self.home.command(&[
                "serve",
                "--role",
                "worker",
                "--listen",
                "127.0.0.1:0",
            ]))
            .await
            .0
    }

    /// With no credentials.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("http://{}/api/v1{path}", self.address))
    }

    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.api(Method::GET, path)
            .header("accept", "application/json")
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let response = self
            .api(Method::POST, path)
            .json(&body)
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn project(&self, template: &str) -> String {
        let (status, project) = self
            .post("/projects", json!({"name": "App", "template": template}))
            .await;
        assert_eq!(status, 201, "{project}");
        text(&project["id"]).to_owned()
    }

    /// A WebSocket to `/live`, or the status that refused it.
    pub async fn socket(&self, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
        super::connect(&format!("ws://{}/api/v1/live", self.address), headers).await
    }

    /// Gives the run's id.
    pub async fn send(&self, project: &str) -> String {
        let (status, run) = self
            .post(
                &format!("/projects/{project}/messages"),
                json!({"content": "Build it"}),
            )
            .await;
        assert_eq!(status, 202, "{run}");

        text(&run["id"]).to_owned()
    }

    pub async fn follow(&self, run: &str) -> Stream {
        Stream::new(
            self.api(Method::GET, &format!("/runs/{run}/events"))
                .send()
                .await
                .unwrap(),
        )
    }

    /// Waits for a run's quote and declines it.
    pub async fn decline(&self, run: &str) -> Log {
        self.follow(run)
            .await
            .until(|event| event["status"] == "waiting")
            .await;
        let (status, answer) = self.post(&format!("/runs/{run}/decline"), json!({})).await;
        assert_eq!(status, 200, "{answer}");
        self.follow(run).await.log().await
    }

    pub async fn ask(&self, project: &str) -> Log {
        self.ask_with(project, json!({"content": "Build it"})).await
    }

    pub async fn ask_with(&self, project: &str, message: Value) -> Log {
        self.finish(
            self.api(Method::POST, &format!("/projects/{project}/messages"))
                .json(&message),
        )
        .await
    }

    /// Any request that starts a run, followed to its end.
    pub async fn finish(&self, request: RequestBuilder) -> Log {
        Stream::new(
            request
                .header("accept", "text/event-stream")
                .send()
                .await
                .unwrap(),
        )
        .log()
        .await
    }

    pub async fn save(&self, project: &str, path: &str, content: &str) -> Log {
        self.finish(
            self.api(Method::PUT, &format!("/projects/{project}/files/{path}"))
                .body(content.to_owned()),
        )
        .await
    }

    /// A file of the head version.
    pub async fn source(&self, project: &str, path: &str) -> Option<String> {
        let response = self
            .api(Method::GET, &format!("/projects/{project}/files/{path}"))
            .send()
            .await
            .unwrap();
        Some(response.error_for_status().ok()?.text().await.unwrap())
    }

    /// Only browsers resolve `*.localhost`, so the app's host goes in the header.
    pub fn app(&self, method: Method, url: &str, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("http://{}{path}", self.address))
            .header("host", url.split_once("://").unwrap().1)
    }

    /// An app's front page, as the harness's user sees it. They sign in to the app if it asks for that.
    pub async fn visit(&self, url: &str) -> String {
        self.fetch(url, "/").await.text().await.unwrap()
    }

    /// Any file of an app, in the same way.
    pub async fn fetch(&self, url: &str, path: &str) -> reqwest::Response {
        let response = self.app(Method::GET, url, path).send().await.unwrap();
        if response.status() != 401 {
            return response;
        }

        self.owner()
            .enter(url)
            .await
            .request(Method::GET, path)
            .send()
            .await
            .unwrap()
    }

    /// Opens a project's preview to whoever has its address.
    pub async fn open_preview(&self, project: &str) {
        let (status, answer) = self
            .owner()
            .patch(
                &format!("/projects/{project}/audience"),
                json!({"preview": "public"}),
            )
            .await;
        assert_eq!(status, 200, "{answer}");
    }

    /// A project whose preview is public.
    pub async fn public_project(&self, template: &str) -> String {
        let project = self.project(template).await;
        self.open_preview(&project).await;
        project
    }

    /// The live processes under the server.
    pub fn processes(&self) -> Vec<u32> {
        Self::processes_under(self.server.id().unwrap())
    }

    /// Parents come before their children.
    pub fn processes_under(root: u32) -> Vec<u32> {
        let mut found = vec![root];
        let mut next = 0;
        while let Some(pid) = found.get(next) {
            let threads = std::fs::read_dir(format!("/proc/{pid}/task"))
                .into_iter()
                .flatten()
                .flatten();
            let children: String = threads
                .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
                .collect();
            found.extend(
                children
                    .split_whitespace()
                    .map(|pid| pid.parse::<u32>().unwrap()),
            );
            next += 1;
        }

        found
            .into_iter()
            .skip(1)
            .filter(|&pid| Self::is_alive(pid))
            .collect()
    }

    pub fn is_alive(pid: u32) -> bool {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty())
    }
}
