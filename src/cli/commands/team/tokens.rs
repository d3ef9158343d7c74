//! `appkiln tokens`: creates, lists and revokes the user's API tokens.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_top_level};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::protocol::ids::now_millis;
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
        /// Let it expire after so many minutes, hours or days, such as 90m, 12h or 30d
        #[arg(long, value_name = "TIME", value_parser = parse_lifetime)]
        expires_in: Option<Duration>,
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
            TokensCommand::Create {
                name,
                mirror,
                expires_in,
            } => {
                let scope = if mirror {
                    TokenScope::Mirror
                } else {
                    TokenScope::All
                };
                let request = NewToken {
                    name,
                    scope,
                    expires_at: expires_in.map(|life| now_millis() + life.as_millis() as i64),
                };
                let created: ApiToken = client.post(&["tokens"], &request).await?;

                // This may be sooner than was asked, since no token outlives the one that made it.
                if let Some(time) = created.expires_at {
                    output::note(&format!("The token expires at {}.", describe::time(time)));
                }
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

/// Parses a number of minutes, hours or days, such as `30d`.
fn parse_lifetime(text: &str) -> Result<Duration, &'static str> {
    for (unit, seconds) in [('m', 60), ('h', 3600), ('d', 86_400)] {
        if let Some(count) = text.strip_suffix(unit)
            && let Ok(count @ 1..) = count.parse::<u16>()
        {
            return Ok(Duration::from_secs(u64::from(count) * seconds));
        }
    }

    Err("give 1 to 65535 minutes, hours or days, such as 90m, 12h or 30d")
}

impl Row<5> for ApiToken {
    const PLURAL: &str = "tokens";
    const HEADER: [&str; 5] = ["TOKEN", "NAME", "SCOPE", "MADE", "EXPIRES"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 5] {
        [
            self.id.to_string(),
            self.name.clone(),
            wire_name(self.scope),
            describe::age(self.created_at),
            describe::expiry(self.expires_at),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifetime_is_a_positive_count_with_a_unit() {
        for (text, seconds) in [("90m", 5400), ("12h", 43_200), ("30d", 2_592_000)] {
            assert_eq!(parse_lifetime(text), Ok(Duration::from_secs(seconds)));
        }
        for text in [
            "",
            "d",
            "30",
            "0d",
            "-1d",
            "1.5h",
            "2w",
            "3é",
            "99999999999d",
        ] {
            assert!(parse_lifetime(text).is_err(), "{text}");
        }
    }
}
