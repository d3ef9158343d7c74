//! `appkiln enhance`: rewrites a rough prompt into a fuller one.

use anyhow::Result;
use clap::Args;

use crate::cli::args::Format;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::protocol::runs::{Enhancement, NewEnhancement};

#[derive(Args)]
pub struct EnhanceArgs {
    prompt: String,
    /// The model to use, if not the default one
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Prints the rewritten prompt, and on stderr what it cost.
pub async fn run(paths: &Paths, args: EnhanceArgs) -> Result<()> {
    let request = NewEnhancement {
        content: args.prompt,
        model: args.model,
    };

    with_client(paths, Need::Runs, async |client| {
        let enhanced: Enhancement = client.post(&["enhance"], &request).await?;

        if args.format.json {
            output::json(&enhanced)?;
        } else {
            output::line(&enhanced.content)?;
            output::note(&format!("({})", describe::usage(enhanced.run.usage)));
        }
        Ok(())
    })
    .await
}
