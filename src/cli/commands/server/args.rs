//! The arguments of the server's commands.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use url::Url;

use crate::cli::args::{Format, parse_serde};
use crate::cli::host_args::Role;
use crate::config;
use crate::protocol::ids::ChannelId;
use crate::protocol::log::RunScope;

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Run the server
    Serve(ServeArgs),
    /// Check that this machine has what a server needs
    Doctor(Format),
    /// Write the data of a single-machine server, which may be running, to a new .tar.gz file
    Backup { file: PathBuf },
    /// Put a backup into an empty data folder, or into the empty PostgreSQL and the storage that
    /// the settings name
    Restore { file: PathBuf },
    /// Copy the data of a stopped single-machine server to PostgreSQL and S3
    Move {
        /// The new settings file, with `database_url`, `storage_url` and the same `secret_key`
        #[arg(long, value_name = "FILE")]
        to: PathBuf,
    },
    /// Run the live channel alone, in front of another application
    Edge(EdgeArgs),
    /// Sign a token for one run's live channel, with the server's secret
    Token(TokenArgs),
}

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on [default: 127.0.0.1:7700]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
    #[arg(long, env = "APPKILN_ROLE", default_value = "all")]
    pub role: Role,
    /// Replay the bundled example on a new server
    #[arg(long)]
    pub example: bool,
}

#[derive(Args)]
pub struct EdgeArgs {
    /// The application that gets every request but those to /rt and /llm
    #[arg(long, value_name = "URL", value_parser = parse_origin)]
    pub origin: Option<Url>,
    /// The address to listen on [default: 127.0.0.1:7700]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
}

#[derive(Args)]
pub struct TokenArgs {
    /// A run's id, or any other id for a foreign channel
    #[arg(long, value_name = "ID", value_parser = str::parse::<ChannelId>)]
    pub run: ChannelId,
    /// subscribe (15 minutes), publish (5) or llm (75)
    #[arg(long, value_parser = parse_serde::<RunScope>)]
    pub scope: RunScope,
    /// Make a publish token last 75 minutes, for a relay
    #[arg(long)]
    pub relay: bool,
    /// Who it is for
    #[arg(long)]
    pub user: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

fn parse_origin(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text.trim()) {
        Ok(url) if config::is_origin(&url) => Ok(url),
        _ => Err("must be an http:// or https:// address with no path"),
    }
}
