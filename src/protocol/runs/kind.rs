//! What sort of work a run does.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Who does a run's work. This decides its lane in the queue and the caps that count it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum RunKind {
    /// The built-in agent, with a model or a recording.
    Agent,
    /// An outside agent, such as Claude Code, in our sandbox.
    Builder,
    /// The pipeline alone, with no model. The run's operation says which job it is.
    Edit,
    /// A program on another machine, which reports its events here.
    Mirror,
}

impl RunKind {
    /// Returns the word that the API and the `runs.kind` column use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Builder => "builder",
            Self::Edit => "edit",
            Self::Mirror => "mirror",
        }
    }
}

/// What a run was asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    /// Change the app as a message asks.
    Message,
    /// Rewrite a prompt.
    Enhance,
    /// Save one file that a person edited.
    Save,
    /// Make an earlier version the newest one.
    Restore,
    /// Make a version from an archive, a repository or a pull.
    Import,
    /// Check and build the newest version again.
    Rebuild,
    /// Show a failed run's draft in the preview.
    ShowDraft,
    /// Build a version for the site.
    Publish,
    /// Build a version for download.
    Export,
    /// Record a run that happens elsewhere.
    Mirror,
}
