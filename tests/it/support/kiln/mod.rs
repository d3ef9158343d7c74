//! Starts, restarts and inspects a test's server.

mod home;
mod requests;

use rustix::process::Signal;
use tokio::process::{Child, Command};

use super::{Model, Postgres, Reply};

pub use self::home::{Home, Output};

pub type Socket =
    tokio_tungstenite::WebSocketStream<tokio_tungstenite::MaybeTlsStream<tokio::net::TcpStream>>;

/// A line for a test's settings that keeps its server on SQLite, even in the PostgreSQL pass.
pub const SQLITE: &str = "# SQLite\n";

/// A running server with one user, whose API token is `token`, and a scripted model.
pub struct Kiln {
    pub server: Child,
    pub home: Home,
    pub model: Model,
    pub address: String,
    pub token: String,
    pub http: reqwest::Client,
}

impl Kiln {
    /// Starts a server whose model gives these replies, in order.
    pub async fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with("", replies).await
    }

    /// Starts a server with these lines in its settings file.
    pub async fn with(settings: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::custom(settings, replies, |_| {}).await
    }

    /// Starts a server with the browser check off, which saves about a second of CPU for each run.
    /// Use it only where the check's result cannot matter.
    pub async fn without_browser(settings: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::custom(settings, replies, |serve| {
            _ = serve.env("APPKILN_CHECKS__BROWSER", "false")
        })
        .await
    }

    /// Starts a server whose command line `adjust` may change.
    ///
    /// The default model, `tags`, writes tags over chat completions. The others use native tools,
    /// and are named after their APIs.
    pub async fn custom(
        settings: &str,
        replies: impl IntoIterator<Item = Reply>,
        adjust: impl FnOnce(&mut Command),
    ) -> Self {
        let mut home = Home::new();
        let model = Model::start(replies).await;

        let names_database = settings.contains(SQLITE) || settings.contains("database_url");
        if std::env::var_os("APPKILN_TEST_POSTGRES").is_some() && !names_database {
            home.postgres = Some(Postgres::start());
        }

        let models = model_settings(&model.url);
        home.configure(&format!("default_model = 'tags'\n{settings}\n{models}"));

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

    /// Starts another process on the same data, which only works on runs.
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

    /// Returns the ids of the server's live descendants.
    pub fn processes(&self) -> Vec<u32> {
        Self::processes_under(self.server.id().unwrap())
    }

    /// Returns the ids of a process's live descendants, parents before children.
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

/// Returns the settings of one model for each API, all served by the scripted model at `url`.
fn model_settings(url: &str) -> String {
    let models = [
        ("tags", "openai-chat", "/v1", "tags"),
        ("openai", "openai-chat", "/v1", "tools"),
        ("anthropic", "anthropic", "", "tools"),
        ("responses", "openai-responses", "/v1", "tools"),
        ("gemini", "gemini", "", "tools"),
    ];

    let mut settings = String::new();
    for (id, api, path, edits) in models {
        settings += &format!(
            "[models.{id}]\n\
             api = '{api}'\n\
             base_url = '{url}{path}'\n\
             name = 'scripted'\n\
             api_key_env = 'TEST_KEY'\n\
             edits = '{edits}'\n\
             thinking = true\n\
             price = {{ input = 3.0, output = 15.0, cache_read = 0.3 }}\n"
        );
    }
    settings
}
