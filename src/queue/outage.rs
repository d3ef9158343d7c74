//! Tracks when this node last lost contact with the database.
//!
//! After an outage or a pause, every lease and every worker looks dead. So a node takes over no run
//! and ends none until the others have had time to show that they are alive.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::limits;
use crate::protocol::ids::now_millis;

/// The longest normal gap between two successful polls. A longer one counts as an outage.
const MAX_GAP_MILLIS: i64 = limits::POLL_INTERVAL.as_millis() as i64 * 5 / 2;

/// The times of the last successful query and the last outage. They are wall-clock times, since
/// that clock goes on while a machine sleeps.
#[derive(Default)]
pub struct OutageTracker {
    last_success: AtomicI64,
    last_outage: AtomicI64,
}

impl OutageTracker {
    /// Records the result of a query, and passes it on. It must be called at least once a second.
    pub fn record<T, E>(&self, result: Result<T, E>) -> Result<T, E> {
        let now = now_millis();
        let last_success = self.last_success.load(Relaxed);
        let has_stalled = last_success != 0 && now - last_success > MAX_GAP_MILLIS;

        if result.is_err() || has_stalled {
            self.last_outage.store(now, Relaxed);
        }
        if result.is_ok() {
            self.last_success.store(now, Relaxed);
        }

        result
    }

    /// Returns whether there has been no outage for at least `duration`.
    pub fn steady_for(&self, duration: Duration) -> bool {
        // The wall clock may have been set back since the outage.
        let elapsed = (now_millis() - self.last_outage.load(Relaxed)).abs();
        elapsed >= duration.as_millis() as i64
    }
}
