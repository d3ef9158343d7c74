//! Cuts bytes into lines, however they were split.

use crate::limits;
use crate::transcript::{self, Parsed};

/// More lines than a private key has.
const KEY_LINES: u8 = 100;

pub enum Piece {
    /// With its line end, unless it is the last.
    Line(String),
    /// Part of a line that cannot be a record: it is no JSON object, or is too long.
    Fragment(String),
    /// A count of bytes that were skipped.
    Gap(u64),
}

impl Piece {
    /// Gives `None` unless it is a whole line that is a JSON object.
    pub fn parse(&self) -> Option<Parsed> {
        match self {
            Self::Line(line) => transcript::parse(line),
            Self::Fragment(_) | Self::Gap(_) => None,
        }
    }
}

pub struct Lines {
    decoder: encoding_rs::Decoder,
    partial: String,
    /// The line's start has been given as a fragment.
    begun: bool,
    gap: Option<(u64, u8)>,
}

impl Lines {
    pub fn new() -> Self {
        Self {
            decoder: encoding_rs::UTF_8.new_decoder(),
            partial: String::new(),
            begun: false,
            gap: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut text = String::with_capacity(bytes.len() * 3 + 16);
        let _ = self.decoder.decode_to_string(bytes, &mut text, false);
        let mut pieces = Vec::new();

        for part in text.split_inclusive('\n') {
            self.partial.push_str(part);
            if part.ends_with('\n') || self.partial.len() > limits::MIRROR_LINE_BYTES {
                self.emit(&mut pieces);
            }
        }

        pieces
    }

    /// The line so far, if there is no need to wait for its end.
    pub fn early(&mut self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        if self.gap.is_none() && (self.begun || self.partial.trim_start().starts_with(|c| c != '{'))
        {
            self.emit(&mut pieces);
        }
        pieces
    }

    /// The next bytes come after `count` that are lost.
    pub fn skip(&mut self, count: u64) {
        let earlier =
            self.gap.map_or(0, |gap| gap.0) + std::mem::take(&mut self.partial).len() as u64;
        (self.gap, self.begun) = (Some((earlier + count, 0)), false);
    }

    pub fn finish(&mut self) -> Vec<Piece> {
        let rest = std::mem::take(&mut self.partial);
        let begun = std::mem::take(&mut self.begun);

        match self.gap.take() {
            Some((count, _)) => vec![Piece::Gap(count + rest.len() as u64)],
            None if rest.is_empty() => Vec::new(),
            None => vec![if begun {
                Piece::Fragment(rest)
            } else {
                Piece::Line(rest)
            }],
        }
    }

    fn emit(&mut self, pieces: &mut Vec<Piece>) {
        let mut text = std::mem::take(&mut self.partial);
        let whole = text.ends_with('\n');

        // The rest of a cut line, or of a cut private key, could be a secret that no longer looks like one.
        if let Some((count, lines)) = self.gap.take() {
            let body = text.trim_end();
            let keylike = matches!(body.len(), 64 | 70)
                && body
                    .bytes()
                    .all(|c| c.is_ascii_alphanumeric() || b"+/".contains(&c));
            if lines == 0 || keylike && lines < KEY_LINES {
                self.gap = Some((count + text.len() as u64, lines + u8::from(whole)));
                return;
            }

            pieces.push(Piece::Gap(count));
        }

        if text.ends_with("\r\n") {
            text.remove(text.len() - 2);
        }

        let begun = std::mem::replace(&mut self.begun, !whole);
        pieces.push(if whole && !begun {
            Piece::Line(text)
        } else {
            Piece::Fragment(text)
        });
    }
}
