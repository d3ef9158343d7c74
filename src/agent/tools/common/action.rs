//! Generates [`Action`] from the list of tools, and answers questions about any action.

use super::Allowance;
use crate::agent::tools::Action;

/// Defines the enum `Action`, with a variant for each tool, and the list `TOOLS`.
macro_rules! registry {
    ($($variant:ident($tool:ty),)*) => {
        /// Something that a reply asks for. Native calls and tags both decode to this.
        ///
        /// Its JSON is a stored format.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(tag = "action", rename_all = "camelCase")]
        pub enum Action {
            $($variant($tool),)*
            /// The model says that it has finished.
            Done,
            /// A call to no tool of ours, or a question that cannot be understood. Unlike an
            /// edit, it leaves nothing undone.
            Unknown { why: String },
            /// A file or a call that the output limit cut off.
            Cut { path: Option<String> },
            /// An attempt at an edit that cannot be understood.
            Malformed { path: Option<String>, why: String },
        }

        const TOOLS: &[common::Definition] = &[$(common::Definition::of::<$tool>(),)*];

        // Each of these returns `None` for an action that is not a call to a tool.
        impl Action {
            fn definition(&self) -> Option<common::Definition> {
                match self {
                    $(Self::$variant(_) => Some(common::Definition::of::<$tool>()),)*
                    _ => None,
                }
            }

            fn tool_summary(&self) -> Option<String> {
                match self {
                    $(Self::$variant(tool) => Some(tool.summary()),)*
                    _ => None,
                }
            }

            fn tool_edited_path(&self) -> Option<&str> {
                match self {
                    $(Self::$variant(tool) => tool.edited_path(),)*
                    _ => None,
                }
            }

            async fn run_tool(
                &self,
                conversation: &mut $crate::agent::conversation::Conversation<'_>,
                call: common::CallInfo<'_>,
            ) -> Option<Result<common::ToolResult, $crate::agent::RunError>> {
                match self {
                    $(Self::$variant(tool) => Some(tool.run(conversation, call).await),)*
                    _ => None,
                }
            }
        }
    };
}

pub(in crate::agent::tools) use registry;

impl Action {
    /// Creates the action for an edit of `path` that cannot be understood.
    pub fn malformed(path: Option<&str>, reason: impl Into<String>) -> Self {
        Self::Malformed {
            path: path.map(str::to_owned),
            why: reason.into(),
        }
    }

    /// Returns the path that the action means to change, as the model wrote it.
    pub fn edited_path(&self) -> Option<&str> {
        match self {
            Self::Cut { path } | Self::Malformed { path, .. } => path.as_deref(),
            _ => self.tool_edited_path(),
        }
    }

    /// Returns the limits that the action counts towards, if any.
    pub fn allowance(&self) -> Option<Allowance> {
        match self.definition() {
            Some(tool) => Some(tool.allowance),
            None if *self == Self::Done => None,
            None => Some(Allowance::Files),
        }
    }

    /// Returns whether the model wants an answer, and so another turn.
    pub fn expects_answer(&self) -> bool {
        match self.definition() {
            Some(tool) => !tool.is_edit,
            None => matches!(self, Self::Unknown { .. }),
        }
    }

    /// Says what the action does, in words for someone who does not program.
    pub fn summary(&self) -> String {
        if let Some(summary) = self.tool_summary() {
            return summary;
        }

        match self.edited_path() {
            Some(path) => format!("Writing {path}"),
            None if *self == Self::Done => "Finishing".to_owned(),
            None => "Reading the model's request".to_owned(),
        }
    }

    /// Returns the name in the action's `tool` events.
    pub(super) fn event_name(&self) -> &'static str {
        match self.definition() {
            Some(tool) => tool.event_name,
            None if self.edited_path().is_some() => "write",
            None => "unknown",
        }
    }
}
