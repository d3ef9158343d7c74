//! `appkiln quota`: shows the user's storage use and the runs that they have left today.

use std::io;

use anyhow::Result;

use crate::cli::args::Format;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::protocol::team::Quota;

/// Runs `appkiln quota`.
pub async fn run(paths: &Paths, format: Format) -> Result<()> {
    with_client(paths, Need::Api, async |client| {
        let quota = client.get(&["quota"]).await?;
        Ok(print_quota(&quota, format)?)
    })
    .await
}

fn print_quota(quota: &Quota, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(quota);
    }

    if let Some(storage) = &quota.storage {
        let used = describe::size(storage.used_bytes as u64);
        let limit = describe::size(storage.limit_bytes as u64);
        output::line(&format!("Your projects take {used} of {limit}."))?;
    }

    match (quota.remaining, quota.limit) {
        (Some(remaining), Some(limit)) => output::line(&format!(
            "{remaining} of {limit} runs are left until midnight UTC."
        )),
        _ => output::line("This server has no daily quota."),
    }
}
