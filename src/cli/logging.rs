//! Sets up the process's log on stderr, as text or as one JSON object a line.

use tracing_subscriber::EnvFilter;

use super::output;
use super::paths::Paths;
use crate::config::{Config, LogFormat};

/// Installs the global logger. A server logs more than other commands do, and only a server
/// follows the `log_format` setting.
pub fn init(paths: &Paths, is_server: bool) {
    let default_filter = if is_server {
        "warn,appkiln=info"
    } else {
        "error,appkiln::client=warn"
    };
    let filter = EnvFilter::try_from_env("APPKILN_LOG").unwrap_or_else(|_| default_filter.into());
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false);

    // Settings that cannot be loaded are reported later, by the command itself.
    if is_server
        && let Ok((config, _)) = paths.load_config()
        && config.log_format == LogFormat::Json
    {
        logger
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .init();
    } else {
        logger.init();
    }
}

/// Prints a message for the person who started a server, or logs it if the log is JSON.
pub fn announce(config: &Config, message: &str) {
    match config.log_format {
        LogFormat::Text => output::note(message),
        LogFormat::Json => tracing::info!("{message}"),
    }
}
