//! Replaces `host` in a binary that was built without the server. Every function fails with advice.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::host_args::Need;
use super::paths::Paths;
use crate::client::Client;
use crate::protocol::team::Email;

/// The error of a command that needs the server's code.
pub const CLIENT_ONLY: &str =
    "this is the client alone. Run this command on the server's machine, with the server's binary";

/// A server in this process, which a client-only binary can never have.
pub enum EmbeddedServer {}

impl EmbeddedServer {
    pub async fn stop(self) {}
}

pub async fn connect_or_start(
    paths: &Paths,
    _: Need,
    token: Option<String>,
) -> Result<(Client, Option<EmbeddedServer>)> {
    Ok((connect_to_running(paths, token).await?, None))
}

pub async fn connect_to_running(_: &Paths, _: Option<String>) -> Result<Client> {
    bail!("there is no server. Run `appkiln login URL`, or set APPKILN_URL and APPKILN_TOKEN")
}

pub async fn add_user(_: &Paths, _: &Email, _: bool) -> Result<()> {
    bail!(CLIENT_ONLY)
}

pub async fn set_password(_: &Paths, _: &Email) -> Result<()> {
    bail!(CLIENT_ONLY)
}

pub async fn rotate_keys(_: &Paths) -> Result<ExitCode> {
    bail!(CLIENT_ONLY)
}
