//! A process's log, on stderr: as text, or as one JSON object a line.

use tracing_subscriber::EnvFilter;

use super::args::{Cli, Command};
use super::host_args::HostCommand;
use super::print;
use crate::config::{Config, LogFormat};

pub fn start(cli: &Cli) {
    let serves = matches!(
        cli.command,
        Command::Host(HostCommand::Serve(_) | HostCommand::Edge(_))
    );
    let level = if serves {
        "warn,appkiln=info"
    } else {
        "error,appkiln::client=warn"
    };
    let filter = EnvFilter::try_from_env("APPKILN_LOG").unwrap_or_else(|_| level.into());
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false);

    // The command itself reports settings that cannot be read.
    if serves
        && cli
            .places
            .load()
            .is_ok_and(|(config, _)| config.log_format == LogFormat::Json)
    {
        log.json().flatten_event(true).with_span_list(false).init();
    } else {
        log.init();
    }
}

/// For the person who started a server, or for its JSON log.
pub fn say(config: &Config, text: &str) {
    match config.log_format {
        LogFormat::Text => print::note(text),
        LogFormat::Json => tracing::info!("{text}"),
    }
}
