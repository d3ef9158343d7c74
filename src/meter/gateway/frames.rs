//! Cuts a stream of server-sent events at their ends, and keeps every byte.

use bytes::{Bytes, BytesMut};

#[derive(Default)]
pub struct Frames {
    pending: BytesMut,
    /// How much of it holds no end.
    searched: usize,
}

impl Frames {
    pub fn push(&mut self, chunk: &[u8]) {
        self.pending.extend_from_slice(chunk);
    }

    /// The next whole event, with the blank line after it.
    pub fn next(&mut self) -> Option<Bytes> {
        let ends_here = |end: &usize| {
            [&b"\n\n"[..], b"\n\r\n"]
                .iter()
                .any(|blank| self.pending[..*end].ends_with(blank))
        };

        let end = (self.searched + 1..=self.pending.len())
            .filter(|end| self.pending[end - 1] == b'\n')
            .find(ends_here);
        self.searched = if end.is_some() { 0 } else { self.pending.len() };
        Some(self.pending.split_to(end?).freeze())
    }

    pub fn rest(&mut self) -> Bytes {
        self.searched = 0;
        self.pending.split().freeze()
    }

    pub fn waiting(&self) -> usize {
        self.pending.len()
    }
}

pub fn data(frame: &[u8]) -> String {
    String::from_utf8_lossy(frame)
        .lines()
        .filter_map(|line| line.strip_prefix("data:"))
        .collect::<Vec<_>>()
        .join("\n")
}
