//! What a run was asked to do. This is stored with the run as JSON, so no field or variant may be
//! renamed.

use serde::{Deserialize, Serialize};

use super::{AttachedFile, Attachment, MirrorSettings, Operation, RunKind};
use crate::protocol::ids::{Digest, Micros};
use crate::protocol::models::Effort;
use crate::protocol::projects::{ProjectPath, SyncPoint};
use crate::protocol::sites::{Audience, StartingData};

/// Everything that a worker needs to start a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunInput {
    /// The user's message, or a description of the job.
    pub content: String,
    pub source: RunSource,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<AttachedFile>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new_conversation: bool,
    /// The budget that the request or the settings chose, if any. Approvals raise the budget of the
    /// run's channel, not this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Micros>,
    /// How hard the model is to think, if the message chose that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
}

/// Where a run's work comes from. The variants from `Edit` to `Package` call no model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunSource {
    /// An outside agent in the sandbox, with the model that it is told to use, if the server has
    /// any.
    Builder { id: String, model: Option<String> },
    /// The built-in agent, with this model.
    Model(String),
    /// The built-in agent, with the replies of this stored recording.
    Recording(Digest),
    /// Saves a file that a person edited.
    Edit { path: ProjectPath, content: Digest },
    /// Makes this tree the next version.
    Restore(Digest),
    /// Checks and builds the newest version again.
    Rebuild {
        /// Whether to show it even if it fails its checks.
        anyway: bool,
    },
    /// Shows the kept draft, whatever its checks say.
    ShowDraft,
    /// Makes files from outside the next version.
    Import(Import),
    /// Builds this version for the site, which moves to it if it passes.
    Publish {
        version: i64,
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        audience: Option<Audience>,
        /// The owner has agreed that stored documents are opened to more people.
        #[serde(
            default,
            rename = "confirmAccess",
            skip_serializing_if = "std::ops::Not::not"
        )]
        confirm_access: bool,
        /// The owner has agreed that stored documents do not fit the version's types.
        #[serde(
            default,
            rename = "confirmMisfits",
            skip_serializing_if = "std::ops::Not::not"
        )]
        confirm_misfits: bool,
        #[serde(default, skip_serializing_if = "StartingData::is_empty")]
        data: StartingData,
    },
    /// Builds this version for download.
    Package { version: i64 },
    /// Rewrites a prompt with this model. The run has no project.
    Enhance(String),
    /// Records a run that happens elsewhere. It has no project and no worker.
    Mirror(MirrorSettings),
}

/// The files of an archive, a repository or a pull, once they are stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub tree: Digest,
    pub template: String,
    /// Notes for the user about what was left out.
    pub notes: Vec<String>,
    /// For a pull, the state of the remote branch.
    pub synced: Option<SyncPoint>,
}

impl RunInput {
    /// Creates an input with no attachments and no budget.
    pub fn new(content: String, source: RunSource) -> Self {
        Self {
            content,
            source,
            images: Vec::new(),
            files: Vec::new(),
            new_conversation: false,
            budget: None,
            effort: None,
        }
    }

    /// Returns who does the run's work.
    pub fn kind(&self) -> RunKind {
        match self.source {
            RunSource::Edit { .. }
            | RunSource::Restore(_)
            | RunSource::Rebuild { .. }
            | RunSource::ShowDraft
            | RunSource::Import(_)
            | RunSource::Publish { .. }
            | RunSource::Package { .. } => RunKind::Edit,
            RunSource::Mirror(_) => RunKind::Mirror,
            RunSource::Builder { .. } => RunKind::Builder,
            RunSource::Model(_) | RunSource::Recording(_) | RunSource::Enhance(_) => RunKind::Agent,
        }
    }

    /// Returns what the run was asked to do, as the API names it.
    pub fn operation(&self) -> Operation {
        match self.source {
            RunSource::Model(_) | RunSource::Recording(_) | RunSource::Builder { .. } => {
                Operation::Message
            }
            RunSource::Enhance(_) => Operation::Enhance,
            RunSource::Edit { .. } => Operation::Save,
            RunSource::Restore(_) => Operation::Restore,
            RunSource::Import(_) => Operation::Import,
            RunSource::Rebuild { .. } => Operation::Rebuild,
            RunSource::ShowDraft => Operation::ShowDraft,
            RunSource::Publish { .. } => Operation::Publish,
            RunSource::Package { .. } => Operation::Export,
            RunSource::Mirror(_) => Operation::Mirror,
        }
    }

    /// Returns the version that is built, if the run publishes or exports one.
    pub fn source_version(&self) -> Option<i64> {
        match self.source {
            RunSource::Publish { version, .. } | RunSource::Package { version } => Some(version),
            _ => None,
        }
    }

    /// Returns the mirror's settings, if the run is a mirror.
    pub fn mirror_settings(&self) -> Option<&MirrorSettings> {
        if let RunSource::Mirror(mirrored) = &self.source {
            Some(mirrored)
        } else {
            None
        }
    }

    /// Returns whether the replies come from a recording.
    pub fn is_replay(&self) -> bool {
        matches!(self.source, RunSource::Recording(_))
    }
}
