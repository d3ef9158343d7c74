//! The SMTP server `smtp-server`, and the mail that it has received.

use std::path::Path;

use tokio::process::{Child, Command};

use super::node_service;
use crate::support::{Value, http, poll_until, send_json, text};

pub struct Smtp {
    port: String,
    inbox_url: String,
    _process: Child,
}

impl Smtp {
    /// Starts a server that offers no encryption.
    pub async fn start() -> Self {
        Self::with_args(&[]).await
    }

    /// Starts a server that insists on STARTTLS. Its certificate is written to `folder/cert.pem`.
    pub async fn with_tls(folder: &Path) -> Self {
        let args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
                    -keyout key.pem -out cert.pem -subj /CN=smtp \
                    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        let mut openssl = Command::new("openssl");
        let made = openssl
            .args(args.split_whitespace())
            .current_dir(folder)
            .output();
        assert!(made.await.unwrap().status.success());

        Self::with_args(&[&folder.join("key.pem"), &folder.join("cert.pem")]).await
    }

    async fn with_args(args: &[&Path]) -> Self {
        let (process, line) = node_service::start("smtp-server.mjs", args).await;
        let (port, inbox_url) = line.split_once(' ').unwrap();

        Self {
            port: port.to_owned(),
            inbox_url: inbox_url.to_owned(),
            _process: process,
        }
    }

    /// Returns the `[mail]` section for this server, with the default security.
    pub fn secure_settings(&self) -> String {
        format!(
            "[mail]\nhost = '127.0.0.1'\nport = {}\nusername = 'appkiln'\npassword = 'made-up'\n\
             from = 'Example <apps@example.com>'\n",
            self.port
        )
    }

    /// Returns the `[mail]` section for this server, with no encryption.
    pub fn settings(&self) -> String {
        self.secure_settings() + "security = 'none'\n"
    }

    /// Makes the server answer every recipient with this code, or accept them again with 0.
    pub async fn refuse_with(&self, code: u16) {
        let request = http().put(format!("{}/refuse/{code}", self.inbox_url));
        request.send().await.unwrap();
    }

    pub async fn messages(&self) -> Vec<Value> {
        let (_, messages) = send_json(http().get(format!("{}/messages", self.inbox_url))).await;
        messages.as_array().unwrap().clone()
    }

    /// Waits for the message with this number, counted from 1, and checks whom it is for.
    pub async fn message(&self, number: usize, to: &str) -> Value {
        let messages = poll_until(async || self.messages().await, |all| all.len() >= number).await;
        assert_eq!(messages[number - 1]["to"], to);
        messages[number - 1].clone()
    }

    /// Waits as [`Self::message`] does, and returns the link in the message.
    pub async fn link(&self, number: usize, to: &str) -> String {
        let message = self.message(number, to).await;
        let mut lines = text(&message["text"]).lines();
        lines
            .find(|line| line.starts_with("http"))
            .unwrap()
            .to_owned()
    }
}
