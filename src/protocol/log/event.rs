//! The typed view of the events in a run's log.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{RawEvent, StatusChange, Step, ToolUse, Usage};
use crate::limits;
use crate::protocol::billing::Quote;
use crate::protocol::data::CollectionAccess;
use crate::protocol::ids::BuildId;
use crate::protocol::runs::{AttachedFile, Attachment, Problem, Report};
use crate::protocol::sites::SiteEvent;
use crate::protocol::text::{shorten, to_json};

/// One entry of a run's log. On the wire it also has `seq` and `at`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    #[serde(flatten)]
    pub body: EventBody,
    /// The id of the step that the event belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

/// What an event says. Its `type` tells which fields it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum EventBody {
    /// The run's status changed.
    Status(StatusChange),
    /// The user's message that started the run.
    Message {
        content: String,
        /// True if the replies come from a recording, not from a model.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        replay: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Attachment>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<AttachedFile>,
        /// True if the model is told nothing of earlier messages.
        #[serde(
            default,
            rename = "newConversation",
            skip_serializing_if = "std::ops::Not::not"
        )]
        new_conversation: bool,
    },
    /// A short line that says what the run is doing now.
    Progress { text: String },
    /// A tool call started or ended.
    Tool(ToolUse),
    /// A build for the preview is ready.
    Build(BuildEvent),
    /// The published site moved to a build.
    Site(SiteEvent),
    /// The preview moved to a version that changes who sees what.
    Access {
        /// The collections whose rules changed, in plain words.
        collections: Vec<CollectionAccess>,
    },
    /// A quote. It is sent when the quote is made, and again when it is decided or expires.
    Assets { quote: Quote },
    /// A step was added, or its state changed.
    Step(Step),
    /// The next piece of the model's reply.
    Text { text: String },
    /// The next piece of the model's reasoning.
    Thinking { text: String },
    /// The next piece of a command's output.
    Log { text: String },
    /// A file is being written, or was written, deleted or discarded.
    File {
        path: String,
        state: FileState,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    /// A check or a rule found a problem.
    Problem(Problem),
    /// A round of checks finished.
    Report(Report),
    /// A model call used tokens.
    Usage(Usage),
    /// A placeholder for an event that retention has deleted.
    Expired,
}

/// A build that was made for the preview.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = BuildNews)]
pub struct BuildEvent {
    pub build_id: BuildId,
    /// True if the app is built, but the preview has not moved to it yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest_url: Option<String>,
}

/// What has happened to a file in a run's draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Writing,
    Written,
    Deleted,
    Discarded,
}

impl EventBody {
    /// Creates a `progress` event, whose text is cut if it is long.
    pub fn progress(text: &str) -> Self {
        Self::Progress {
            text: shorten(text, limits::PROGRESS_CHARS),
        }
    }

    /// Creates a `file` event that has no text.
    pub fn file(path: impl ToString, state: FileState) -> Self {
        Self::File {
            path: path.to_string(),
            state,
            text: None,
        }
    }

    /// Makes this an event of the given step.
    pub fn in_step(self, step: &str) -> Event {
        Event {
            body: self,
            step: Some(step.to_owned()),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Status(_) => "status",
            Self::Message { .. } => "message",
            Self::Progress { .. } => "progress",
            Self::Tool(_) => "tool",
            Self::Build(_) => "build",
            Self::Site(_) => "site",
            Self::Access { .. } => "access",
            Self::Assets { .. } => "assets",
            Self::Step(_) => "step",
            Self::Text { .. } => "text",
            Self::Thinking { .. } => "thinking",
            Self::Log { .. } => "log",
            Self::File { .. } => "file",
            Self::Problem(_) => "problem",
            Self::Report(_) => "report",
            Self::Usage(_) => "usage",
            Self::Expired => "expired",
        }
    }
}

impl From<EventBody> for Event {
    fn from(body: EventBody) -> Self {
        Self { body, step: None }
    }
}

impl From<Event> for RawEvent {
    fn from(event: Event) -> Self {
        Self {
            kind: event.body.kind().to_owned(),
            json: to_json(&event).into(),
        }
    }
}

impl From<EventBody> for RawEvent {
    fn from(body: EventBody) -> Self {
        Event::from(body).into()
    }
}
