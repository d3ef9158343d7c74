//! What all tools share: their trait, their registry, and the code that offers and runs them.

mod action;
mod definition;
mod execute;
mod result;
mod tag;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Action;
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::config::Config;

pub(super) use self::action::registry;
pub use self::definition::{
    Definition, arguments_from_text, decode_call, find_tag, name_for, names, native_tools,
    tag_instructions,
};
pub use self::execute::{execute, running_event};
pub use self::result::{ToolResult, quote_from, quote_untrusted};
pub use self::tag::{TagAttributes, TagForm, TagSyntax};

/// How a tool's arguments describe a path to the model.
pub const PATH_DESCRIPTION: &str = "Relative to the project's root, like src/App.tsx";

/// Something that a model can ask for. A value of the type is one call.
///
/// Calls are stored in turns, so the type's JSON is a stored format. A path in it is as the model
/// wrote it, and is checked when the call is run.
pub trait Tool {
    /// The name that models call it by.
    const NAME: &'static str;

    /// The name in the run's `tool` events.
    const EVENT_NAME: &'static str;

    /// How a model without native tools calls it.
    const TAG: TagForm;

    /// The limits that its calls count towards.
    const ALLOWANCE: Allowance;

    /// Whether a call is an edit, and not a question. A question gets the model another turn, and
    /// an edit that cannot be understood counts as work left undone.
    const IS_EDIT: bool = false;

    /// Whether viewers are told when a call starts, as well as when it ends. This suits slow tools.
    const LOGS_START: bool = false;

    /// Whether viewers are shown the result of a call that succeeded.
    const LOGS_OUTPUT: bool = false;

    /// The arguments of a native call. Providers are sent this type's schema.
    type Arguments: DeserializeOwned + JsonSchema;

    /// Returns what the model is told the tool does, or `None` if it is not to be offered.
    fn description(setup: &ToolSetup<'_>) -> Option<&'static str>;

    /// Turns a native call's arguments into an action.
    fn from_arguments(arguments: Self::Arguments) -> Action;

    /// Says what the call does, in words for someone who does not program.
    fn summary(&self) -> String;

    /// Returns the path that the call changes, if it changes exactly one.
    fn edited_path(&self) -> Option<&str> {
        None
    }

    /// Carries out the call. A mistake of the model's belongs in the result: an error stops the
    /// run.
    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError>;
}

/// Which of a run's limits a call counts towards.
#[derive(Clone, Copy, PartialEq)]
pub enum Allowance {
    /// `limits.file_calls_per_run`.
    Files,
    /// `limits.tool_calls_per_turn` and `limits.tool_calls_per_run`.
    Tools,
}

/// What decides which tools a model is offered.
pub struct ToolSetup<'a> {
    pub config: &'a Config,
    /// Whether the project's template takes npm packages.
    pub has_packages: bool,
    /// Whether this machine has a browser, and the model is sent images.
    pub can_see_pages: bool,
    /// Whether a message of the conversation came with a file that is not an image.
    pub has_attached_files: bool,
    /// Whether the model has a small context, and so gets only the core tools.
    pub is_small_model: bool,
}

/// Where a call stands in the run's log.
#[derive(Clone, Copy)]
pub struct CallInfo<'a> {
    /// The id of the turn's step.
    pub step: &'a str,
    /// The id of the call, which is unique within the run.
    pub id: &'a str,
}

impl CallInfo<'_> {
    /// Returns the id of the step for an install that the call needs.
    pub fn install_step(&self) -> String {
        format!("install-{}", self.id)
    }
}
