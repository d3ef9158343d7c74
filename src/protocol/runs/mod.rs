//! Runs: what they are asked to do, and what they report.

mod file;
mod image;
mod input;
mod kind;
mod mirror;
mod problem;
mod recording;
mod run;

pub use self::file::{AttachedFile, AttachedFileKind, FileError, NewFile};
pub use self::image::{Attachment, ImageError, NewImage};
pub use self::input::{Import, RunInput, RunSource};
pub use self::kind::{Operation, RunKind};
pub use self::mirror::{
    Ending, Labels, Mirror, MirrorSettings, MirrorStatus, MirrorTokens, NewMirror, Verdict,
};
pub use self::problem::{Problem, Remedy, Report, Severity, Stage};
pub use self::recording::{
    RecordedCall, RecordedReply, Recording, RecordingError, RecordingHeader,
};
pub use self::run::{Enhancement, NewBuildRun, NewEnhancement, NewMessage, Run};
