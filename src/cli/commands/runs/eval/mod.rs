//! `appkiln eval`: builds the same prompts with each model, one run at a time, and scores the
//! results by the product's own checks.

mod cases;
mod score;
mod trial;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;

use self::cases::Case;
use self::score::{Score, print_scores};
use self::trial::{Trial, run_trial};
use crate::cli::args::Format;
use crate::cli::connection::with_client;
use crate::cli::files::read_bounded;
use crate::cli::host_args::Need;
use crate::cli::output::{self, exit_code};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::models::Model;

#[derive(Args)]
pub struct EvalArgs {
    /// One JSON object a line: {"prompt": "…", "name"?: "…", "template"?: "…"}
    file: PathBuf,
    /// The model to try, if not the default one. Repeat it to compare several
    #[arg(long, value_name = "ID")]
    model: Vec<String>,
    #[command(flatten)]
    format: Format,
}

/// Runs `appkiln eval`. It exits 0 if every prompt was tried, whatever the scores are.
pub async fn run(paths: &Paths, args: EvalArgs) -> Result<ExitCode> {
    let cases = cases::parse(&read_bounded(&args.file, "file", limits::EVAL_BYTES)?)?;

    with_client(paths, Need::Runs, async |client| {
        let mut scores = Vec::new();
        let mut result = Ok(());

        for model in choose_models(client, &args.model).await? {
            let mut trials = Vec::new();
            result = run_trials(client, &model, &cases, &mut trials).await;
            scores.push(Score::new(model.id, trials));

            if result.is_err() {
                break;
            }
        }

        // What was paid for is reported, even if the rest could not be run.
        if args.format.json {
            output::json(&json!({"models": scores}))?;
        } else {
            print_scores(&scores)?;
        }

        if let Err(error) = &result {
            output::note(&format!("error: the evaluation is not complete: {error}"));
        }
        Ok(exit_code(result.is_ok()))
    })
    .await
}

/// Tries each case with one model. After an error, `trials` holds those that were completed.
async fn run_trials(
    client: &Client,
    model: &Model,
    cases: &[Case],
    trials: &mut Vec<Trial>,
) -> Result<()> {
    let total = cases.len();
    for (number, case) in (1..).zip(cases) {
        output::note(&format!(
            "{}, {number} of {total}: {}",
            model.id,
            case.label()
        ));
        trials.push(run_trial(client, model, case).await?);
    }
    Ok(())
}

/// Looks up the models with the given ids, or the default model if there are no ids.
async fn choose_models(client: &Client, ids: &[String]) -> Result<Vec<Model>> {
    let known = client.get::<Page<Model>>(&["models"]).await?.items;
    ensure!(
        !known.is_empty(),
        "no model is set up. Add one with `appkiln model add`"
    );

    if ids.is_empty() {
        return Ok(vec![find_model(&known, |model| model.default)?]);
    }
    ids.iter()
        .map(|id| find_model(&known, |model| model.id == *id))
        .collect()
}

fn find_model(known: &[Model], is_wanted: impl Fn(&Model) -> bool) -> Result<Model> {
    if let Some(model) = known.iter().find(|model| is_wanted(model)) {
        return Ok(model.clone());
    }

    let ids: Vec<_> = known.iter().map(|model| model.id.as_str()).collect();
    bail!("give --model one of: {}", ids.join(", "))
}
