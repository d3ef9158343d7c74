//! The tool that runs a program on the draft, in the sandbox.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common::{Allowance, CallInfo, TagForm, TagSyntax, Tool, ToolResult, ToolSetup};
use super::{Action, install_packages};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::turn::Verdict;
use crate::protocol::text::excerpt;
use crate::toolchain::{BuildError, CommandLine, CommandOutcome};

/// A call to run one program. The files that it changes are taken into the draft.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunCommand {
    pub line: String,
}

/// The arguments of a native call.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[schemars(description = "Such as: mv src/a.ts src/lib/a.ts")]
    command: String,
}

impl Tool for RunCommand {
    const NAME: &'static str = "run_command";
    const EVENT_NAME: &'static str = "command";
    const TAG: TagForm = TagForm {
        name: "command",
        syntax: TagSyntax::Text(from_command_line),
        example: None,
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const LOGS_START: bool = true;
    const LOGS_OUTPUT: bool = true;

    type Arguments = Arguments;

    fn description(_: &ToolSetup<'_>) -> Option<&'static str> {
        Some(
            "Run one program in the project's folder, with no shell and no network. Files that it \
             changes are kept.",
        )
    }

    fn from_arguments(arguments: Arguments) -> Action {
        from_command_line(&arguments.command)
    }

    fn summary(&self) -> String {
        format!("Running {}", self.line)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let command = match CommandLine::parse(&self.line) {
            Ok(command) => command,
            Err(reason) => {
                return Ok(ToolResult::unanswered(format!(
                    "The command was not run: {reason}."
                )));
            }
        };

        let mut output = String::new();
        let result = run_in_sandbox(conversation, call, &command, &mut output).await;
        let mut text = excerpt(&output, conversation.max_result_chars);
        let CommandOutcome { exit, changes } = match result {
            Ok(ran) => ran,
            Err(BuildError::Project(reason)) => {
                let text =
                    format!("The command failed, and no change of it was kept: {reason}.\n{text}");
                return Ok(ToolResult::unanswered(text));
            }
            Err(error) => return Err(error.into()),
        };

        if exit.omitted > 0 {
            let note = format!("\n[{} bytes of output left out]\n", exit.omitted);
            conversation.context.log_output(call.step, &note);
            text.push_str(&note);
        }
        match exit.code {
            Some(0) if !text.is_empty() => {}
            Some(code) => {
                let _ = write!(text, "[exit code {code}]");
            }
            None => text.push_str("[killed, perhaps for using too much memory or disk]"),
        }

        let verdict = if exit.code == Some(0) {
            Verdict::Answered
        } else {
            Verdict::Unanswered
        };
        Ok(ToolResult {
            problems: conversation.apply_changes(changes, call.step).await?,
            exit_code: exit.code,
            ..ToolResult::new(verdict, text)
        })
    }
}

/// Returns the action for a command line. A package manager's install command becomes an install.
pub fn from_command_line(line: &str) -> Action {
    install_packages::from_install_command(line).unwrap_or_else(|| {
        let line = line.trim().to_owned();
        Action::Command(RunCommand { line })
    })
}

/// Runs the command, after any install that it needs. What it prints is logged, and added to
/// `output`.
async fn run_in_sandbox(
    conversation: &mut Conversation<'_>,
    call: CallInfo<'_>,
    command: &CommandLine,
    output: &mut String,
) -> Result<CommandOutcome, BuildError> {
    let context = conversation.context;
    if command.needs_packages() {
        conversation
            .draft
            .install_if_needed(&call.install_step(), call.step)
            .await?;
    }

    let target = conversation.pipeline.toolchain_target();
    let mut on_output = |text: &str| {
        output.push_str(text);
        context.log_output(call.step, text);
    };

    context
        .toolchain
        .run_command(target, &conversation.draft.tree, command, &mut on_output)
        .await
}
