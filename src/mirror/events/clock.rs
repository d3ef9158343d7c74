//! Chooses a timestamp for the events whose source gives none.

use crate::protocol::ids::now_millis;

/// Dates events.
///
/// While a source is being written, an event without a timestamp happened just now. In a source
/// that was written before the mirror started, it happened at the latest timestamp seen so far.
pub struct Clock {
    /// Whether the lines being read were written before the mirror started.
    pub is_replaying: bool,
    latest: Option<i64>,
}

impl Clock {
    /// Creates a clock that has seen no timestamp yet.
    pub fn new(is_replaying: bool) -> Self {
        Self {
            is_replaying,
            latest: None,
        }
    }

    /// Returns the time of an event, given the timestamp in its source if there is one.
    pub fn resolve(&mut self, timestamp: Option<i64>) -> i64 {
        self.latest = self.latest.max(timestamp);

        match (timestamp, self.latest) {
            (Some(timestamp), _) => timestamp,
            (None, Some(latest)) if self.is_replaying => latest,
            (None, _) => now_millis(),
        }
    }

    /// Returns whether a replayed source has given no timestamp yet. Its first one will also be
    /// used for the events before it.
    pub fn awaits_first_timestamp(&self) -> bool {
        self.is_replaying && self.latest.is_none()
    }
}
