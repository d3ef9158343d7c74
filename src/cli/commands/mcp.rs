//! `appkiln mcp`: serves the Model Context Protocol on stdin and stdout.

use anyhow::{Error, Result};

use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::paths::Paths;
use crate::cli::signals::shutdown_signal;
use crate::mcp;

/// Serves until the calling agent disconnects. If no server is running, the one in this process
/// serves the previews for that long.
pub async fn run(paths: &Paths) -> Result<()> {
    with_client(paths, Need::Previews, async |client| {
        tokio::select! {
            result = mcp::serve(client.clone()) => result.map_err(Error::msg),
            () = shutdown_signal()? => Ok(()),
        }
    })
    .await
}
