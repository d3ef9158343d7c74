//! Decides whether the text at a `<` is one of our tags, looking only a bounded way ahead.

use crate::agent::tools::{self, TagAttributes};
use crate::limits;

/// The tags that are recognised beside the tools' own.
const OTHER_TAG_NAMES: [&str; 6] = [
    "boltAction",
    "boltArtifact",
    "done",
    "html",
    "think",
    "thinking",
];

/// The most quotes that an attribute's value may hold.
const MAX_INNER_QUOTES: usize = 8;

/// An opening, closing or self-closing tag with a name that we know.
#[derive(Debug, PartialEq)]
pub struct Tag<'a> {
    /// The whole tag, from `<` to `>`.
    pub text: &'a str,
    pub name: &'static str,
    pub is_closing: bool,
    pub is_self_closing: bool,
    pub attributes: TagAttributes<'a>,
}

/// Why a text does not start with a tag.
#[derive(Debug, PartialEq)]
pub enum LexError {
    /// More text could still make it one.
    Incomplete,
    NotATag,
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    position: usize,
}

/// Reads the tag at the start of `text`, which must start with `<`.
///
/// Any result but [`LexError::Incomplete`] is the same for every longer text.
pub fn read_tag(text: &str) -> Result<Tag<'_>, LexError> {
    let window = &text[..text.floor_char_boundary(limits::TAG_BYTES)];
    let cursor = Cursor {
        text: window,
        position: 1,
    };

    match cursor.read_tag() {
        Err(LexError::Incomplete) if window.len() < text.len() => Err(LexError::NotATag),
        result => result,
    }
}

impl<'a> Cursor<'a> {
    fn read_tag(mut self) -> Result<Tag<'a>, LexError> {
        self.skip_spaces()?;
        let is_closing = self.eat(b'/')?;
        let name = known_name(self.take_while(is_name_byte)?).ok_or(LexError::NotATag)?;

        let mut attributes = TagAttributes::default();
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace())?;
            let is_self_closing = self.eat(b'/')?;
            if self.eat(b'>')? {
                return Ok(Tag {
                    text: &self.text[..self.position],
                    name,
                    is_closing,
                    is_self_closing,
                    attributes,
                });
            }

            let key = self.take_while(is_name_byte)?;
            self.skip_spaces()?;
            if is_self_closing || is_closing || key.is_empty() {
                return Err(LexError::NotATag);
            }

            if self.eat(b'=')? {
                self.skip_spaces()?;
                attributes.0.push((key, self.read_value()?));
            } else if attributes.0.is_empty() {
                // Bare words alone are prose, as in "<search for it>".
                return Err(LexError::NotATag);
            }
        }
    }

    /// Reads an attribute's value, with or without quotes.
    fn read_value(&mut self) -> Result<&'a str, LexError> {
        for quote in *b"\"'" {
            if self.eat(quote)? {
                return self.read_quoted(quote);
            }
        }

        let value =
            self.take_while(|byte| !byte.is_ascii_whitespace() && !b"<>{".contains(&byte))?;
        // A last slash belongs to the `/>` that ends the tag.
        if let Some(value) = value.strip_suffix('/') {
            self.position -= 1;
            return Ok(value);
        }

        Ok(value)
    }

    /// Reads a value up to its closing `quote`. It may hold any text, such as tags and line ends.
    ///
    /// Models do not escape the quotes in a description, so a quote ends the value only where the
    /// tag's end or another attribute follows.
    fn read_quoted(&mut self, quote: u8) -> Result<&'a str, LexError> {
        let start = self.position;

        for inner_quotes in 0..=MAX_INNER_QUOTES {
            self.take_while(|byte| byte != quote)?;
            let value = &self.text[start..self.position];
            self.position += 1;

            // The tag has ended with its line, and the closing quote is missing.
            if value.contains(">\n") || value.contains(">\r") {
                break;
            }

            let is_in_inner_tag = value.rfind('<') > value.rfind('>');
            let is_inner_quote = value.ends_with('\\')
                || (is_in_inner_tag && (value.ends_with('=') || inner_quotes % 2 == 1));
            let mut ahead = *self;
            if !is_inner_quote && ahead.is_at_attribute_or_end()? {
                return Ok(value);
            }
        }

        Err(LexError::NotATag)
    }

    /// Returns whether the tag ends here, or goes on with `name=`, perhaps after some bare words.
    fn is_at_attribute_or_end(&mut self) -> Result<bool, LexError> {
        self.take_while(|byte| is_name_byte(byte) || byte.is_ascii_whitespace())?;
        if self.eat(b'=')? {
            return Ok(true);
        }

        self.eat(b'/')?;
        self.eat(b'>')
    }

    fn skip_spaces(&mut self) -> Result<(), LexError> {
        self.take_while(|byte| byte == b' ')?;
        Ok(())
    }

    /// Consumes the bytes that `predicate` accepts. It must accept all of a character or none of
    /// it.
    fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> Result<&'a str, LexError> {
        let rest = &self.text[self.position..];
        let length = rest
            .bytes()
            .position(|byte| !predicate(byte))
            .ok_or(LexError::Incomplete)?;

        self.position += length;
        Ok(&rest[..length])
    }

    /// Consumes the next byte if it is `expected`, and returns whether it was.
    fn eat(&mut self, expected: u8) -> Result<bool, LexError> {
        match self.text.as_bytes().get(self.position) {
            None => Err(LexError::Incomplete),
            Some(&byte) if byte == expected => {
                self.position += 1;
                Ok(true)
            }
            Some(_) => Ok(false),
        }
    }
}

fn known_name(name: &str) -> Option<&'static str> {
    match tools::find_tag(name) {
        Some(tag) => Some(tag.name),
        None => OTHER_TAG_NAMES.into_iter().find(|known| *known == name),
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}
