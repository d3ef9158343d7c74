//! What a tag opens, and what the text between its ends means.

use super::lex::Tag;
use crate::agent::action::{Action, Change};

pub enum Opening {
    File(String),
    Body(Body),
    Action(Action),
    Think,
    /// Protocol text that means nothing by itself.
    Frame,
}

#[derive(Clone, PartialEq)]
pub enum Body {
    Edit(String),
    Asset(String),
    Install,
    Command,
    Search,
    WebSearch,
    Shell,
    Ignored,
}

pub fn opening(tag: &Tag<'_>) -> Option<Opening> {
    let path = || tag.path().map(str::to_owned);
    if tag.closing {
        return (tag.name == "boltArtifact").then_some(Opening::Frame);
    }

    Some(match (tag.name, tag.attribute("type")) {
        ("delete", _) => Opening::Action(Action::Delete { path: path()? }),
        ("read", _) => Opening::Action(Action::Read {
            path: path()?,
            line: tag.attribute("line").and_then(|line| line.parse().ok()),
        }),
        ("fetch", _) => Opening::Action(Action::Fetch {
            url: tag.attribute("url")?.to_owned(),
        }),
        ("screenshot", _) => Opening::Action(Action::Screenshot {
            route: tag
                .attribute("route")
                .or(tag.path())
                .unwrap_or("/")
                .to_owned(),
        }),
        ("done", _) => Opening::Action(Action::Done),
        ("boltArtifact", _) => Opening::Frame,
        _ if tag.self_closing => return None,
        ("think" | "thinking", _) => Opening::Think,
        ("file", _) | ("boltAction", Some("file")) => Opening::File(path()?),
        ("boltAction", Some("shell")) => Opening::Body(Body::Shell),
        ("boltAction", _) => Opening::Body(Body::Ignored),
        ("edit", _) => Opening::Body(Body::Edit(path()?)),
        ("asset", _) => Opening::Body(Body::Asset(path()?)),
        ("install", _) => Opening::Body(Body::Install),
        ("command", _) => Opening::Body(Body::Command),
        ("search", _) => Opening::Body(Body::Search),
        ("web_search", _) => Opening::Body(Body::WebSearch),
        _ => return None,
    })
}

impl Body {
    pub fn actions(self, text: &str) -> Vec<Action> {
        vec![match self {
            Self::Edit(path) => match changes(text) {
                Some(changes) => Action::Edit { path, changes },
                None => Action::malformed(
                    Some(&path),
                    "An edit holds pairs of <find>…</find> and <replace>…</replace>",
                ),
            },
            Self::Install => match Action::from_command(text) {
                install @ Action::Install { .. } => install,
                _ => Action::install(text.split(|c: char| c.is_whitespace() || c == ',')),
            },
            Self::Asset(path) => Action::Asset {
                path,
                prompt: text.trim().to_owned(),
            },
            Self::Command => Action::from_command(text),
            Self::Search => Action::Search {
                text: text.trim().to_owned(),
            },
            Self::WebSearch => Action::WebSearch {
                query: text.trim().to_owned(),
            },
            Self::Shell => return shell(text),
            Self::Ignored => return Vec::new(),
        }]
    }
}

fn changes(mut text: &str) -> Option<Vec<Change>> {
    // Tags on lines of their own leave a line end that is no part of the text.
    let inner = |text: &str| {
        let text = text
            .trim()
            .strip_prefix("<![CDATA[")
            .and_then(|wrapped| wrapped.strip_suffix("]]>"))
            .unwrap_or(text);
        let text = text
            .strip_prefix("\r\n")
            .or(text.strip_prefix('\n'))
            .unwrap_or(text);
        text.trim_end_matches([' ', '\t'])
            .strip_suffix('\n')
            .map_or(text, |text| text.trim_end_matches('\r'))
            .to_owned()
    };

    let mut changes = Vec::new();
    while let Some((_, rest)) = text
        .split_once("<find>")
        .filter(|(skipped, _)| !skipped.contains("<replace>"))
    {
        let (find, rest) = rest.split_once("</find>")?;
        let (replace, rest) = rest
            .trim_start()
            .strip_prefix("<replace>")?
            .split_once("</replace>")?;
        changes.push(Change {
            find: inner(find),
            replace: inner(replace),
        });

        text = rest;
    }

    (!changes.is_empty() && !text.contains("<replace>")).then_some(changes)
}

/// Bolt's scripts also install what is declared and start the app, both of which happen here anyway.
fn shell(script: &str) -> Vec<Action> {
    let script = script.replace("&amp;", "&");
    let commands = script
        .lines()
        .flat_map(|line| line.split("&&"))
        .map(str::trim);
    let needless = |command: &&str| {
        let words: Vec<_> = command.split_whitespace().collect();
        matches!(
            words[..],
            [] | ["cd" | "vite", ..]
                | ["npx", "vite", ..]
                | ["npm" | "pnpm" | "yarn" | "bun", "install" | "i" | "ci"]
                | [
                    "npm" | "pnpm" | "yarn" | "bun",
                    "run" | "start" | "dev" | "build",
                    ..
                ]
        ) || command.starts_with('#')
    };

    commands
        .filter(|command| !needless(command))
        .map(Action::from_command)
        .collect()
}
