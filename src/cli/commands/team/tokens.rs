//! `appkiln tokens`: creates, lists and revokes the user's API tokens.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_top_level};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::protocol::team::{ApiToken, NewToken, TokenScope};
use crate::protocol::text::wire_name;

#[derive(Subcommand)]
pub enum TokensCommand {
    /// Print a new API token
    Create {
        name: String,
        /// Limit it to mirroring
        #[arg(long)]
        mirror: bool,
    },
    /// List your API tokens
    List(ListArgs),
    /// Revoke an API token
    Revoke { id: String },
}

/// Runs a `tokens` subcommand.
pub async fn run(paths: &Paths, command: TokensCommand) -> Result<()> {
    with_client(paths, Need::Api, async |client| {
        match command {
            TokensCommand::Create { name, mirror } => {
                let scope = if mirror {
                    TokenScope::Mirror
                } else {
                    TokenScope::All
                };
                let created: ApiToken = client.post(&["tokens"], &NewToken { name, scope }).await?;
                output::line(&created.token.unwrap_or_default())?;
            }
            TokensCommand::List(args) => print_top_level::<ApiToken, _>(client, args).await?,
            TokensCommand::Revoke { id } => {
                client.delete(&["tokens", &id]).await?;
                output::note("The token is revoked.");
            }
        }
        Ok(())
    })
    .await
}

impl Row<4> for ApiToken {
    const PLURAL: &str = "tokens";
    const HEADER: [&str; 4] = ["TOKEN", "NAME", "SCOPE", "MADE"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 4] {
        [
            self.id.to_string(),
            self.name.clone(),
            wire_name(self.scope),
            describe::age(self.created_at),
        ]
    }
}
