//! Chooses the template and the name of a project that was created without them.

use serde::Deserialize;

use super::template_hints::{self, TemplateHints};
use crate::agent::RunError;
use crate::agent::model::one_shot;
use crate::limits;
use crate::llm::LlmError;
use crate::meter::Model;
use crate::pipeline::RunContext;
use crate::protocol::log::{EventBody, State};
use crate::protocol::projects::TEMPLATE_NAMES;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{clip, single_line, to_sentence};
use crate::store::{Effect, ProjectRow, Undecided};
use crate::toolchain::Template;

const STEP: &str = "choose";
const INSTRUCTIONS: &str = include_str!("../../../prompts/choose.md");
const MAX_TITLE_CHARS: usize = 60;

/// The model's answer.
#[derive(Default, Deserialize)]
struct Choice {
    template: Option<String>,
    title: Option<String>,
}

/// Sets whichever of the two is still open, in `project` and in the store.
///
/// `model` is asked unless the message names a template. The choice and the payment for that call
/// are one commit.
pub async fn choose_template_and_name(
    context: RunContext<'_>,
    project: &mut ProjectRow,
    model: Option<&Model>,
) -> Result<(), RunError> {
    if project.undecided == Undecided::default() {
        return Ok(());
    }

    let request = &context.run.input.content;
    let needs_template =
        project.undecided.template && project.version.is_none() && project.draft.is_none();
    let hints = if needs_template {
        template_hints::find(request)
    } else {
        TemplateHints::default()
    };
    context.log.start_step(STEP, "Choose", None, None);

    let mut effects = Vec::new();
    let mut choice = Choice::default();
    if let Some(model) = model
        && hints.wanted.is_none()
        && (needs_template || project.undecided.name)
    {
        choice = ask_model(context, model, &mut effects).await?;
    }

    if needs_template {
        let template = pick_template(&hints, choice.template.as_deref());
        let tree = template
            .tree(context.files)
            .await
            .map_err(|error| RunError::failed("storage_failed", error))?;
        project.template = template.name.to_owned();
        project.tree = context.files.save_tree(&tree).await?;
    }
    if project.undecided.name {
        project.name = single_line(&choice.title.unwrap_or_default(), MAX_TITLE_CHARS);
        if project.name.is_empty() {
            project.name = single_line(request, MAX_TITLE_CHARS);
        }
    }

    effects.push(Effect::ChooseTemplate {
        template: project.template.clone(),
        tree: project.tree.clone(),
        name: project.name.clone(),
    });
    let progress = format!("Starting “{}” on {}", project.name, project.template);
    let events = vec![EventBody::progress(&progress).in_step(STEP)];
    context.log.commit_events(events, effects).await?;

    // Viewers read the project again when this step ends, so it must not end before the commit.
    context.log.end_step(STEP, State::Succeeded);
    Ok(())
}

/// Asks the model once, and adds the call's settlement to `effects`. If it gives no usable answer,
/// the choice is empty.
async fn ask_model(
    context: RunContext<'_>,
    model: &Model,
    effects: &mut Vec<Effect>,
) -> Result<Choice, RunError> {
    context.log_progress(STEP, "Choosing how to start");

    let prompt = clip(&context.run.input.content, 3000);
    let reply = match one_shot::ask(
        model,
        context.log,
        STEP,
        INSTRUCTIONS,
        prompt,
        limits::TEMPLATE_CHOICE_TIMEOUT,
    )
    .await
    {
        Ok(reply) => reply,
        // The agent's own call will be short of money too, and that one can ask for more.
        Err(RunError::OutOfMoney(_)) => return Ok(Choice::default()),
        Err(error) => return Err(error),
    };
    effects.push(reply.settlement);

    // The agent's own call comes next, and must not come sooner than the provider asks.
    if let Err(LlmError::Busy {
        retry_after: Some(wait),
        ..
    }) = &reply.text
    {
        tokio::time::sleep(limits::TEMPLATE_CHOICE_TIMEOUT.min(*wait)).await;
    }

    let reason = match reply.text.as_deref().map(parse_choice) {
        Ok(Some(choice)) => return Ok(choice),
        Ok(None) => "its answer was not understood".to_owned(),
        Err(error) => error.to_string(),
    };
    let message = to_sentence(&format!("the model chose no template and title: {reason}"));
    let notice = Problem::new(Severity::Info, "no_choice", message);
    context.log_problem(STEP, notice.with_repair("The defaults were taken."));

    Ok(Choice::default())
}

/// Reads the first JSON object in an answer. Models put words and code fences around it.
fn parse_choice(answer: &str) -> Option<Choice> {
    let json = &answer[answer.find('{')?..];
    serde_json::Deserializer::from_str(json)
        .into_iter()
        .next()?
        .ok()
}

/// Picks the template that the message names, else the model's, else the first that the message
/// does not rule out.
fn pick_template(hints: &TemplateHints, from_model: Option<&str>) -> &'static Template {
    let mut candidates = Vec::new();
    candidates.extend(hints.wanted);
    candidates.extend(from_model);
    candidates.extend(TEMPLATE_NAMES);

    candidates
        .into_iter()
        .filter(|name| !hints.unwanted.contains(name))
        .find_map(Template::find_starter)
        .unwrap_or(Template::default())
}
