//! A command's output on its way to the decoder. The command never waits for room: the oldest goes, and is counted.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::limits;

const CHUNK_BYTES: usize = 64 * 1024;

#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    chunks: VecDeque<(usize, Vec<u8>)>,
    size: usize,
    lost: [u64; 2],
}

pub struct Chunk {
    /// 0 for stdout, 1 for stderr.
    pub pipe: usize,
    /// Bytes of that pipe that were dropped before it.
    pub lost: u64,
    pub bytes: Vec<u8>,
}

impl Inbox {
    pub fn add(&self, pipe: usize, bytes: &[u8]) {
        let mut waiting = self.lock();
        match waiting.chunks.back_mut() {
            Some((last, chunk)) if *last == pipe && chunk.len() < CHUNK_BYTES => chunk.extend(bytes),
            _ => waiting.chunks.push_back((pipe, bytes.to_vec())),
        }
        waiting.size += bytes.len();
        waiting.shrink(limits::MIRROR_INBOX_BYTES);
    }

    pub fn next(&self) -> Option<Chunk> {
        let mut waiting = self.lock();
        let (pipe, bytes) = waiting.chunks.pop_front()?;
        waiting.size -= bytes.len();
        Some(Chunk { pipe, lost: std::mem::take(&mut waiting.lost[pipe]), bytes })
    }

    /// Keeps only the end, for when time is short.
    pub fn shrink(&self, size: usize) {
        self.lock().shrink(size.max(4 * CHUNK_BYTES));
    }

    /// What was dropped of a pipe that has said nothing since.
    pub fn lost(&self, pipe: usize) -> u64 {
        self.lock().lost[pipe]
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Waiting {
    fn shrink(&mut self, size: usize) {
        while self.size + self.chunks.len() * 64 > size
            && let Some((pipe, bytes)) = self.chunks.pop_front()
        {
            self.size -= bytes.len();
            self.lost[pipe] += bytes.len() as u64;
        }
    }
}
