//! Small model calls beside the agent's own: choosing a project's template and name, and improving a prompt.

use std::ops::ControlFlow;
use std::time::Duration;

use serde::Deserialize;

use super::retry::{Course, Tries};
use super::{Agent, Halt, framework};
use crate::events::Writer;
use crate::files::FilesError;
use crate::limits;
use crate::llm::{Delta, LlmError, Message, Request, Role};
use crate::meter::{Model, Purpose};
use crate::protocol::log::{Body, State, Status, StatusChange};
use crate::protocol::models::Finish;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{clip, sentence, title};
use crate::store::{Effect, ProjectRow, RunRow};
use crate::toolchain::Template;

/// A reasoning model spends some of it before it answers.
const OUTPUT_TOKENS: u32 = 4096;
const TITLE_CHARS: usize = 60;
const CHOOSE: &str = "choose";
const ENHANCE: &str = "enhance";

#[derive(Default, Deserialize)]
struct Choice {
    template: Option<String>,
    title: Option<String>,
}

impl Agent {
    /// Settles what the project was made without. The choice and the call that made it are one commit.
    pub(super) async fn choose(
        &self,
        run: &RunRow,
        log: &Writer,
        project: &mut ProjectRow,
        model: Option<&Model>,
    ) -> Result<(), Halt> {
        let open = project.open.template && project.version.is_none() && project.draft.is_none();
        let wishes = if open {
            framework::wishes(&run.input.content)
        } else {
            Default::default()
        };

        log.start_step(CHOOSE, "Choose", None, None);
        let mut choice = Choice::default();
        let mut effects = Vec::new();

        'asking: {
            let Some(model) =
                model.filter(|_| wishes.wanted.is_none() && (open || project.open.name))
            else {
                break 'asking;
            };

            log.push(Body::progress("Choosing how to start").in_step(CHOOSE));
            let prompt = clip(&run.input.content, 3000);
            let (answer, settlement) = match ask(
                model,
                log,
                CHOOSE,
                include_str!("../../prompts/choose.md"),
                prompt,
                limits::CHOICE_TIME,
            )
            .await
            {
                // The agent's own call meets the same want, and can ask for more.
                Err(Halt::Short(_)) => break 'asking,
                asked => asked?,
            };

            effects.push(settlement);
            // The agent's own call comes next, and must not come sooner than the provider asks.
            if let Err(LlmError::Busy {
                retry_after: Some(wait),
                ..
            }) = &answer
            {
                tokio::time::sleep(limits::CHOICE_TIME.min(*wait)).await;
            }

            match answer.map_err(|error| error.to_string()).and_then(|text| {
                Choice::read(&text).ok_or("its answer was not understood".to_owned())
            }) {
                Ok(made) => choice = made,
                Err(why) => {
                    let problem = Problem::new(
                        Severity::Info,
                        "no_choice",
                        sentence(&format!("the model chose no template and title: {why}")),
                    );
                    log.push(
                        Body::Problem(problem.repaired("The defaults were taken.")).in_step(CHOOSE),
                    );
                }
            }
        }

        if open {
            let candidates = wishes
                .wanted
                .into_iter()
                .chain(choice.template.as_deref())
                .chain(crate::protocol::projects::TEMPLATE_NAMES);
            let template = candidates
                .filter(|name| !wishes.unwanted.contains(name))
                .find_map(Template::named)
                .unwrap_or(Template::default());
            let tree = template
                .tree(&self.files)
                .await
                .map_err(|error: FilesError| Halt::fail("storage_failed", error))?;
            (project.template, project.tree) =
                (template.name.to_owned(), self.files.save(&tree).await?);
        }

        if project.open.name {
            let given = choice
                .title
                .map(|given| title(&given, TITLE_CHARS))
                .filter(|given| !given.is_empty());
            project.name = given.unwrap_or_else(|| title(&run.input.content, TITLE_CHARS));
        }

        effects.push(Effect::Choose {
            template: project.template.clone(),
            tree: project.tree.clone(),
            name: project.name.clone(),
        });

        // Viewers read the project again when this step ends, so it must not end before the commit.
        let starting = Body::progress(&format!(
            "Starting “{}” on {}",
            project.name, project.template
        ))
        .in_step(CHOOSE);
        log.commit_events(vec![starting], effects).await?;
        log.end_step(CHOOSE, State::Succeeded);

        Ok(())
    }

    /// A run of its own, so that the call is held and metered like any other. Its `text` is the new prompt.
    pub(super) async fn enhance(
        &self,
        run: &RunRow,
        log: &Writer,
        model: &Model,
    ) -> Result<(), Halt> {
        log.start_step(ENHANCE, "Improve the prompt", None, None);
        let instructions = include_str!("../../prompts/enhance.md");
        let mut tries = Tries::default();
        let (answer, settlement) = loop {
            let (answer, settlement) = ask(
                model,
                log,
                ENHANCE,
                instructions,
                run.input.content.clone(),
                limits::ENHANCE_TIME,
            )
            .await?;
            let unpaid = answer.as_ref().err().filter(|error| {
                matches!(
                    (error, &settlement),
                    (LlmError::Busy { .. }, Effect::Release(_))
                )
            });

            let Some(Course::Again(pause)) =
                unpaid.map(|error| tries.after(error, false, false, Duration::ZERO))
            else {
                break (answer, settlement);
            };

            log.commit(vec![settlement]).await?;
            tokio::time::sleep(pause).await;
        };

        let ending = match answer {
            Ok(text) if text.is_empty() => StatusChange::failed(
                "model_error",
                "The model gave no whole prompt. Try again, or choose another model.",
            ),
            Ok(text) => {
                log.push(Body::Text { text }.in_step(ENHANCE));
                log.end_step(ENHANCE, State::Succeeded);
                StatusChange::because(Status::Succeeded, "enhanced")
            }
            Err(error) => {
                self.models
                    .record_call_failure(Some(&run.user), model, &error, &run.input.content)
                    .await;
                StatusChange::failed(error.code(), sentence(&error.to_string()))
            }
        };

        Ok(log.commit(vec![settlement, Effect::End(ending)]).await?)
    }
}

/// One attempt. The text is without thinking, and empty unless the reply was whole. The effect settles the call.
async fn ask(
    model: &Model,
    log: &Writer,
    step: &str,
    system: &str,
    prompt: String,
    time: Duration,
) -> Result<(Result<String, LlmError>, Effect), Halt> {
    let mut request = Request {
        system: system.to_owned(),
        messages: vec![Message::text(Role::User, prompt)],
        tools: Vec::new(),
        output_tokens: OUTPUT_TOKENS.min(model.settings().output_tokens()),
    };
    let mut call = model.hold(log, step, Purpose::Work, &mut request).await?;
    let mut said = String::new();
    let hear = |delta| {
        if let Delta::Text(text) = delta {
            said.push_str(&text);
        }
        ControlFlow::Continue(())
    };
    let reply = tokio::time::timeout(time, call.run(&request, hear))
        .await
        .unwrap_or(Err(LlmError::Cut));

    Ok((
        reply.map(|reply| {
            if reply.finish == Finish::Stop {
                without_thinking(&said)
            } else {
                String::new()
            }
        }),
        call.settle(),
    ))
}

/// Some chat templates put the opening tag in the prompt.
fn without_thinking(reply: &str) -> String {
    let thought = reply.split_once("</think>").filter(|(before, _)| {
        !before
            .trim_start()
            .get(1..)
            .is_some_and(|rest| rest.contains("<think>"))
    });
    thought
        .map_or(reply, |(_, answer)| answer)
        .trim()
        .to_owned()
}

impl Choice {
    /// Models put words and fences around their JSON.
    fn read(answer: &str) -> Option<Self> {
        serde_json::Deserializer::from_str(&answer[answer.find('{')?..])
            .into_iter()
            .next()?
            .ok()
    }
}
