//! `appkiln names`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::args::{Listing, Places};
use super::connect::{Connection, Need};
use super::{lists, print};
use crate::protocol::sites::ReservedName;

#[derive(Subcommand)]
pub enum NamesCommand {
    /// List the names that sites have left, and whom each is reserved for
    List(Listing),
    /// Let any member take a name. Their site gets what visitors' browsers stored for the old one
    Release { name: String },
}

pub async fn run(places: &Places, command: NamesCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |Connection { client, .. }| {
        match command {
            NamesCommand::List(listing) => {
                let row = |reserved: &ReservedName| [reserved.name.clone(), reserved.owner.clone()];
                lists::list(
                    client,
                    "reserved-names",
                    false,
                    listing,
                    ["NAME", "RESERVED FOR"],
                    row,
                )
                .await?;
            }
            NamesCommand::Release { name } => {
                client.delete(&["reserved-names", &name]).await?;
                print::note(&format!("Any member can now take the name {name}."));
            }
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}
