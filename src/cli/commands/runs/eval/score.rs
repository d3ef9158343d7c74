//! Adds up each model's trials, and prints them as a table.

use std::io;

use serde::Serialize;

use super::trial::Trial;
use crate::cli::output::{self, describe};
use crate::protocol::log::UsageTotal;

const HEADER: [&str; 10] = [
    "MODEL", "PROMPT", "BUILT", "LOADED", "REPAIRS", "IN", "OUT", "COST", "TIME", "ENDING",
];

/// One model's totals, with the trials behind them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    model: String,
    prompts: usize,
    built: usize,
    loaded: usize,
    /// How many apps were built and previewed without a browser check.
    unchecked: usize,
    repairs: usize,
    usage: UsageTotal,
    milliseconds: i64,
    trials: Vec<Trial>,
}

impl Score {
    /// Adds up a model's trials. One that the fallback model helped with earns nothing.
    pub fn new(model: String, trials: Vec<Trial>) -> Self {
        let count = |predicate: fn(&Trial) -> bool| {
            trials
                .iter()
                .filter(|trial| !trial.fell_back && predicate(trial))
                .count()
        };

        let mut usage = UsageTotal::default();
        for trial in &trials {
            usage = usage.plus(trial.usage);
        }

        Self {
            model,
            prompts: trials.len(),
            built: count(|trial| trial.built),
            loaded: count(|trial| trial.loaded == Some(true)),
            unchecked: count(|trial| trial.loaded.is_none()),
            repairs: trials.iter().map(|trial| trial.repairs).sum(),
            usage,
            milliseconds: trials.iter().map(|trial| trial.milliseconds).sum(),
            trials,
        }
    }
}

/// Prints a row for every trial, and then a row of totals for every model.
pub fn print_scores(scores: &[Score]) -> io::Result<()> {
    let mut rows = Vec::new();
    for score in scores {
        rows.extend(
            score
                .trials
                .iter()
                .map(|trial| trial_row(&score.model, trial)),
        );
    }
    rows.extend(scores.iter().map(total_row));

    output::table(HEADER, rows)
}

fn trial_row(model: &str, trial: &Trial) -> [String; 10] {
    let built = if trial.built { "yes" } else { "no" };
    let loaded = match trial.loaded {
        Some(true) => "yes",
        Some(false) => "no",
        None => "?",
    };

    let mut ending = trial.reason.clone().unwrap_or_default();
    if trial.fell_back {
        ending.push_str(", by the fallback model: not counted");
    }

    [
        model.to_owned(),
        trial.name.clone(),
        built.to_owned(),
        loaded.to_owned(),
        trial.repairs.to_string(),
        trial.usage.tokens.total_input().to_string(),
        trial.usage.tokens.output.to_string(),
        cost_cell(trial.usage),
        describe::duration(trial.milliseconds),
        ending,
    ]
}

fn total_row(score: &Score) -> [String; 10] {
    let loaded = if score.unchecked > 0 && score.loaded == 0 {
        "?".to_owned()
    } else {
        format!("{}/{}", score.loaded, score.prompts)
    };
    let remark = match score.unchecked {
        0 => String::new(),
        count => format!("{count} had no browser check"),
    };

    [
        score.model.clone(),
        "ALL".to_owned(),
        format!("{}/{}", score.built, score.prompts),
        loaded,
        score.repairs.to_string(),
        score.usage.tokens.total_input().to_string(),
        score.usage.tokens.output.to_string(),
        cost_cell(score.usage),
        describe::duration(score.milliseconds),
        remark,
    ]
}

fn cost_cell(usage: UsageTotal) -> String {
    usage.cost_micros.map_or("?".to_owned(), describe::cost)
}
