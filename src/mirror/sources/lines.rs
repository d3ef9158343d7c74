//! Splits a stream of bytes into lines, however the bytes were chunked.

use crate::limits;
use crate::transcript::{ParsedLine, parse_line};

/// More lines than any private key has.
const MAX_KEY_LINES: u8 = 100;

/// A line, a part of one, or a hole in the stream.
pub enum Piece {
    /// A whole line. It includes its line end, unless it is the last.
    Line(String),
    /// Part of a line that cannot be a record, because it is too long or is not a JSON object.
    Fragment(String),
    /// The number of bytes that were skipped.
    Gap(u64),
}

impl Piece {
    /// Parses the piece if it is a whole line that holds a JSON object.
    pub fn parse(&self) -> Option<ParsedLine> {
        match self {
            Self::Line(line) => parse_line(line),
            Self::Fragment(_) | Self::Gap(_) => None,
        }
    }
}

/// Decodes UTF-8, or UTF-16 after a byte order mark, and splits the text into [`Piece`]s.
pub struct LineSplitter {
    decoder: encoding_rs::Decoder,
    /// The part of the current line that has not been emitted.
    partial: String,
    /// Whether the start of the current line has been emitted as a fragment.
    is_fragmented: bool,
    gap: Option<Gap>,
}

/// A hole in the stream that has not been emitted, because it may still grow.
struct Gap {
    bytes: u64,
    /// How many lines after the lost bytes have been added to the hole.
    dropped_lines: u8,
}

impl LineSplitter {
    /// Creates a splitter for the start of a stream.
    pub fn new() -> Self {
        Self {
            decoder: encoding_rs::UTF_8.new_decoder(),
            partial: String::new(),
            is_fragmented: false,
            gap: None,
        }
    }

    /// Adds bytes, and returns the pieces that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Piece> {
        // The decoder writes only into spare capacity, and one invalid byte becomes three.
        let mut text = String::with_capacity(bytes.len() * 3 + 16);
        let _ = self.decoder.decode_to_string(bytes, &mut text, false);

        let mut pieces = Vec::new();
        for part in text.split_inclusive('\n') {
            self.partial.push_str(part);
            if part.ends_with('\n') || self.partial.len() > limits::MIRROR_LINE_BYTES {
                self.emit_partial(&mut pieces);
            }
        }
        pieces
    }

    /// Returns the unfinished line if it cannot be JSON, and so need not wait for its end.
    pub fn take_plain_fragment(&mut self) -> Vec<Piece> {
        let is_plain = self.is_fragmented || self.partial.trim_start().starts_with(|c| c != '{');

        let mut pieces = Vec::new();
        if is_plain && self.gap.is_none() {
            self.emit_partial(&mut pieces);
        }
        pieces
    }

    /// Records that `count` bytes were lost before the next ones. The unfinished line is lost too.
    pub fn skip(&mut self, count: u64) {
        let earlier = self.gap.as_ref().map_or(0, |gap| gap.bytes);
        let unfinished = std::mem::take(&mut self.partial).len() as u64;

        self.gap = Some(Gap {
            bytes: earlier + unfinished + count,
            dropped_lines: 0,
        });
        self.is_fragmented = false;
    }

    /// Returns whatever is left at the end of the stream.
    pub fn finish(&mut self) -> Vec<Piece> {
        let rest = std::mem::take(&mut self.partial);
        let is_fragmented = std::mem::take(&mut self.is_fragmented);

        match self.gap.take() {
            Some(gap) => vec![Piece::Gap(gap.bytes + rest.len() as u64)],
            None if rest.is_empty() => Vec::new(),
            None if is_fragmented => vec![Piece::Fragment(rest)],
            None => vec![Piece::Line(rest)],
        }
    }

    fn emit_partial(&mut self, pieces: &mut Vec<Piece>) {
        let mut text = std::mem::take(&mut self.partial);
        let ends_line = text.ends_with('\n');

        if let Some(gap) = &mut self.gap {
            // The rest of a cut line or of a cut private key could be a secret that no longer
            // looks like one, so it becomes part of the gap.
            let may_be_key = gap.dropped_lines < MAX_KEY_LINES && looks_like_key_line(&text);
            if gap.dropped_lines == 0 || may_be_key {
                gap.bytes += text.len() as u64;
                gap.dropped_lines += u8::from(ends_line);
                return;
            }

            pieces.push(Piece::Gap(gap.bytes));
            self.gap = None;
        }

        if text.ends_with("\r\n") {
            text.remove(text.len() - 2);
        }

        if ends_line && !self.is_fragmented {
            pieces.push(Piece::Line(text));
        } else {
            pieces.push(Piece::Fragment(text));
        }
        self.is_fragmented = !ends_line;
    }
}

/// Returns whether a line is base64 of the width that PEM or OpenSSH private keys have.
fn looks_like_key_line(line: &str) -> bool {
    let line = line.trim_end();
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    matches!(line.len(), 64 | 70) && line.bytes().all(is_base64)
}
