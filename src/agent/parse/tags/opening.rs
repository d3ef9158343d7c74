//! What a tag opens, and what the text between its two ends means.
//!
//! Beside the tools' tags, those of bolt.new are read, since some models have learnt to write them.

use super::lexer::Tag;
use crate::agent::tools::{self, Action, TagSyntax, run_command};

/// What a tag starts.
pub enum Opening {
    /// A file with this path.
    File(String),
    /// A body, which is decoded when its closing tag comes.
    Body(BodyKind),
    /// Nothing more: the tag is this whole action.
    Action(Action),
    Thinking,
    /// Nothing: the tag only wraps others.
    Wrapper,
}

/// How the body of a tag is decoded.
pub enum BodyKind {
    Text(fn(&str) -> Action),
    PathAndText {
        path: String,
        decode: fn(&str, &str) -> Action,
    },
    Edit {
        path: String,
        decode: fn(&str, &str) -> Action,
    },
    BoltShell,
    Ignored,
}

impl Opening {
    /// Returns what `tag` starts, or `None` if it starts nothing, as when it lacks its path.
    pub fn of(tag: &Tag<'_>) -> Option<Self> {
        if tag.name == "boltArtifact" {
            return Some(Self::Wrapper);
        }
        if tag.is_closing {
            return None;
        }
        if let Some(form) = tools::find_tag(tag.name) {
            return Self::of_tool(tag, form.syntax);
        }

        match tag.name {
            "done" => Some(Self::Action(Action::Done)),
            _ if tag.is_self_closing => None,
            "think" | "thinking" => Some(Self::Thinking),
            "boltAction" => match tag.attributes.get("type") {
                Some("file") => Self::of_tool(tag, TagSyntax::File),
                Some("shell") => Some(Self::Body(BodyKind::BoltShell)),
                _ => Some(Self::Body(BodyKind::Ignored)),
            },
            _ => None,
        }
    }

    fn of_tool(tag: &Tag<'_>, syntax: TagSyntax) -> Option<Self> {
        let path = tag.attributes.path().map(str::to_owned);

        Some(match syntax {
            TagSyntax::Attributes(decode) => Self::Action(decode(&tag.attributes)?),
            _ if tag.is_self_closing => return None,
            TagSyntax::File => Self::File(path?),
            TagSyntax::Text(decode) => Self::Body(BodyKind::Text(decode)),
            TagSyntax::PathAndText(decode) => Self::Body(BodyKind::PathAndText {
                path: path?,
                decode,
            }),
            TagSyntax::Edit(decode) => Self::Body(BodyKind::Edit {
                path: path?,
                decode,
            }),
        })
    }
}

impl BodyKind {
    /// Returns the actions that the body `text` asks for.
    pub fn decode(&self, text: &str) -> Vec<Action> {
        match self {
            Self::Text(decode) => vec![decode(text)],
            Self::PathAndText { path, decode } | Self::Edit { path, decode } => {
                vec![decode(path, text)]
            }
            Self::BoltShell => decode_shell_script(text),
            Self::Ignored => Vec::new(),
        }
    }
}

fn decode_shell_script(script: &str) -> Vec<Action> {
    let script = script.replace("&amp;", "&");

    script
        .lines()
        .flat_map(|line| line.split("&&"))
        .map(str::trim)
        .filter(|command| !is_needless(command))
        .map(run_command::from_command_line)
        .collect()
}

/// Returns whether a line of a script can be skipped. Bolt's scripts install what is declared and
/// start the app, both of which happen here anyway.
fn is_needless(command: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();

    match words[..] {
        [] | ["cd" | "vite", ..] | ["npx", "vite", ..] => true,
        ["npm" | "pnpm" | "yarn" | "bun", ref rest @ ..] => matches!(
            rest,
            ["install" | "i" | "ci"] | ["run" | "start" | "dev" | "build", ..]
        ),
        _ => command.starts_with('#'),
    }
}
