//! Events: as they are stored (opaque), and the typed view of those we know.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::billing::Quote;
use crate::protocol::ids::{BuildId, Micros, Seq};
use crate::protocol::runs::{Attachment, Labels, Problem, Report};
use crate::protocol::text::{excerpt, shorten, to_json};

/// How an event starts whose producer gave it a time.
const OWN_TIME: &[u8] = br#"{"at":"#;

/// One entry of a run's log. On the wire it also has `seq` and `at`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    #[serde(flatten)]
    pub body: Body,
    /// The step that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[schema(as = EventBody)]
pub enum Body {
    Status(StatusChange),
    Message {
        content: String,
        /// The replies come from a recording, not from a model.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        replay: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Attachment>,
        /// The model is told nothing of what was said before.
        #[serde(
            default,
            rename = "newConversation",
            skip_serializing_if = "std::ops::Not::not"
        )]
        new_conversation: bool,
    },
    Progress {
        text: String,
    },
    Tool(ToolUse),
    Build(BuildNews),
    Site(crate::protocol::sites::SiteNews),
    /// Sent when the quote is made, and again when it is decided or expires.
    Assets {
        quote: Quote,
    },
    Step(Step),
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    Log {
        text: String,
    },
    File {
        path: String,
        state: FileState,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    Problem(Problem),
    Report(Report),
    Usage(Usage),
    /// It stands in the place of an event that retention has deleted.
    Expired,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Queued,
    Running,
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusChange {
    pub status: Status,
    /// A stable code for why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What happened and what to do, for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Of a mirror that opened one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request_url: Option<String>,
}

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub id: String,
    pub name: String,
    pub state: State,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub labels: Labels,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolUse {
    #[serde(default)]
    #[schema(required)]
    pub id: String,
    pub name: String,
    pub detail: String,
    /// An outside producer may give only the name and the detail.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BuildNews {
    pub build_id: BuildId,
    /// Built, but the preview has not moved yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Writing,
    Written,
    Deleted,
    Discarded,
}

/// Token counts in four buckets that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UsageSource {
    Meter,
    Agent,
}

/// What one model call used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub model: String,
    /// `work` for what was asked, `repair` for mending a failed check.
    pub purpose: String,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Null if no price is known.
    pub cost_micros: Option<Micros>,
    pub source: UsageSource,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

/// An event before it has a place: its type, and a JSON object that holds that type.
#[derive(Clone, Debug, PartialEq)]
pub struct RawEvent {
    pub kind: String,
    pub json: Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredEvent {
    pub seq: Seq,
    pub at: i64,
    pub raw: RawEvent,
}

impl Status {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl StatusChange {
    pub fn to(status: Status) -> Self {
        Self {
            status,
            reason: None,
            error: None,
            pull_request_url: None,
        }
    }

    pub fn because(status: Status, reason: &str) -> Self {
        Self {
            reason: Some(reason.to_owned()),
            ..Self::to(status)
        }
    }

    pub fn failed(reason: &str, error: impl ToString) -> Self {
        let error = Some(excerpt(&error.to_string(), limits::PROBLEM_CHARS));
        Self {
            error,
            ..Self::because(Status::Failed, reason)
        }
    }
}

impl State {
    fn done() -> Self {
        Self::Succeeded
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    pub fn ended(well: bool) -> Self {
        if well { Self::Succeeded } else { Self::Failed }
    }
}

impl Tokens {
    /// All the input, cached or not.
    pub fn prompt(self) -> i64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }

    pub fn plus(self, more: Self) -> Self {
        self.each(more, i64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.each(other, i64::saturating_sub)
    }

    /// What it has more than `other`, in each bucket.
    pub fn beyond(self, other: Self) -> Self {
        self.each(other, |own, other| own.saturating_sub(other).max(0))
    }

    fn each(self, other: Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

impl Step {
    /// Its first attempt.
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

impl ToolUse {
    /// Whether it has ended, and says more than the `file` and `problem` events beside it.
    pub fn is_worth_a_line(&self) -> bool {
        self.state != State::Running
            && !matches!(self.name.as_str(), "write" | "edit" | "delete" | "unknown")
    }
}

impl Body {
    pub fn progress(text: &str) -> Self {
        Self::Progress {
            text: shorten(text, limits::PROGRESS_CHARS),
        }
    }

    pub fn file(path: impl ToString, state: FileState) -> Self {
        Self::File {
            path: path.to_string(),
            state,
            text: None,
        }
    }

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

impl From<Body> for Event {
    fn from(body: Body) -> Self {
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

impl From<Body> for RawEvent {
    fn from(body: Body) -> Self {
        Event::from(body).into()
    }
}

impl StoredEvent {
    /// The typed view, or none for an event that does not fit it.
    pub fn typed(&self) -> Option<Event> {
        serde_json::from_slice(&self.raw.json).ok()
    }

    /// A JSON array of the wire forms.
    pub fn wire_list(events: &[Self]) -> String {
        let mut list = b"[".to_vec();
        for (index, event) in events.iter().enumerate() {
            list.extend((index > 0).then_some(b','));
            event.write_wire(&mut list);
        }
        String::from_utf8_lossy(&list).into_owned() + "]"
    }

    pub fn wire(&self) -> String {
        let mut json = Vec::new();
        self.write_wire(&mut json);
        String::from_utf8_lossy(&json).into_owned()
    }

    /// Appends the wire form. The stored object is never empty and is spliced in unparsed.
    pub fn write_wire(&self, out: &mut Vec<u8>) {
        let time = if self.raw.json.starts_with(OWN_TIME) {
            String::new()
        } else {
            format!(r#""at":{},"#, self.at)
        };
        out.extend_from_slice(format!(r#"{{"seq":{},{time}"#, self.seq.0).as_bytes());
        out.extend_from_slice(self.raw.json.get(1..).unwrap_or_default());
    }

    /// When it happened: as its producer says, else when it was stored.
    pub fn time(&self) -> i64 {
        let digits = self
            .raw
            .json
            .strip_prefix(OWN_TIME)
            .and_then(|rest| rest.split(|&byte| byte == b',').next());
        digits
            .and_then(|digits| serde_json::from_slice(digits).ok())
            .unwrap_or(self.at)
    }
}
