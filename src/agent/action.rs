//! What a model can ask for. Tool calls and tags both decode to this.

use serde::{Deserialize, Serialize};

/// Paths are as the model wrote them, and are checked when the action is carried out. Actions are stored in turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum Action {
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        changes: Vec<Change>,
    },
    Delete {
        path: String,
    },
    Read {
        path: String,
        line: Option<usize>,
    },
    Search {
        text: String,
    },
    Install {
        packages: Vec<String>,
    },
    Command {
        line: String,
    },
    WebSearch {
        query: String,
    },
    Fetch {
        url: String,
    },
    Screenshot {
        route: String,
    },
    /// A picture or a sound, by the path's ending.
    Asset {
        path: String,
        prompt: String,
    },
    Done,
    /// A call to no tool of ours, or a question that cannot be understood. Unlike an edit, it leaves nothing undone.
    Unknown {
        why: String,
    },
    /// A file or a call that the output limit cut off.
    Cut {
        path: Option<String>,
    },
    /// An attempt at an edit that cannot be understood.
    Malformed {
        path: Option<String>,
        why: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub find: String,
    pub replace: String,
}

/// Which of a run's limits an action counts towards.
#[derive(Clone, Copy, PartialEq)]
pub enum Allowance {
    Files,
    Tools,
}

impl Action {
    /// A command line, of which a package manager's install is an install.
    pub fn from_command(line: &str) -> Self {
        let words = shlex::split(line).unwrap_or_default();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [
                "npm" | "pnpm" | "yarn" | "bun",
                "install" | "i" | "add",
                ref rest @ ..,
            ] if !rest.contains(&"&&") => Self::install(rest.iter().copied()),
            _ => Self::Command {
                line: line.trim().to_owned(),
            },
        }
    }

    pub fn install<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        Self::Install {
            packages: words
                .filter(|word| !word.is_empty() && !word.starts_with('-'))
                .map(str::to_owned)
                .collect(),
        }
    }

    pub fn malformed(path: Option<&str>, why: impl Into<String>) -> Self {
        Self::Malformed {
            path: path.map(str::to_owned),
            why: why.into(),
        }
    }

    /// The file that the action means to change, as the model wrote it.
    pub fn edited_path(&self) -> Option<&str> {
        match self {
            Self::Write { path, .. } | Self::Edit { path, .. } | Self::Delete { path } => {
                Some(path)
            }
            Self::Cut { path } | Self::Malformed { path, .. } => path.as_deref(),
            _ => None,
        }
    }

    pub fn allowance(&self) -> Option<Allowance> {
        match self {
            Self::Done => None,
            Self::Search { .. }
            | Self::Install { .. }
            | Self::Command { .. }
            | Self::WebSearch { .. }
            | Self::Fetch { .. }
            | Self::Asset { .. }
            | Self::Screenshot { .. } => Some(Allowance::Tools),
            _ => Some(Allowance::Files),
        }
    }

    /// Whether the model wants an answer, and so another turn.
    pub fn asks(&self) -> bool {
        matches!(
            self,
            Self::Unknown { .. }
                | Self::Read { .. }
                | Self::Search { .. }
                | Self::Command { .. }
                | Self::WebSearch { .. }
                | Self::Fetch { .. }
                | Self::Asset { .. }
                | Self::Screenshot { .. }
        )
    }

    /// The tool's name, and what it does in words for someone who does not program.
    pub fn describe(&self) -> (&'static str, String) {
        match self {
            Self::Write { path, .. } => ("write", format!("Writing {path}")),
            Self::Edit { path, .. } => ("edit", format!("Changing {path}")),
            Self::Delete { path } => ("delete", format!("Removing {path}")),
            Self::Read { path, .. } => ("read", format!("Reading {path}")),
            Self::Search { text } => ("search", format!("Looking for “{text}” in the files")),
            Self::Install { packages } if packages.is_empty() => {
                ("install", "Installing the app's packages".to_owned())
            }
            Self::Install { packages } => ("install", format!("Adding {}", packages.join(", "))),
            Self::Command { line } => ("command", format!("Running {line}")),
            Self::WebSearch { query } => ("web_search", format!("Searching the web for “{query}”")),
            Self::Fetch { url } => ("fetch", format!("Opening {url}")),
            Self::Screenshot { route } => ("screenshot", format!("Looking at the page {route}")),
            Self::Asset { path, .. } => ("asset", format!("Making {path}")),
            Self::Done => ("done", "Finishing".to_owned()),
            Self::Cut { path: Some(path) }
            | Self::Malformed {
                path: Some(path), ..
            } => ("write", format!("Writing {path}")),
            Self::Unknown { .. }
            | Self::Cut { path: None }
            | Self::Malformed { path: None, .. } => {
                ("unknown", "Reading the model's request".to_owned())
            }
        }
    }
}
