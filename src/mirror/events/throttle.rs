//! Enforces the size cap on one transcript.
//!
//! A log can only be appended to, so old text cannot be taken back. Instead, a transcript has an
//! allowance that refills slowly, and text passes at once while there is allowance for it. After
//! that, only the newest text is held back. It is released when the burst has passed, when the
//! allowance has refilled, or when the transcript ends.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::size::{can_merge, split_text};
use crate::protocol::log::EventBody;
use crate::protocol::text::tail;

/// The time in which an empty allowance refills completely.
const REFILL_TIME: Duration = Duration::from_secs(600);
/// A transcript that has been nearly silent for this long gets a full allowance at once.
const QUIET_TIME: Duration = Duration::from_millis(300);
/// How many times one transcript can get such an early refill.
const EARLY_REFILLS: u8 = 16;
/// How much less than the cap is held, so that the note about omitted text fits under it too.
const MARGIN_BYTES: usize = 1024;

/// The kinds of event that carry streamed text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TextKind {
    Text,
    Thinking,
    Log,
}

/// A piece of streamed text that fits in one event.
pub struct TextDelta {
    pub at: i64,
    pub kind: TextKind,
    pub text: String,
}

/// The allowance and the held text of one transcript.
pub struct Throttle {
    cap_bytes: usize,
    /// When the allowance will be full again.
    refilled_at: Instant,
    early_refills_left: u8,
    held: VecDeque<TextDelta>,
    held_bytes: usize,
    /// How many bytes were dropped from before the held text.
    omitted_bytes: usize,
    /// Whether the text that was last released ended in the middle of a line.
    mid_line: bool,
    /// The start of the period in which the transcript may prove to be quiet.
    window_start: Instant,
    /// How many bytes have arrived since `window_start`.
    window_bytes: usize,
}

impl TextKind {
    /// Returns the kind and the text of an event that carries streamed text.
    pub fn of(body: &EventBody) -> Option<(Self, &str)> {
        match body {
            EventBody::Text { text } => Some((Self::Text, text)),
            EventBody::Thinking { text } => Some((Self::Thinking, text)),
            EventBody::Log { text } => Some((Self::Log, text)),
            _ => None,
        }
    }

    /// Wraps a text in an event body of this kind.
    pub fn into_body(self, text: String) -> EventBody {
        match self {
            Self::Text => EventBody::Text { text },
            Self::Thinking => EventBody::Thinking { text },
            Self::Log => EventBody::Log { text },
        }
    }
}

impl Throttle {
    /// Creates a throttle with a full allowance of `cap_bytes`.
    pub fn new(cap_bytes: usize) -> Self {
        Self {
            cap_bytes,
            refilled_at: Instant::now(),
            early_refills_left: EARLY_REFILLS,
            held: VecDeque::new(),
            held_bytes: 0,
            omitted_bytes: 0,
            mid_line: false,
            window_start: Instant::now(),
            window_bytes: 0,
        }
    }

    /// Adds text, and returns the part of the transcript that may be sent now.
    pub fn push(&mut self, at: i64, kind: TextKind, text: &str) -> Vec<TextDelta> {
        let mut released = Vec::new();
        self.window_bytes += text.len();

        for piece in split_text(text) {
            self.hold(at, kind, piece);
            released.extend(self.release_if_allowed());

            if self.held_bytes > 2 * self.cap_bytes {
                self.drop_oldest();
            }
        }

        self.drop_oldest();
        released
    }

    /// Returns the held text if its burst has passed, or if there is allowance for all of it.
    pub fn poll(&mut self) -> Vec<TextDelta> {
        let now = Instant::now();
        if now - self.window_start >= QUIET_TIME {
            let was_quiet = self.window_bytes < self.cap_bytes / 32;
            self.window_start = now;
            self.window_bytes = 0;

            if was_quiet && self.early_refills_left > 0 {
                self.early_refills_left -= 1;
                self.refilled_at = now;
                return self.release();
            }
        }

        self.release_if_allowed()
    }

    /// Returns all held text regardless of the allowance, after a note if any was omitted.
    pub fn release(&mut self) -> Vec<TextDelta> {
        let mut released = Vec::new();
        if self.omitted_bytes > 0
            && let Some(next) = self.held.front()
        {
            let newline = if self.mid_line { "\n" } else { "" };
            let text = format!(
                "{newline}[{} bytes are left out here]\n",
                self.omitted_bytes
            );
            released.push(TextDelta { text, ..*next });
        }

        released.extend(std::mem::take(&mut self.held));
        self.held_bytes = 0;
        self.omitted_bytes = 0;

        if let Some(last) = released.last() {
            self.mid_line = !last.text.ends_with('\n');
        }
        released
    }

    /// Returns how much text is being held back.
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    fn hold(&mut self, at: i64, kind: TextKind, piece: &str) {
        self.held_bytes += piece.len();

        if let Some(last) = self.held.back_mut()
            && last.kind == kind
            && can_merge(&last.text, piece)
        {
            last.text.push_str(piece);
        } else {
            let text = piece.to_owned();
            self.held.push_back(TextDelta { at, kind, text });
        }
    }

    fn release_if_allowed(&mut self) -> Vec<TextDelta> {
        let now = Instant::now();
        let cost = REFILL_TIME.mul_f64(self.held_bytes as f64 / self.cap_bytes as f64);
        let refilled_at = self.refilled_at.max(now) + cost;
        if refilled_at > now + REFILL_TIME {
            return Vec::new();
        }

        self.refilled_at = refilled_at;
        self.release()
    }

    /// Drops the oldest held text until the rest is under the cap. It goes on to the start of a
    /// line, unless that would drop most of what is left.
    fn drop_oldest(&mut self) {
        let mut cut_mid_line = false;

        while self.held_bytes + MARGIN_BYTES > self.cap_bytes || cut_mid_line {
            let excess = (self.held_bytes + MARGIN_BYTES)
                .saturating_sub(self.cap_bytes)
                .max(1);
            let has_newer = self.held.len() > 1;
            let Some(TextDelta { text, .. }) = self.held.front_mut() else {
                return;
            };

            let kept = tail(text, text.len().saturating_sub(excess)).len();
            let mut end = text.len() - kept;
            if has_newer && !text[..end].ends_with('\n') {
                end = text.len();
            }

            let ends_line = text[..end].ends_with('\n');
            text.drain(..end);
            self.held.pop_front_if(|oldest| oldest.text.is_empty());
            self.held_bytes -= end;
            self.omitted_bytes += end;

            cut_mid_line = !ends_line && self.held_bytes > self.cap_bytes / 2;
        }
    }
}
