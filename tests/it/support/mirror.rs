//! Running `appkiln mirror` against the harness's server.

use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, Command};

use super::{Home, Kiln, Log, Value, text};

/// A running `appkiln mirror` process.
pub struct Mirroring {
    pub process: Child,
    pub notes: Lines<BufReader<ChildStderr>>,
    pub run: String,
}

impl Kiln {
    /// Builds a command that talks to this server, as a user on another machine would run it.
    pub fn client(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(args);
        command
            .env("APPKILN_URL", format!("http://{}", self.address))
            .env("APPKILN_TOKEN", &self.token);
        command
    }

    /// Builds a command that mirrors a shell script.
    pub fn script(&self, flags: &[&str], script: &str) -> Command {
        self.client(&[&["mirror"], flags, &["--", "sh", "-c", script]].concat())
    }

    /// Runs the command to its end, and returns the newest run and its log.
    pub async fn mirrored(&self, command: &mut Command) -> (Value, Log) {
        Home::finish(command, "").await;
        self.newest().await
    }

    /// Mirrors a journal of these records, and returns the run and its log.
    pub async fn journal(&self, records: &[Value]) -> (Value, Log) {
        self.home.write("run/journal.jsonl", &super::jsonl(records));
        self.mirrored(&mut self.client(&["mirror", "--journal", "run/journal.jsonl"]))
            .await
    }

    /// Waits for the newest run to end. Returns the run as it was first listed, and its log.
    pub async fn newest(&self) -> (Value, Log) {
        let run = self.get("/runs").await["items"][0].clone();
        let log = self.follow(text(&run["id"])).await.log().await;
        (run, log)
    }

    /// Returns the transcript of a run, or of one of its steps.
    pub async fn transcript(&self, run: &Value, step: Option<&str>) -> String {
        let request = self
            .api(
                reqwest::Method::GET,
                &format!("/runs/{}/transcript", text(&run["id"])),
            )
            .query(&[("step", step)]);
        request
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .text()
            .await
            .unwrap()
    }
}

impl Mirroring {
    /// Starts the mirror, and waits until it has printed its run's URL.
    pub async fn start(command: &mut Command) -> Self {
        let mut process = command.spawn().unwrap();
        let mut notes = BufReader::new(process.stderr.take().unwrap()).lines();
        let line = notes.next_line().await.unwrap().unwrap();

        Self {
            run: line.split_once("/runs/").expect(&line).1.to_owned(),
            process,
            notes,
        }
    }
}

/// Formats each record as one line of JSON.
pub fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Returns each of a run's steps as `id state`.
pub fn steps(run: &Value) -> Vec<String> {
    run["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| format!("{} {}", text(&step["id"]), text(&step["state"])))
        .collect()
}

/// Returns a run's usage: input, output, cache reads, cache writes and cost.
pub fn spent(run: &Value) -> Value {
    ["input", "output", "cacheRead", "cacheWrite", "costMicros"]
        .map(|field| run["usage"][field].clone())
        .into()
}
