//! What works on this machine's settings and data folder, and so needs the server's code. `no_host.rs` stands in for it in the client.

mod backup;
mod data_folder;
mod doctor;
mod edge;
mod local;
mod log;
mod node;
mod secrets;
mod serve;
mod token;

use std::process::ExitCode;

use anyhow::Result;

use super::args::Places;
use super::host_args::HostCommand;

pub use self::local::{Own, connect, running};
pub use self::secrets::{add_user, rotate_keys, set_password};

pub async fn run(places: &Places, command: HostCommand) -> Result<ExitCode> {
    match command {
        HostCommand::Serve(args) => serve::run(places, args).await,
        HostCommand::Edge(args) => edge::run(places, args).await,
        HostCommand::Token(args) => token::run(places, args),
        HostCommand::Backup { file } => backup::backup(places, file).await,
        HostCommand::Restore { file } => backup::restore(places, file).await,
        HostCommand::Move { to } => backup::move_to(places, to).await,
        HostCommand::Doctor(format) => doctor::run(places, format).await,
    }
}
