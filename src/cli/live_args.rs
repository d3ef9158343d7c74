//! The shape of the commands for mirrors.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::args::{assignment, by_name};
use crate::protocol::ids::ChannelId;
use crate::{limits, transcript};

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).multiple(true).args(["command", "journal", "flush"])))]
pub struct MirrorArgs {
    /// The run's name [default: the command, or the file's name]
    #[arg(long)]
    pub name: Option<String>,
    /// Print a read-only link that needs no account
    #[arg(long)]
    pub share: bool,
    /// Send the agent's model calls through the server's meter, which holds them to this much
    #[arg(long, value_name = "USD", requires = "command", value_parser = super::money::usd)]
    pub budget: Option<f64>,
    /// Add a label; repeat it for more
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub label: Vec<(String, String)>,
    /// Link the run to an earlier one of yours
    #[arg(long, value_name = "ID")]
    pub resumed_from: Option<String>,
    /// Stop the command too when the run is cancelled on the dashboard
    #[arg(long, requires = "command")]
    pub stop_on_cancel: bool,
    /// Read this journal or agent's output. With a command, it is what APPKILN_JOURNAL names
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Go on reading the journal until it ends
    #[arg(long, short, requires = "journal", conflicts_with = "command")]
    pub follow: bool,
    /// Only deliver what earlier mirrors could not
    #[arg(long, conflicts_with_all = ["command", "journal"])]
    pub flush: bool,
    #[command(flatten)]
    pub reading: Reading,
    /// The command to run, after `--`
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct RelayArgs {
    /// A run's id, or a foreign channel's
    #[arg(long, value_name = "ID", value_parser = str::parse::<ChannelId>)]
    pub run: ChannelId,
    /// It is followed until it ends, or until SIGINT or SIGTERM
    pub file: PathBuf,
    /// Send what the file holds now, and exit
    #[arg(long)]
    pub once: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Reading {
    /// claude-code, claude-code-history, codex, gemini-cli, opencode, journal or log [default: recognised from the lines]
    #[arg(long, value_parser = by_name::<transcript::Format>)]
    pub format: Option<transcript::Format>,
    /// The cap on the log and on each step's transcript, in KiB
    #[arg(long, value_name = "N", default_value_t = limits::TRANSCRIPT_KB as u16, value_parser = transcript_kb)]
    pub transcript_kb: u16,
}

fn transcript_kb(text: &str) -> Result<u16, String> {
    let range = limits::TRANSCRIPT_KB_RANGE;
    text.parse()
        .ok()
        .filter(|size: &u16| range.contains(&(*size).into()))
        .ok_or(format!("must be from {} to {}", range.start(), range.end()))
}
