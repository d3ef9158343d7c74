//! The same decoding, redaction and caps for an agent that runs in our own sandbox, whose events need no spool.

use super::clock::Clock;
use super::feed::Feed;
use super::lines::Lines;
use super::outlet::Outlet;
use crate::limits;
use crate::protocol::log::{Event, State};
use crate::protocol::runs::Ending;
use crate::redact::Redactor;
use crate::transcript::Format;

pub struct Listener {
    pipes: [(Lines, Feed); 2],
    outlet: Outlet,
}

impl Listener {
    /// All that it hears is the transcript of that step.
    pub fn new(step: &str) -> Self {
        let mut pipes = [None, Some(Format::Log)].map(|format| {
            (
                Lines::new(),
                Feed::new(Some(step.to_owned()), format, false),
            )
        });
        pipes[0].1.decoder.hide_prompt();
        Self {
            pipes,
            outlet: Outlet::new(
                Redactor::shared(),
                limits::TRANSCRIPT_KB * 1024,
                Clock::new(false),
            ),
        }
    }

    /// 0 for stdout, 1 for stderr.
    pub fn hear(&mut self, pipe: usize, text: &str) -> Vec<Event> {
        let (lines, feed) = &mut self.pipes[pipe];
        feed.read(
            lines
                .push(text.as_bytes())
                .into_iter()
                .chain(lines.early())
                .collect(),
            &mut self.outlet,
        );
        self.events()
    }

    /// With the agent's last verdict.
    pub fn finish(mut self) -> (Vec<Event>, Ending) {
        for (lines, feed) in &mut self.pipes {
            feed.read(lines.finish(), &mut self.outlet);
            feed.finish(State::Cancelled, &mut self.outlet);
        }

        self.outlet.release_all();
        let ending = self.pipes[0]
            .1
            .decoder
            .ending()
            .cloned()
            .unwrap_or_default();
        (
            self.events(),
            Ending {
                error: ending.error.map(|error| self.outlet.redactor.whole(&error)),
                ..ending
            },
        )
    }

    fn events(&mut self) -> Vec<Event> {
        self.outlet
            .drain()
            .iter()
            .filter_map(|ready| serde_json::from_str(&ready.json).ok())
            .collect()
    }
}
