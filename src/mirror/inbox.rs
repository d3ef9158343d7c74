//! A command's output on its way to the decoder. The command never waits for room: the oldest goes, and is counted.
//! Plain text goes before what may be an agent's lines, which hold its verdict and its usage.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::limits;

const CHUNK_BYTES: usize = 64 * 1024;
/// What it takes to keep a chunk, beside its bytes.
const CHUNK_COST: usize = 64;
/// How far to look for plain text.
const SEARCHED_CHUNKS: usize = 256;

#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    chunks: VecDeque<Chunk>,
    size: usize,
    /// Of each pipe, after its last chunk that waits.
    lost: [u64; 2],
}

pub struct Chunk {
    /// 0 for stdout, 1 for stderr.
    pub pipe: usize,
    /// Bytes of that pipe that were dropped before it.
    pub lost: u64,
    pub bytes: Vec<u8>,
    has_json: bool,
}

impl Inbox {
    pub fn add(&self, pipe: usize, bytes: &[u8]) {
        let mut waiting = self.lock();
        let has_json = pipe == 0 && bytes.contains(&b'{');
        let lost = std::mem::take(&mut waiting.lost[pipe]);

        match waiting.chunks.back_mut() {
            Some(last) if last.pipe == pipe && lost == 0 && last.bytes.len() < CHUNK_BYTES => {
                last.bytes.extend(bytes);
                last.has_json |= has_json;
            }
            _ => waiting.chunks.push_back(Chunk {
                pipe,
                lost,
                bytes: bytes.to_vec(),
                has_json,
            }),
        }

        waiting.size += bytes.len();
        waiting.shrink(limits::MIRROR_INBOX_BYTES);
    }

    pub fn next(&self) -> Option<Chunk> {
        let mut waiting = self.lock();
        waiting
            .chunks
            .pop_front()
            .inspect(|chunk| waiting.size -= chunk.bytes.len())
    }

    /// Keeps little more than `size` of the end, for when time is short.
    pub fn shrink(&self, size: usize) {
        self.lock().shrink(2 * size + 16 * CHUNK_BYTES);
    }

    /// What was dropped of a pipe that has said nothing since.
    pub fn lost(&self, pipe: usize) -> u64 {
        self.lock().lost[pipe]
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock()
    }
}

impl Waiting {
    fn shrink(&mut self, size: usize) {
        while self.size + self.chunks.len() * CHUNK_COST > size {
            let mut older = self
                .chunks
                .iter()
                .take(SEARCHED_CHUNKS.min(self.chunks.len() / 2));
            let index = older.position(|chunk| !chunk.has_json).unwrap_or(0);
            let Some(Chunk {
                pipe, lost, bytes, ..
            }) = self.chunks.remove(index)
            else {
                return;
            };

            let next = self
                .chunks
                .range_mut(index..)
                .find(|chunk| chunk.pipe == pipe);
            *next.map_or(&mut self.lost[pipe], |next| &mut next.lost) += lost + bytes.len() as u64;
            self.size -= bytes.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_text_spares_an_agents_line_and_every_byte_is_kept_or_counted() {
        let inbox = Inbox::default();
        let text = vec![b'\n'; CHUNK_BYTES];
        let verdict = b"{\"type\":\"turn.failed\"}\n";
        (0..2000).for_each(|n| inbox.add(0, if n == 100 { verdict } else { &text }));
        let chunks: Vec<_> = std::iter::from_fn(|| inbox.next()).collect();
        assert!(chunks[0].bytes.starts_with(verdict) && chunks.len() <= 512);
        assert_eq!(
            chunks
                .iter()
                .map(|chunk| chunk.lost as usize + chunk.bytes.len())
                .sum::<usize>(),
            1999 * CHUNK_BYTES + verdict.len()
        );
    }
}
