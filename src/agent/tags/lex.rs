//! Decides whether the text at a `<` is a tag of the protocol, looking a bounded way ahead.

use crate::limits;

const NAMES: [&str; 17] = [
    "asset",
    "boltAction",
    "boltArtifact",
    "command",
    "delete",
    "done",
    "edit",
    "fetch",
    "file",
    "html",
    "install",
    "read",
    "screenshot",
    "search",
    "think",
    "thinking",
    "web_search",
];

#[derive(Debug, PartialEq)]
pub struct Tag<'a> {
    /// From `<` to `>`.
    pub text: &'a str,
    pub name: &'static str,
    pub closing: bool,
    pub self_closing: bool,
    attributes: Vec<(&'a str, &'a str)>,
}

#[derive(Debug, PartialEq)]
pub enum NoTag {
    /// More text could still make it one.
    Yet,
    Ever,
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

/// `text` starts with `<`. The answer, once it is not [`NoTag::Yet`], is the same for any longer text.
pub fn tag(text: &str) -> Result<Tag<'_>, NoTag> {
    let window = &text[..text.floor_char_boundary(limits::TAG_BYTES)];
    let lexed = Cursor {
        text: window,
        at: 1,
    }
    .tag();
    lexed.map_err(|no| {
        if window.len() < text.len() {
            NoTag::Ever
        } else {
            no
        }
    })
}

impl<'a> Tag<'a> {
    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.attributes
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    pub fn path(&self) -> Option<&'a str> {
        ["path", "filePath", "file_path", "name", "filename"]
            .into_iter()
            .find_map(|name| self.attribute(name))
    }
}

impl<'a> Cursor<'a> {
    fn tag(mut self) -> Result<Tag<'a>, NoTag> {
        self.take_while(|byte| byte == b' ')?;
        let closing = self.eat(b'/')?;
        let name = self.take_while(is_name)?;
        let name = NAMES
            .into_iter()
            .find(|known| *known == name)
            .ok_or(NoTag::Ever)?;
        let mut attributes = Vec::new();

        loop {
            self.take_while(|byte| byte.is_ascii_whitespace())?;
            let self_closing = self.eat(b'/')?;

            if self.eat(b'>')? {
                return Ok(Tag {
                    text: &self.text[..self.at],
                    name,
                    closing,
                    self_closing,
                    attributes,
                });
            }

            let key = self.take_while(is_name)?;
            self.take_while(|byte| byte == b' ')?;

            if self_closing || closing || key.is_empty() || !self.eat(b'=')? {
                return Err(NoTag::Ever);
            }

            self.take_while(|byte| byte == b' ')?;
            attributes.push((key, self.value()?));
        }
    }

    fn value(&mut self) -> Result<&'a str, NoTag> {
        for quote in *b"\"'" {
            if self.eat(quote)? {
                let value = self.take_while(|byte| ![quote, b'<', b'\n'].contains(&byte))?;
                return if self.eat(quote)? {
                    Ok(value)
                } else {
                    Err(NoTag::Ever)
                };
            }
        }

        let value =
            self.take_while(|byte| !byte.is_ascii_whitespace() && !b"<>{".contains(&byte))?;
        let bare = value.strip_suffix('/').unwrap_or(value);
        self.at -= value.len() - bare.len();

        Ok(bare)
    }

    /// Each `wanted` takes all of a character or none of it.
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Result<&'a str, NoTag> {
        let rest = &self.text[self.at..];
        let length = rest
            .bytes()
            .position(|byte| !wanted(byte))
            .ok_or(NoTag::Yet)?;
        self.at += length;
        Ok(&rest[..length])
    }

    fn eat(&mut self, wanted: u8) -> Result<bool, NoTag> {
        let found = *self.text.as_bytes().get(self.at).ok_or(NoTag::Yet)? == wanted;
        self.at += usize::from(found);
        Ok(found)
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}
