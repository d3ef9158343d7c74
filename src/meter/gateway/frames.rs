//! Splits a stream of server-sent events into frames, one for each event, and changes no byte.

use bytes::{Bytes, BytesMut};

/// The bytes of a stream that have not been taken as frames yet.
#[derive(Default)]
pub struct FrameBuffer {
    buffer: BytesMut,
    /// How many bytes at its start are known to hold no end of a frame.
    searched: usize,
}

impl FrameBuffer {
    pub fn push(&mut self, chunk: &[u8]) {
        self.buffer.extend_from_slice(chunk);
    }

    /// Takes the next whole event, with the blank line after it.
    pub fn next_frame(&mut self) -> Option<Bytes> {
        while self.searched < self.buffer.len() {
            self.searched += 1;
            let start = &self.buffer[..self.searched];
            if start.ends_with(b"\n\n") || start.ends_with(b"\n\r\n") {
                let frame = self.buffer.split_to(self.searched);
                self.searched = 0;
                return Some(frame.freeze());
            }
        }

        None
    }

    /// Takes whatever is left.
    pub fn take_rest(&mut self) -> Bytes {
        self.searched = 0;
        self.buffer.split().freeze()
    }

    pub fn buffered_bytes(&self) -> usize {
        self.buffer.len()
    }
}

/// Returns the text of a frame's `data` lines.
pub fn event_data(frame: &[u8]) -> String {
    let frame = String::from_utf8_lossy(frame);
    let lines: Vec<_> = frame
        .lines()
        .filter_map(|line| line.strip_prefix("data:"))
        .collect();
    lines.join("\n")
}
