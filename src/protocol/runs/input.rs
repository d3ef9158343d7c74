//! What a run was asked to do. It is stored with the run, so rename nothing.

use serde::{Deserialize, Serialize};

use super::{Attachment, Mirrored, Operation, RunKind};
use crate::protocol::ids::{Digest, Micros};
use crate::protocol::projects::{ProjectPath, Synced};
use crate::protocol::sites::Audience;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunInput {
    pub content: String,
    pub source: Source,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new_conversation: bool,
    /// The budget that its request or the settings chose, if any. Approvals raise its channel's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Micros>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// An outside agent in the sandbox, with the model that it is told to use, if the server has any.
    Builder {
        id: String,
        model: Option<String>,
    },
    Model(String),
    Recording(Digest),
    /// No model: a person saved this file.
    Edit {
        path: ProjectPath,
        content: Digest,
    },
    /// No model: this tree becomes the next version.
    Restore(Digest),
    /// No model: the head is checked and built again.
    Rebuild {
        anyway: bool,
    },
    /// No model: the kept draft is shown, whatever its checks say.
    ShowDraft,
    /// No model: files from outside become the next version.
    Import(Import),
    /// No model: this version is built for the site, which moves if it passes.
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
    },
    /// No model: this version is built to be downloaded.
    Package {
        version: i64,
    },
    /// No project: this model rewrites a prompt.
    Enhance(String),
    /// No project and no worker: it runs elsewhere.
    Mirror(Mirrored),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub tree: Digest,
    pub template: String,
    /// What was left out.
    pub notes: Vec<String>,
    /// Of a pull.
    pub synced: Option<Synced>,
}

impl RunInput {
    pub fn new(content: String, source: Source) -> Self {
        Self {
            content,
            source,
            images: Vec::new(),
            new_conversation: false,
            budget: None,
        }
    }

    pub fn kind(&self) -> RunKind {
        match self.source {
            Source::Edit { .. }
            | Source::Restore(_)
            | Source::Rebuild { .. }
            | Source::ShowDraft
            | Source::Import(_)
            | Source::Publish { .. }
            | Source::Package { .. } => RunKind::Edit,
            Source::Mirror(_) => RunKind::Mirror,
            Source::Builder { .. } => RunKind::Builder,
            Source::Model(_) | Source::Recording(_) | Source::Enhance(_) => RunKind::Agent,
        }
    }

    pub fn operation(&self) -> Operation {
        match self.source {
            Source::Model(_) | Source::Recording(_) | Source::Builder { .. } => Operation::Message,
            Source::Enhance(_) => Operation::Enhance,
            Source::Edit { .. } => Operation::Save,
            Source::Restore(_) => Operation::Restore,
            Source::Import(_) => Operation::Import,
            Source::Rebuild { .. } => Operation::Rebuild,
            Source::ShowDraft => Operation::ShowDraft,
            Source::Publish { .. } => Operation::Publish,
            Source::Package { .. } => Operation::Export,
            Source::Mirror(_) => Operation::Mirror,
        }
    }

    /// Returns the version that is built, if the run publishes or exports one.
    pub fn source_version(&self) -> Option<i64> {
        match self.source {
            Source::Publish { version, .. } | Source::Package { version } => Some(version),
            _ => None,
        }
    }

    pub fn mirrored(&self) -> Option<&Mirrored> {
        if let Source::Mirror(mirrored) = &self.source {
            Some(mirrored)
        } else {
            None
        }
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.source, Source::Recording(_))
    }
}
