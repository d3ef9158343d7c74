//! Gives a time to the events whose source names none.

use crate::protocol::ids::now_millis;

/// While a source is being written, an event with no time happened just now. In one that was written before the mirror
/// started, it happened at the latest time that the source has named.
pub struct Clock {
    /// Whether the lines at hand were written before the mirror started.
    pub is_replaying: bool,
    latest: Option<i64>,
}

impl Clock {
    pub fn new(is_replaying: bool) -> Self {
        Self {
            is_replaying,
            latest: None,
        }
    }

    /// The time of an event, whose source may have `named` it.
    pub fn time(&mut self, named: Option<i64>) -> i64 {
        self.latest = self.latest.max(named);
        named
            .or(self.latest.filter(|_| self.is_replaying))
            .unwrap_or_else(now_millis)
    }

    /// Whether a replayed source has named no time yet. Its first will also serve for the events before it.
    pub fn awaits_first_time(&self) -> bool {
        self.is_replaying && self.latest.is_none()
    }
}
