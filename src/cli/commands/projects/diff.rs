//! `appkiln projects diff`: shows what a version changed, and what its checks found.

use std::io;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use clap::Args;
use similar::TextDiff;

use crate::cli::args::Format;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::projects::{Version, VersionDetail};

/// After this long on one file, its diff is still correct but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct DiffArgs {
    id: String,
    version: u32,
    #[command(flatten)]
    format: Format,
}

/// A file as it was before or after a change.
struct FileSide {
    /// The name in the diff's header.
    label: String,
    content: Bytes,
}

impl FileSide {
    fn missing() -> Self {
        Self {
            label: "/dev/null".to_owned(),
            content: Bytes::new(),
        }
    }
}

/// Prints a unified diff against the previous version, and on stderr the version's problems.
pub async fn run(client: &Client, args: DiffArgs) -> Result<()> {
    let id = args.id.as_str();
    let number = args.version.to_string();

    let detail: VersionDetail = client.get(&["projects", id, "versions", &number]).await?;
    if args.format.json {
        return Ok(output::json(&detail)?);
    }

    // The previous version is looked up because retention may have left a gap in the numbers.
    let route = ["projects", id, "versions"];
    let older = client
        .list::<Version>(&route, &[("cursor", &number)], 1)
        .await?;
    let previous = older.items.first().map(|version| version.number);

    for change in &detail.changes {
        let path = &change.path;
        let download = async |prefix: &str, version: Option<i64>| {
            let content = client.download_project_file(id, path, version).await?;
            let label = format!("{prefix}/{path}");
            anyhow::Ok(FileSide { label, content })
        };

        let old = match change.before {
            Some(_) => download("a", previous).await?,
            None => FileSide::missing(),
        };
        let new = match change.after {
            Some(_) => download("b", Some(args.version.into())).await?,
            None => FileSide::missing(),
        };
        print_file_diff(&old, &new)?;
    }

    for problem in &detail.problems {
        output::note(&describe::problem(problem));
    }
    Ok(())
}

fn print_file_diff(old: &FileSide, new: &FileSide) -> io::Result<()> {
    let (Ok(old_text), Ok(new_text)) = (str::from_utf8(&old.content), str::from_utf8(&new.content))
    else {
        return output::line(&format!(
            "Binary files {} and {} differ",
            old.label, new.label
        ));
    };

    let hunks = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old_text, new_text)
        .unified_diff()
        .to_string();

    let diff = format!("--- {}\n+++ {}\n{hunks}", old.label, new.label);
    output::line(diff.trim_end_matches('\n'))
}
