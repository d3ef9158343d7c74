//! Events as the store keeps them: JSON that is passed on without being parsed.

use bytes::Bytes;

use super::Event;
use crate::protocol::ids::Seq;

/// The first bytes of an event whose producer gave it a time of its own.
const PRODUCER_TIME_PREFIX: &[u8] = br#"{"at":"#;

/// An event that has no sequence number yet.
#[derive(Clone, Debug, PartialEq)]
pub struct RawEvent {
    /// The event's `type`.
    pub kind: String,
    /// The whole event as a JSON object, including its `type`.
    pub json: Bytes,
}

/// An event that has been committed to a channel.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredEvent {
    pub seq: Seq,
    /// When it was stored. See [`Self::time`] for when it happened.
    pub at: i64,
    pub raw: RawEvent,
}

impl StoredEvent {
    /// Parses the event. Returns `None` if it does not have the form of an [`Event`].
    pub fn parse(&self) -> Option<Event> {
        serde_json::from_slice(&self.raw.json).ok()
    }

    /// Returns the events as a JSON array, in the form that clients receive.
    pub fn to_wire_list(events: &[Self]) -> String {
        let mut list = b"[".to_vec();
        for (index, event) in events.iter().enumerate() {
            if index > 0 {
                list.push(b',');
            }
            event.write_wire(&mut list);
        }
        String::from_utf8_lossy(&list).into_owned() + "]"
    }

    /// Returns the JSON that clients receive: the stored object with `seq` and `at` added.
    pub fn to_wire(&self) -> String {
        let mut json = Vec::new();
        self.write_wire(&mut json);
        String::from_utf8_lossy(&json).into_owned()
    }

    /// Appends the JSON that clients receive to `out`. The stored object is never empty, so its
    /// fields can be spliced in without being parsed.
    pub fn write_wire(&self, out: &mut Vec<u8>) {
        let time = if self.raw.json.starts_with(PRODUCER_TIME_PREFIX) {
            String::new()
        } else {
            format!(r#""at":{},"#, self.at)
        };
        out.extend_from_slice(format!(r#"{{"seq":{},{time}"#, self.seq.0).as_bytes());
        out.extend_from_slice(self.raw.json.get(1..).unwrap_or_default());
    }

    /// Returns when the event happened: the producer's time if it gave one, or else the time at
    /// which it was stored.
    pub fn time(&self) -> i64 {
        let Some(rest) = self.raw.json.strip_prefix(PRODUCER_TIME_PREFIX) else {
            return self.at;
        };

        let digits = rest.split(|&byte| byte == b',').next().unwrap_or_default();
        serde_json::from_slice(digits).unwrap_or(self.at)
    }
}
