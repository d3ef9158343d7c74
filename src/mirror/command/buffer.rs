//! A bounded buffer for a command's output on its way to the decoder.
//!
//! The command never waits for room: the oldest output is dropped, and counted. Plain text is
//! dropped before anything that may be an agent's JSON, which holds its verdict and its usage.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::limits;

/// The index of a command's standard output.
pub const STDOUT: usize = 0;
/// The index of a command's standard error.
pub const STDERR: usize = 1;

/// A chunk of this size takes no more bytes.
const CHUNK_BYTES: usize = 64 * 1024;
/// The memory that a chunk needs besides its bytes.
const CHUNK_OVERHEAD: usize = 64;
/// How many of the oldest chunks are searched for plain text to drop.
const SEARCHED_CHUNKS: usize = 256;

/// A handle to the buffer, shared by the copying threads and the pipeline.
#[derive(Clone, Default)]
pub struct OutputBuffer(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    chunks: VecDeque<Chunk>,
    total_bytes: usize,
    /// For each pipe, how many bytes were dropped after its last queued chunk.
    dropped_at_end: [u64; 2],
}

/// Consecutive bytes from one pipe.
pub struct Chunk {
    /// [`STDOUT`] or [`STDERR`].
    pub pipe: usize,
    /// How many bytes of that pipe were dropped just before these.
    pub dropped_before: u64,
    pub bytes: Vec<u8>,
    may_hold_json: bool,
}

impl OutputBuffer {
    /// Adds output, dropping older output if the buffer is full.
    pub fn push(&self, pipe: usize, bytes: &[u8]) {
        let mut queue = self.0.lock();
        let may_hold_json = pipe == STDOUT && bytes.contains(&b'{');
        let dropped_before = std::mem::take(&mut queue.dropped_at_end[pipe]);

        if let Some(last) = queue.chunks.back_mut()
            && last.pipe == pipe
            && last.bytes.len() < CHUNK_BYTES
            && dropped_before == 0
        {
            last.bytes.extend(bytes);
            last.may_hold_json |= may_hold_json;
        } else {
            queue.chunks.push_back(Chunk {
                pipe,
                dropped_before,
                bytes: bytes.to_vec(),
                may_hold_json,
            });
        }

        queue.total_bytes += bytes.len();
        queue.shrink_to(limits::MIRROR_INBOX_BYTES);
    }

    /// Takes the oldest chunk.
    pub fn pop(&self) -> Option<Chunk> {
        let mut queue = self.0.lock();
        let chunk = queue.chunks.pop_front()?;

        queue.total_bytes -= chunk.bytes.len();
        Some(chunk)
    }

    /// Drops old output until what is left is only a little more than a transcript of
    /// `transcript_bytes` can show. That saves time once the command has exited.
    pub fn keep_tail(&self, transcript_bytes: usize) {
        self.0
            .lock()
            .shrink_to(2 * transcript_bytes + 16 * CHUNK_BYTES);
    }

    /// Returns how many bytes of a pipe were dropped with no output after them.
    pub fn dropped_at_end(&self, pipe: usize) -> u64 {
        self.0.lock().dropped_at_end[pipe]
    }
}

impl Queue {
    fn shrink_to(&mut self, max_bytes: usize) {
        while self.total_bytes + self.chunks.len() * CHUNK_OVERHEAD > max_bytes {
            let searched = SEARCHED_CHUNKS.min(self.chunks.len() / 2);
            let plain_text = self
                .chunks
                .range(..searched)
                .position(|chunk| !chunk.may_hold_json);
            let index = plain_text.unwrap_or(0);
            let Some(removed) = self.chunks.remove(index) else {
                return;
            };
            self.total_bytes -= removed.bytes.len();

            // The loss is recorded on whatever comes next in the same pipe.
            let dropped = removed.dropped_before + removed.bytes.len() as u64;
            let mut later = self.chunks.range_mut(index..);
            match later.find(|chunk| chunk.pipe == removed.pipe) {
                Some(next) => next.dropped_before += dropped,
                None => self.dropped_at_end[removed.pipe] += dropped,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_text_spares_an_agents_line_and_every_byte_is_kept_or_counted() {
        let buffer = OutputBuffer::default();
        let text = vec![b'\n'; CHUNK_BYTES];
        let verdict = b"{\"type\":\"turn.failed\"}\n";
        for index in 0..2000 {
            buffer.push(STDOUT, if index == 100 { verdict } else { &text });
        }

        let chunks: Vec<_> = std::iter::from_fn(|| buffer.pop()).collect();
        assert!(chunks[0].bytes.starts_with(verdict));
        assert!(chunks.len() <= 512);

        let accounted: usize = chunks
            .iter()
            .map(|chunk| chunk.dropped_before as usize + chunk.bytes.len())
            .sum();
        assert_eq!(accounted, 1999 * CHUNK_BYTES + verdict.len());
    }
}
