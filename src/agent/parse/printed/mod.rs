//! Reads the tool calls that a model prints as text.
//!
//! A local model writes a call in the syntax of its chat template, and its server is meant to turn
//! that into a native call. Where the server does not, the call arrives as part of the reply.

mod decode;
mod start;

use crate::agent::tools::Action;

pub use self::start::{FIRST_CHARACTERS, Start, read_start};

/// How a printed call ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// With this closing tag.
    Tag(&'static str),
    /// Where its JSON is complete.
    Json,
}

/// A printed call that is arriving. Tags in it are only text.
pub struct OpenCall {
    ending: Ending,
    source: String,
    json: JsonScanner,
}

/// Finds the end of the first JSON object, or of the list that it is in.
#[derive(Default)]
struct JsonScanner {
    depth: usize,
    has_object: bool,
    in_string: bool,
    is_escaped: bool,
}

impl OpenCall {
    pub fn new(ending: Ending) -> Self {
        Self {
            ending,
            source: String::new(),
            json: JsonScanner::default(),
        }
    }

    /// Reads more of the reply. If the call ends in `text`, returns what follows it.
    pub fn read<'t>(&mut self, text: &'t str) -> Option<&'t str> {
        for (index, character) in text.char_indices() {
            self.source.push(character);

            let has_ended = match self.ending {
                Ending::Tag(tag) => self.source.ends_with(tag),
                Ending::Json => self.json.ends_with(character),
            };
            if has_ended {
                return Some(&text[index + character.len_utf8()..]);
            }
        }

        None
    }

    /// Returns the call's text and its actions. `was_cut` says that the output limit ended the
    /// reply before the call's end.
    pub fn finish(self, was_cut: bool) -> (String, Vec<Action>) {
        let actions = match self.ending {
            Ending::Tag(_) => decode::from_tags(&self.source, was_cut),
            Ending::Json => decode::from_json(&self.source, was_cut),
        };

        (self.source, actions)
    }
}

impl JsonScanner {
    /// Reads one more character, and returns whether it completes the JSON.
    fn ends_with(&mut self, character: char) -> bool {
        if self.in_string {
            self.in_string = self.is_escaped || character != '"';
            self.is_escaped = !self.is_escaped && character == '\\';
            return false;
        }

        match character {
            '"' => self.in_string = true,
            '{' | '[' => {
                self.depth += 1;
                self.has_object |= character == '{';
            }
            '}' | ']' => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth == 0 && self.has_object;
            }
            _ => {}
        }

        false
    }
}
