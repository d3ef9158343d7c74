//! `appkiln enhance`.

use std::process::ExitCode;

use anyhow::Result;

use super::args::{Format, Places};
use super::connect::{Connection, Need};
use super::print;
use crate::protocol::runs::{Enhancement, NewEnhancement};

pub async fn run(
    places: &Places,
    content: String,
    model: Option<String>,
    format: Format,
) -> Result<ExitCode> {
    Connection::with(places, Need::Runs, async |Connection { client, .. }| {
        let enhanced: Enhancement = client
            .post(&["enhance"], &NewEnhancement { content, model })
            .await?;
        if format.json {
            print::json(&enhanced)?;
        } else {
            print::data(&enhanced.content)?;
            print::note(&format!("({})", print::usage(enhanced.run.usage)));
        }

        Ok(ExitCode::SUCCESS)
    })
    .await
}
