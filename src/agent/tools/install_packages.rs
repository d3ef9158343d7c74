//! The tool that adds npm packages to the project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{Allowance, CallInfo, TagForm, TagSyntax, Tool, ToolResult, ToolSetup};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::turn::Verdict;
use crate::pipeline::{EditResult, EditStatus};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::Problem;
use crate::toolchain::{BuildError, PACKAGE_JSON};

/// A call to add packages. With none, it installs those that the project has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstallPackages {
    pub packages: Vec<String>,
}

/// The arguments of a native call.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    packages: Vec<PackageSpec>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(description = "A name, or name@version")]
struct PackageSpec(String);

impl Tool for InstallPackages {
    const NAME: &'static str = "install_packages";
    const EVENT_NAME: &'static str = "install";
    const TAG: TagForm = TagForm {
        name: "install",
        syntax: TagSyntax::Text(from_tag),
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const IS_EDIT: bool = true;
    const LOGS_START: bool = true;

    type Arguments = Arguments;

    fn description(setup: &ToolSetup<'_>) -> Option<&'static str> {
        setup
            .has_packages
            .then_some("Add npm packages to the project.")
    }

    fn from_arguments(arguments: Arguments) -> Action {
        from_words(arguments.packages.iter().map(|spec| spec.0.trim()))
    }

    fn summary(&self) -> String {
        if self.packages.is_empty() {
            "Installing the app's packages".to_owned()
        } else {
            format!("Adding {}", self.packages.join(", "))
        }
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let draft = &conversation.draft;
        if !draft.template.has_packages() {
            if self.packages.is_empty() {
                return Ok(ToolResult::answered("There is nothing to install."));
            }
            let message = "this project is plain HTML, CSS and JavaScript, and takes no packages";
            return Ok(ToolResult::refused("no_packages", None, message));
        }
        if !self.packages.is_empty()
            && let Some(refusal) =
                draft.refuse_if_protected(&ProjectPath::from_static(PACKAGE_JSON))
        {
            return Ok(refusal.into());
        }

        let before = draft.tree.clone();
        match self.add_and_install(conversation, call).await {
            Ok(problems) if problems.iter().any(Problem::is_error) => {
                let status = EditStatus::Refused;
                Ok(EditResult { status, problems }.into())
            }
            Ok(problems) => Ok(ToolResult {
                problems,
                ..ToolResult::new(Verdict::Accepted, "Installed.")
            }),
            Err(BuildError::Project(reason)) => {
                conversation.draft.tree = before;
                Ok(ToolResult::refused("install_failed", None, reason))
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl InstallPackages {
    /// Adds the packages and installs them. Returns a problem for each that was not added as asked.
    async fn add_and_install(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<Vec<Problem>, BuildError> {
        let toolchain = conversation.context.toolchain;
        let draft = &mut conversation.draft;
        let before = draft.tree.clone();
        let problems = toolchain
            .add_packages(draft.template, &mut draft.tree, &self.packages)
            .await?;

        let all_were_refused = !problems.is_empty() && draft.tree == before;
        if !all_were_refused {
            draft
                .install(&call.install_step(), Some(call.step), None)
                .await?;
        }

        Ok(problems)
    }
}

/// Returns the install that `line` asks for, if it is a package manager's install command.
pub fn from_install_command(line: &str) -> Option<Action> {
    let words = shlex::split(line)?;
    let [program, subcommand, rest @ ..] = &words[..] else {
        return None;
    };

    let is_install = matches!(program.as_str(), "npm" | "pnpm" | "yarn" | "bun")
        && matches!(subcommand.as_str(), "install" | "i" | "add");
    if !is_install || rest.iter().any(|word| word == "&&") {
        return None;
    }

    Some(from_words(rest.iter().map(String::as_str)))
}

/// Decodes a tag, which holds a list of packages or a whole install command.
fn from_tag(body: &str) -> Action {
    from_install_command(body)
        .unwrap_or_else(|| from_words(body.split(|c: char| c.is_whitespace() || c == ',')))
}

/// Returns the install of the packages among `words`, leaving out flags such as `-D`.
fn from_words<'a>(words: impl Iterator<Item = &'a str>) -> Action {
    let packages = words
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
        .map(str::to_owned)
        .collect();
    Action::Install(InstallPackages { packages })
}
