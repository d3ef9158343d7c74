//! Whether this node's contact with the database has been steady. After an outage or a pause, every lease and every
//! worker looks dead, so nobody is judged until all have had time to show otherwise.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::limits;
use crate::protocol::ids::now_millis;

/// Between answers to a poll. More is a stall.
const LONGEST_GAP: i64 = limits::POLL.as_millis() as i64 * 5 / 2;

/// By the wall clock, which runs on while a machine sleeps.
#[derive(Default)]
pub struct Contact {
    answered_at: AtomicI64,
    broken_at: AtomicI64,
}

impl Contact {
    /// Must be told of a poll's result at least once a second.
    pub fn note<T, E>(&self, result: Result<T, E>) -> Result<T, E> {
        let now = now_millis();
        let last = self.answered_at.load(Relaxed);
        if result.is_err() || last != 0 && now - last > LONGEST_GAP {
            self.broken_at.store(now, Relaxed);
        }
        if result.is_ok() {
            self.answered_at.store(now, Relaxed);
        }

        result
    }

    pub fn steady_for(&self, time: Duration) -> bool {
        (now_millis() - self.broken_at.load(Relaxed)).abs() >= time.as_millis() as i64
    }
}
