//! `appkiln eval`: the same prompts on each model, one run at a time, through the product's own checks.

mod cases;

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::json;

use self::cases::Case;
use super::args::{EvalArgs, Places};
use super::connect::{Connection, Need};
use super::{build, exit_code, interruption, print, read_file};
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::billing::QuoteState;
use crate::protocol::ids::{Micros, ProjectId, RunId};
use crate::protocol::log::{Body, Status, UsageTotal};
use crate::protocol::models::Model;
use crate::protocol::projects::{NewProject, Project, TEMPLATE_NAMES};
use crate::protocol::runs::{NewMessage, Run};
use crate::protocol::text::title;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Trial {
    name: String,
    run_id: RunId,
    project_id: Option<ProjectId>,
    status: Status,
    reason: Option<String>,
    built: bool,
    /// It passed the browser check, and is previewed. Null where that check was skipped.
    loaded: Option<bool>,
    /// Times that a report went back to the model.
    repairs: usize,
    /// The fallback model did some of the work, so it counts as neither built nor loaded in the totals.
    fell_back: bool,
    usage: UsageTotal,
    milliseconds: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Score {
    model: String,
    prompts: usize,
    built: usize,
    loaded: usize,
    /// Built and previewed, with no browser check.
    unchecked: usize,
    repairs: usize,
    usage: UsageTotal,
    milliseconds: i64,
    trials: Vec<Trial>,
}

pub async fn run(places: &Places, args: EvalArgs) -> Result<ExitCode> {
    let cases = cases::parse(&read_file(&args.file, "file", limits::EVAL_BYTES)?)?;
    Connection::with(places, Need::Runs, async |Connection { client, .. }| {
        let mut scores = Vec::new();
        let mut trouble = None;

        for model in models(client, &args.model).await? {
            let mut trials = Vec::new();
            for (number, case) in (1..).zip(&cases) {
                print::note(&format!(
                    "{}, {number} of {}: {}",
                    model.id,
                    cases.len(),
                    case.label()
                ));
                match attempt(client, &model, case).await {
                    Ok(trial) => trials.push(trial),
                    Err(error) => {
                        trouble = Some(error);
                        break;
                    }
                }
            }

            scores.push(Score::of(model.id, trials));
            if trouble.is_some() {
                break;
            }
        }

        // What was paid for is reported, also when the rest could not be run.
        if args.format.json {
            print::json(&json!({"models": scores}))
        } else {
            show(&scores)
        }?;

        trouble.iter().for_each(|error| {
            print::note(&format!("error: the evaluation is not complete: {error}"))
        });
        Ok(exit_code(trouble.is_none()))
    })
    .await
}

async fn models(client: &Client, ids: &[String]) -> Result<Vec<Model>> {
    let known = client.get::<Page<Model>>(&["models"]).await?.items;
    ensure!(
        !known.is_empty(),
        "no model is set up. Add one with `appkiln model add`"
    );
    let listed = known
        .iter()
        .map(|model| model.id.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let find = |id: Option<&String>| {
        let found = known
            .iter()
            .find(|model| id.map_or(model.default, |id| model.id == *id));
        found
            .cloned()
            .ok_or_else(|| anyhow!("give --model one of: {listed}"))
    };

    if ids.is_empty() {
        Ok(vec![find(None)?])
    } else {
        ids.iter().map(Some).map(find).collect()
    }
}

/// The project has a name and a template, so every model starts from the same files and makes no call but the agent's own.
async fn attempt(client: &Client, model: &Model, case: &Case) -> Result<Trial> {
    let new = NewProject {
        builder: None,
        name: Some(title(
            &format!("Eval: {} ({})", case.label(), model.id),
            limits::NAME_CHARS,
        )),
        template: Some(
            case.template
                .clone()
                .unwrap_or_else(|| TEMPLATE_NAMES[0].to_owned()),
        ),
    };

    let project = client
        .post::<Project>(&["projects"], &new)
        .await?
        .id
        .to_string();
    let message = NewMessage {
        content: case.prompt.clone(),
        model: Some(model.id.clone()),
        ..NewMessage::default()
    };

    let id = build::tidy_up(
        client,
        Some(&project),
        client
            .post_patiently(&["projects", &project, "messages"], &message)
            .await,
    )
    .await?
    .id;

    let mut repairs = 0;
    let mut reported = false;
    let mut fell_back = false;
    let follow = async {
        let mut events = std::pin::pin!(client.follow(&id));
        while let Some(received) = events.try_next().await? {
            match received.event.map(|event| event.body) {
                Some(Body::Report(_)) => reported = true,
                Some(Body::Usage(_)) => repairs += usize::from(std::mem::take(&mut reported)),
                Some(Body::Problem(problem)) => fell_back |= problem.code == "fallback_model",
                // Nobody is there to approve more spending.
                Some(Body::Assets { quote }) if quote.state == QuoteState::Pending => {
                    client
                        .post::<Run>(&["runs", id.as_str(), "decline"], &json!({}))
                        .await?;
                }
                _ => {}
            }
        }

        anyhow::Ok(())
    };

    tokio::select! {
        followed = follow => followed?,
        () = interruption()? => {
            client.post::<Run>(&["runs", id.as_str(), "cancel"], &json!({})).await?;
            return Err(anyhow!("it was interrupted"));
        }
    }

    let run: Run = client.get(&["runs", id.as_str()]).await?;
    // These say nothing of the model, and would be the same for every prompt.
    let setup = matches!(
        run.reason.as_deref(),
        Some(
            "model_key"
                | "model_credit"
                | "model_unreachable"
                | "sandbox_unavailable"
                | "browser_unavailable"
        )
    );
    ensure!(!setup, "{}: {}", model.id, run.error.unwrap_or_default());
    let shown = run.reason.as_deref() == Some("built");
    let report = run.report.as_ref();

    Ok(Trial {
        name: case.label(),
        built: report.is_some_and(|report| report.built),
        loaded: (!shown || report.is_some_and(|report| report.visited)).then_some(shown),
        milliseconds: run
            .ended_at
            .zip(run.started_at)
            .map_or(0, |(end, start)| end - start),
        run_id: run.id,
        project_id: run.project_id,
        status: run.status,
        reason: run.reason,
        usage: run.usage,
        repairs,
        fell_back,
    })
}

impl Case {
    fn label(&self) -> String {
        title(self.name.as_ref().unwrap_or(&self.prompt), 40)
    }
}

impl Score {
    fn of(model: String, trials: Vec<Trial>) -> Self {
        let count = |holds: fn(&Trial) -> bool| {
            trials
                .iter()
                .filter(|trial| holds(trial) && !trial.fell_back)
                .count()
        };
        Self {
            model,
            prompts: trials.len(),
            built: count(|trial| trial.built),
            loaded: count(|trial| trial.loaded == Some(true)),
            unchecked: count(|trial| trial.loaded.is_none()),
            repairs: trials.iter().map(|trial| trial.repairs).sum(),
            usage: trials
                .iter()
                .fold(UsageTotal::default(), |sum, trial| sum.plus(trial.usage)),
            milliseconds: trials.iter().map(|trial| trial.milliseconds).sum(),
            trials,
        }
    }
}

fn show(scores: &[Score]) -> std::io::Result<()> {
    let row = |[model, prompt, built, loaded]: [String; 4],
               repairs: usize,
               UsageTotal {
                   tokens,
                   cost_micros,
                   ..
               },
               milliseconds,
               ending| {
        let cost = cost_micros.map_or("?".to_owned(), |Micros(cost)| {
            format!("${:.4}", cost as f64 / 1e6)
        });
        [
            model,
            prompt,
            built,
            loaded,
            repairs.to_string(),
            tokens.prompt().to_string(),
            tokens.output.to_string(),
            cost,
            print::span(0, Some(milliseconds)),
            ending,
        ]
    };

    let word = |yes: bool| if yes { "yes" } else { "no" }.to_owned();
    let trials = scores
        .iter()
        .flat_map(|score| score.trials.iter().map(move |trial| (score, trial)))
        .map(|(score, trial)| {
            let ending = format!(
                "{}{}",
                trial.reason.as_deref().unwrap_or_default(),
                if trial.fell_back {
                    ", by the fallback model: not counted"
                } else {
                    ""
                }
            );
            row(
                [
                    score.model.clone(),
                    trial.name.clone(),
                    word(trial.built),
                    trial.loaded.map_or("?".to_owned(), word),
                ],
                trial.repairs,
                trial.usage,
                trial.milliseconds,
                ending,
            )
        });

    let totals = scores.iter().map(|score| {
        let of_all = |count: usize| format!("{count}/{}", score.prompts);
        let note = if score.unchecked > 0 {
            format!("{} had no browser check", score.unchecked)
        } else {
            String::new()
        };

        row(
            [
                score.model.clone(),
                "ALL".to_owned(),
                of_all(score.built),
                if score.unchecked > 0 && score.loaded == 0 {
                    "?".to_owned()
                } else {
                    of_all(score.loaded)
                },
            ],
            score.repairs,
            score.usage,
            score.milliseconds,
            note,
        )
    });

    print::table(
        [
            "MODEL", "PROMPT", "BUILT", "LOADED", "REPAIRS", "IN", "OUT", "COST", "TIME", "ENDING",
        ],
        trials.chain(totals),
    )
}
