//! The cap on one transcript. A log can only be added to, so text flows at once while there is allowance for it.
//! After that only the newest is held, and it goes when the flood has passed, the allowance has grown back or the transcript ends.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::fit;
use crate::protocol::log::Body;
use crate::protocol::text::tail;

/// The time in which a whole cap's allowance grows back.
const REFILL: Duration = Duration::from_secs(600);
/// So many times, a transcript that has been calm for so long gets a new allowance at once.
const REPRIEVES: u8 = 16;
const CALM: Duration = Duration::from_millis(300);
/// Less than the cap is held, so that the note of what was left out stays within a reader's view too.
const MARGIN: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Voice {
    Text,
    Thinking,
    Log,
}

pub struct Delta {
    pub at: i64,
    pub voice: Voice,
    pub text: String,
}

pub struct Flow {
    cap: usize,
    /// When the allowance will be whole again.
    rested: Instant,
    held: VecDeque<Delta>,
    size: usize,
    cut: usize,
    mid_line: bool,
    reprieves: u8,
    /// Since when, and how much has come since.
    lately: (Instant, usize),
}

impl Voice {
    pub fn of(body: &Body) -> Option<(Self, &str)> {
        match body {
            Body::Text { text } => Some((Self::Text, text)),
            Body::Thinking { text } => Some((Self::Thinking, text)),
            Body::Log { text } => Some((Self::Log, text)),
            _ => None,
        }
    }

    pub fn saying(self, text: String) -> Body {
        match self {
            Self::Text => Body::Text { text },
            Self::Thinking => Body::Thinking { text },
            Self::Log => Body::Log { text },
        }
    }
}

impl Flow {
    pub fn new(cap: usize) -> Self {
        Self {
            cap,
            rested: Instant::now(),
            held: VecDeque::new(),
            size: 0,
            cut: 0,
            mid_line: false,
            reprieves: REPRIEVES,
            lately: (Instant::now(), 0),
        }
    }

    /// Gives what can go now.
    pub fn add(&mut self, at: i64, voice: Voice, text: &str) -> Vec<Delta> {
        let mut going = Vec::new();
        self.lately.1 += text.len();

        for piece in fit::split(text) {
            self.size += piece.len();
            match self.held.back_mut() {
                Some(last)
                    if last.voice == voice
                        && (last.text.len() + piece.len()) * 8 < crate::limits::PUBLISHED_BYTES =>
                {
                    last.text.push_str(piece)
                }
                _ => self.held.push_back(Delta {
                    at,
                    voice,
                    text: piece.to_owned(),
                }),
            }

            going.extend(self.due());
            if self.size > 2 * self.cap {
                self.trim();
            }
        }

        self.trim();
        going
    }

    /// What is held, if there is allowance for all of it or its flood has passed.
    pub fn settled(&mut self) -> Vec<Delta> {
        let now = Instant::now();
        if now - self.lately.0 >= CALM
            && std::mem::replace(&mut self.lately, (now, 0)).1 < self.cap / 32
            && self.reprieves > 0
        {
            (self.reprieves, self.rested) = (self.reprieves - 1, now);
            return self.release();
        }

        self.due()
    }

    fn due(&mut self) -> Vec<Delta> {
        let now = Instant::now();
        let rested = self.rested.max(now) + REFILL.mul_f64(self.size as f64 / self.cap as f64);
        if rested > now + REFILL {
            return Vec::new();
        }
        self.rested = rested;
        self.release()
    }

    pub fn release(&mut self) -> Vec<Delta> {
        let note = format!(
            "{}[{} bytes are left out here]\n",
            if self.mid_line { "\n" } else { "" },
            self.cut
        );
        let note = self
            .held
            .front()
            .filter(|_| self.cut > 0)
            .map(|next| Delta {
                text: note,
                ..*next
            });
        let going: Vec<_> = note
            .into_iter()
            .chain(std::mem::take(&mut self.held))
            .collect();
        (self.size, self.cut) = (0, 0);
        self.mid_line = going
            .last()
            .map_or(self.mid_line, |last| !last.text.ends_with('\n'));

        going
    }

    pub fn held_bytes(&self) -> usize {
        self.size
    }

    /// From the front, to the start of a line unless the newest is all there is.
    fn trim(&mut self) {
        let mut mid_line = false;
        while self.size + MARGIN > self.cap || mid_line {
            let more = self.held.len() > 1;
            let Some(oldest) = self.held.front_mut() else {
                return;
            };

            let excess = (self.size + MARGIN).saturating_sub(self.cap).max(1);
            let kept = tail(&oldest.text, oldest.text.len().saturating_sub(excess)).len();
            let cut: String = oldest.text.drain(..oldest.text.len() - kept).collect();
            let cut = if more && !cut.ends_with('\n') {
                cut + &std::mem::take(&mut oldest.text)
            } else {
                cut
            };
            (self.size, self.cut) = (self.size - cut.len(), self.cut + cut.len());
            self.held.pop_front_if(|oldest| oldest.text.is_empty());
            mid_line = !cut.ends_with('\n') && self.size > self.cap / 2;
        }
    }
}
