//! The tool that shows the model a page of the app as it stands.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, TagAttributes, TagForm, TagSyntax, Tool, ToolResult, ToolSetup,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::to_sentence;
use crate::toolchain::{self, BrowserScope, BuildError};

/// A screenshot's width in pixels.
pub const WIDTH: u32 = 1280;

/// A screenshot's height in pixels.
pub const HEIGHT: u32 = 800;

/// A call to build the draft and take a picture of one page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Screenshot {
    pub route: String,
}

/// The arguments of a native call. A model that leaves the route out gets the front page.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[schemars(required, description = "Such as: /")]
    route: Option<String>,
}

impl Tool for Screenshot {
    const NAME: &'static str = "screenshot";
    const EVENT_NAME: &'static str = "screenshot";
    const TAG: TagForm = TagForm {
        name: "screenshot",
        syntax: TagSyntax::Attributes(from_tag),
        example: Some(r#"<screenshot route="/"/>"#),
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const LOGS_START: bool = true;

    type Arguments = Arguments;

    fn description(setup: &ToolSetup<'_>) -> Option<&'static str> {
        setup.can_see_pages.then_some(
            "Builds the app as it stands and shows you one page. Use it when the look matters and \
             you are unsure of it.",
        )
    }

    fn from_arguments(arguments: Arguments) -> Action {
        from_route(arguments.route.as_deref())
    }

    fn summary(&self) -> String {
        format!("Looking at the page {}", self.route)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let context = conversation.context;
        if let Some(reason) = context.toolchain.browser_unavailable_reason() {
            return Ok(no_screenshot(reason));
        }
        if !conversation.sees_images {
            return Ok(no_screenshot("this model is not sent images"));
        }
        let route = format!("/{}", self.route.trim().trim_start_matches(['/', '\\']));
        if route.contains("://") {
            return Ok(no_screenshot("give a path of this app, such as /about"));
        }

        conversation.add_referenced_attachments(call.step).await?;
        let (picture, problems) = match capture(conversation, call, &route).await {
            Ok(captured) => captured,
            Err(BuildError::Project(reason)) => return Ok(no_screenshot(&reason)),
            Err(error) => return Err(error.into()),
        };

        let text =
            format!("A screenshot of {route} follows, {WIDTH} by {HEIGHT} pixels.\n{problems}");
        let mut result = ToolResult::answered(text.trim_end());
        result.outcome.image = Some(context.files.put(picture).await?);

        Ok(result)
    }
}

fn from_tag(attributes: &TagAttributes<'_>) -> Option<Action> {
    Some(from_route(attributes.get("route").or(attributes.path())))
}

fn from_route(route: Option<&str>) -> Action {
    let route = route.unwrap_or("/").to_owned();
    Action::Screenshot(Screenshot { route })
}

/// Builds the draft and loads `route`. Returns a JPEG, and a description of the page's problems.
async fn capture(
    conversation: &mut Conversation<'_>,
    call: CallInfo<'_>,
    route: &str,
) -> Result<(Bytes, String), BuildError> {
    conversation
        .draft
        .install_if_needed(&call.install_step(), call.step)
        .await?;

    let toolchain = conversation.context.toolchain;
    let target = conversation.pipeline.toolchain_target();
    let built = toolchain
        .build(target, &conversation.draft.tree, &mut |_| {})
        .await?;
    let site = built.map_err(|problems| {
        BuildError::Project(format!("the app does not build.\n{}", describe(problems)))
    })?;

    let page = toolchain
        .check_in_browser(target, &site, BrowserScope::Page(route))
        .await?;
    let problems = describe(page.problems);
    match page.picture {
        Some(picture) => Ok((picture, problems)),
        None => Err(BuildError::Project(problems)),
    }
}

/// Lists the errors and warnings among `problems`.
fn describe(problems: Vec<Problem>) -> String {
    let descriptions: Vec<_> = toolchain::cap_problems(problems)
        .iter()
        .filter(|problem| problem.severity != Severity::Info)
        .map(Problem::detailed_text)
        .collect();
    descriptions.join("\n")
}

fn no_screenshot(reason: &str) -> ToolResult {
    ToolResult::unanswered(to_sentence(&format!("there is no screenshot: {reason}")))
}
