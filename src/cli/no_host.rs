//! In the place of `host`, in a binary that was built without the server.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::args::Places;
use super::connect::Need;
use super::host_args::HostCommand;
use crate::client::Client;
use crate::protocol::team::Email;

const CLIENT_ALONE: &str =
    "this is the client alone. Run this command on the server's machine, with the server's binary";

pub enum Own {}

impl Own {
    pub async fn stop(self) {}
}

pub async fn connect(places: &Places, _: Need) -> Result<(Client, Option<Own>)> {
    Ok((running(places).await?, None))
}

pub async fn running(_: &Places) -> Result<Client> {
    bail!("there is no server. Run `appkiln login URL`, or set APPKILN_URL and APPKILN_TOKEN")
}

pub async fn run(_: &Places, _: HostCommand) -> Result<ExitCode> {
    bail!(CLIENT_ALONE)
}

pub async fn add_user(_: &Places, _: &Email, _: bool) -> Result<()> {
    bail!(CLIENT_ALONE)
}

pub async fn set_password(_: &Places, _: &Email) -> Result<()> {
    bail!(CLIENT_ALONE)
}

pub async fn rotate_keys(_: &Places) -> Result<ExitCode> {
    bail!(CLIENT_ALONE)
}
