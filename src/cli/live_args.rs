//! The shape of the commands for the live channel.

use std::net::SocketAddr;

use clap::Args;
use url::Url;

use super::args::{Format, by_name};
use crate::config;
use crate::protocol::{ChannelId, RunScope};

#[derive(Args)]
pub struct EdgeArgs {
    /// The application that gets every request but those to /rt and /llm
    #[arg(long, value_name = "URL", value_parser = origin)]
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
    #[arg(long, value_parser = by_name::<RunScope>)]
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

fn origin(text: &str) -> Result<Url, &'static str> {
    Url::parse(text.trim()).ok().filter(config::is_origin).ok_or("must be an http:// or https:// address with no path")
}
