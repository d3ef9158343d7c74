//! The messages between the server and `guest/supervisor.ts`. Each is one line of JSON.
//!
//! The supervisor sends a [`Greeting`] when it starts. It then answers each [`Request`] with any
//! amount of output, followed by one result. Project code runs as the same user and could take the
//! supervisor over, so nothing after the greeting is trusted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::protocol::ids::Digest;

/// What the supervisor sees around it when it starts, before any other code has run.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Greeting {
    /// The text of its `/proc/self/status`.
    pub status: String,
    /// The id of each of its namespaces, by kind, such as `net`. gVisor does not show them all.
    pub namespaces: BTreeMap<String, String>,
    /// The names in its root folder.
    pub root: Vec<String>,
    /// The names of its network interfaces.
    pub interfaces: Vec<String>,
    /// The size in bytes of each mounted folder that it can write to, by path.
    pub writable: BTreeMap<String, f64>,
    /// How many cores it can use.
    pub cores: u32,
    pub niceness: i32,
}

/// Something that the server asks the supervisor to do.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "op", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request<'a> {
    /// Deletes whatever under `root` is not in `files`. Returns the paths that are then missing.
    Prune {
        root: &'a str,
        /// The digest of each file, by path.
        #[cfg_attr(test, ts(type = "Record<string, string>"))]
        files: &'a BTreeMap<&'a str, &'a Digest>,
    },
    /// Returns a [`FileEntry`] for everything under `root`.
    List { root: &'a str },
    /// Empties the `scratch` folders, and checks that `root` is fit for another job.
    Reset {
        root: &'a str,
        scratch: Vec<&'a str>,
    },
    /// Replaces whatever is at `path` with a file.
    Write { path: &'a str, base64: String },
    /// Returns a file's contents in base64.
    Read { path: &'a str },
    /// Forwards connections from a port on the sandbox's loopback to a Unix socket.
    Forward { port: u16, socket: &'a str },
    /// Runs a command, and returns its [`Exit`].
    Run(RunRequest<'a>),
    /// Calls the default export of the module at `program`, and returns its answer.
    Call {
        program: &'a str,
        #[cfg_attr(test, ts(type = "unknown"))]
        job: &'a RawValue,
    },
}

/// A command to run without a shell.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RunRequest<'a> {
    pub argv: Vec<&'a str>,
    pub cwd: &'a str,
    /// Variables to add to the sandbox's own.
    pub env: &'a BTreeMap<String, String>,
    /// A file for its stdin. With one, its stderr is sent apart from its stdout.
    pub stdin: Option<&'a str>,
    /// The most output to send. The rest is only counted.
    pub output_bytes: usize,
}

/// One line from the supervisor. `ok` and `error` end a request.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Response<T> {
    Ok(T),
    Error(String),
    /// A command's output, or a program's report of its progress.
    Output(String),
    /// A command's stderr, if that is sent apart.
    Stderr(String),
}

/// How a command ended.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Exit {
    /// The exit code. There is none if a signal ended the command.
    pub code: Option<i32>,
    /// How many bytes of output were left out because they were past the limit.
    pub omitted: u64,
}

/// One entry in the listing of a folder. Untrusted code may have made it up.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileEntry {
    pub path: String,
    pub size: u64,
    /// The SHA-256 in hex. There is none for a link, or anything else that is no regular file.
    pub hash: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::declarations::Declarations;

    #[test]
    fn guest_types_are_current() {
        Declarations::new("supervisor")
            .declare::<Greeting>()
            .declare::<Request>()
            .declare::<RunRequest>()
            .declare::<Response<()>>()
            .declare::<Exit>()
            .declare::<FileEntry>()
            .assert_current();
    }
}
