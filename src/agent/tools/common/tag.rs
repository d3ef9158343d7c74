//! How a tool is written as a tag, for models that have no native tool calls.

use crate::agent::tools::Action;

/// A tool's tag.
#[derive(Clone, Copy)]
pub struct TagForm {
    pub name: &'static str,
    pub syntax: TagSyntax,
    /// The tag as the instructions show it, before the tool's description.
    ///
    /// A core tool has none: prompts/tags.md explains those, and small models are offered no
    /// others.
    pub example: Option<&'static str>,
}

/// The shape of a tag, with the function that decodes it.
#[derive(Clone, Copy)]
pub enum TagSyntax {
    /// `<name key="value"/>`. If the function returns `None`, the tag is only text.
    Attributes(fn(&TagAttributes<'_>) -> Option<Action>),
    /// `<name>text</name>`.
    Text(fn(&str) -> Action),
    /// `<name path="…">text</name>`. The function takes the path, then the text.
    PathAndText(fn(&str, &str) -> Action),
    /// Like `PathAndText`, for a change to that path. If it is never closed, it is a failed edit.
    Edit(fn(&str, &str) -> Action),
    /// `<name path="…">the whole file</name>`, which the parser streams as it arrives.
    File,
}

/// A tag's attributes, as names and values.
#[derive(Debug, Default, PartialEq)]
pub struct TagAttributes<'a>(pub Vec<(&'a str, &'a str)>);

impl<'a> TagAttributes<'a> {
    /// Returns the trimmed value of an attribute, whatever the case of its name.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self
            .0
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }

    /// Returns the path, under any of the names that models use for it.
    pub fn path(&self) -> Option<&'a str> {
        ["path", "filePath", "file_path", "name", "filename"]
            .into_iter()
            .find_map(|name| self.get(name))
    }
}
