//! Steps and tool calls, and the states that they go through.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::runs::Labels;

/// The state of a step or a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl State {
    fn done() -> Self {
        Self::Succeeded
    }

    /// Returns whether the step or tool has not ended yet.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    /// Returns the state of something that has ended, in success or in failure.
    pub fn from_success(succeeded: bool) -> Self {
        if succeeded {
            Self::Succeeded
        } else {
            Self::Failed
        }
    }
}

/// A named part of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub id: String,
    pub name: String,
    pub state: State,
    /// Which attempt at the step this is, counted from 1.
    pub attempt: u32,
    /// The id of the step that this one is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The ids of the steps that this one waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub labels: Labels,
}

impl Step {
    /// Creates a step in its first attempt.
    pub fn new(id: &str, name: &str, state: State) -> Self {
        Self {
            id: id.to_owned(),
            name: name.to_owned(),
            state,
            attempt: 1,
            parent: None,
            depends_on: Vec::new(),
            labels: Labels::new(),
        }
    }
}

/// One call of a tool by an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolUse {
    #[serde(default)]
    #[schema(required)]
    pub id: String,
    pub name: String,
    /// A short description of what the tool was asked to do.
    pub detail: String,
    /// The call's state. It is `succeeded` if an outside producer gives only the name and the
    /// detail.
    #[serde(default = "State::done")]
    #[schema(required)]
    pub state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The command line, where an outside agent ran one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl ToolUse {
    /// Returns whether a text log shows this call: it has ended, and it says more than the `file`
    /// and `problem` events beside it.
    pub fn is_shown_in_log(&self) -> bool {
        self.state != State::Running
            && !matches!(self.name.as_str(), "write" | "edit" | "delete" | "unknown")
    }
}
