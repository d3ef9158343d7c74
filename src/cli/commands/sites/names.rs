//! `appkiln names`: manages the site names that stay reserved for their last owners.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output;
use crate::cli::output::list::{Row, print_top_level};
use crate::cli::paths::Paths;
use crate::protocol::sites::ReservedName;

#[derive(Subcommand)]
pub enum NamesCommand {
    /// List the names that sites no longer use, and whom each is reserved for
    List(ListArgs),
    /// Let any member take a name. Their site gets what visitors' browsers stored for the old one
    Release { name: String },
}

/// Runs a `names` subcommand.
pub async fn run(paths: &Paths, command: NamesCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| match command {
        NamesCommand::List(args) => print_top_level::<ReservedName, _>(client, args).await,
        NamesCommand::Release { name } => {
            client.delete(&["reserved-names", &name]).await?;
            output::note(&format!("Any member can now take the name {name}."));
            Ok(())
        }
    })
    .await
}

impl Row<2> for ReservedName {
    const PLURAL: &str = "reserved-names";
    const HEADER: [&str; 2] = ["NAME", "RESERVED FOR"];

    fn cursor(&self) -> String {
        self.name.clone()
    }

    fn cells(&self) -> [String; 2] {
        [self.name.clone(), self.owner.clone()]
    }
}
