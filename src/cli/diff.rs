//! What a version changed, and what its checks found.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use similar::TextDiff;

use super::print;
use crate::client::Client;
use crate::protocol::ids::Digest;
use crate::protocol::projects::{FileChange, Version, VersionDetail};

/// Past it, a file's diff is still right but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

pub async fn show(client: &Client, id: &str, number: i64, json: bool) -> Result<()> {
    let text = number.to_string();
    let detail: VersionDetail = client.get(&["projects", id, "versions", &text]).await?;

    if json {
        return Ok(print::json(&detail)?);
    }

    // Retention may have left a gap in the numbers.
    let (older, _) = client
        .list_where::<Version>(&["projects", id, "versions"], &[("cursor", &text)], 1)
        .await?;
    let previous = older.first().map(|version| version.number);

    for FileChange {
        path,
        before,
        after,
    } in &detail.changes
    {
        let route = Vec::from_iter(
            ["projects", id, "files"]
                .into_iter()
                .chain(path.as_str().split('/')),
        );
        let side = async |mark: &str, hash: &Option<Digest>, version: Option<i64>| match hash {
            Some(_) => anyhow::Ok((
                format!("{mark}/{path}"),
                client.download(&route, &[("version", version)]).await?,
            )),
            None => Ok(("/dev/null".to_owned(), Bytes::new())),
        };
        let (from, old) = side("a", before, previous).await?;
        let (to, new) = side("b", after, Some(number)).await?;
        let (Ok(old), Ok(new)) = (str::from_utf8(&old), str::from_utf8(&new)) else {
            print::data(&format!("Binary files {from} and {to} differ"))?;
            continue;
        };

        let hunks = TextDiff::configure()
            .timeout(PATIENCE)
            .diff_lines(old, new)
            .unified_diff()
            .to_string();
        print::data(format!("--- {from}\n+++ {to}\n{hunks}").trim_end_matches('\n'))?;
    }

    detail
        .problems
        .iter()
        .for_each(|problem| print::note(&print::problem(problem)));
    Ok(())
}
