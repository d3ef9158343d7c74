//! The thread that takes what the sources have to the spool, and at the end writes the terminal report there.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::clock::Clock;
use super::feed::Feed;
use super::files::Files;
use super::inbox::{Chunk, Inbox};
use super::lines::Lines;
use super::outlet::Outlet;
use super::spool::Writer;
use crate::limits;
use crate::protocol::log::{State, Status};
use crate::protocol::runs::{Ending, Verdict};
use crate::redact::Redactor;
use crate::transcript::Format;

const PAUSE: Duration = Duration::from_millis(100);
/// After an agent's verdict, a background subagent may still make it speak again.
const AFTERTHOUGHT: Duration = Duration::from_secs(2);

pub struct Sources {
    pub output: Option<Inbox>,
    pub journal: PathBuf,
    /// How much of it was there before the command.
    pub journal_from: u64,
    /// Of the output, or else of the journal.
    pub format: Option<Format>,
    pub transcript_bytes: usize,
    pub until: Until,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Told,
    /// The journal has been read once.
    Read,
    /// The journal says that it is over.
    Over,
}

/// Dropping it stops the thread, with no report.
pub struct Pipeline(mpsc::Sender<Ending>);

/// The sources, with all that has been made of them so far.
pub struct Reading {
    output: Inbox,
    pipes: [(Lines, Feed); 2],
    files: Files,
    /// Whether a pass has found nothing. What comes after that was written while the mirror ran.
    caught_up: bool,
    pub outlet: Outlet,
}

impl Pipeline {
    /// `note` tells the user what is wrong with their journal.
    pub fn start(sources: Sources, spool: Writer, note: fn(&str)) -> Self {
        let (tell, told) = mpsc::channel();
        std::thread::spawn(move || run(sources, spool, &told, note));
        Self(tell)
    }

    /// With what only the caller knows: the exit code, or that it was interrupted.
    pub fn finish(&self, known: Ending) {
        let _ = self.0.send(known);
    }
}

fn run(sources: Sources, mut spool: Writer, told: &mpsc::Receiver<Ending>, note: fn(&str)) {
    let until = sources.until;
    let mut reading = Reading::new(sources);
    let mut quiet_since = Instant::now();
    let known = loop {
        let found = reading.pass(false);
        spool.add(reading.outlet.drain());
        quiet_since = if found { Instant::now() } else { quiet_since };
        let (ended, answered) = reading.files.seems_over();

        if !found
            && (until == Until::Read
                || until == Until::Over
                    && (ended || answered && quiet_since.elapsed() > AFTERTHOUGHT))
        {
            break Ending::default();
        }

        match told.recv_timeout(if found {
            Duration::from_millis(2)
        } else {
            PAUSE
        }) {
            Ok(known) => break known,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    };

    let start = Instant::now();
    while reading.pass(true) && start.elapsed() < limits::MIRROR_LAST_READ {
        spool.add(reading.outlet.drain());
    }

    let ending = reading.finish(known);
    reading.files.slips().iter().for_each(|slips| note(slips));
    spool.add(reading.outlet.drain());
    spool.end(ending);
}

impl Reading {
    pub fn new(
        Sources {
            output,
            journal,
            journal_from,
            format,
            transcript_bytes,
            ..
        }: Sources,
    ) -> Self {
        let clock = Clock::new(output.is_none());
        Self {
            caught_up: false,
            files: Files::new(&journal, journal_from, format.filter(|_| output.is_none())),
            output: output.unwrap_or_default(),
            pipes: [format, Some(Format::Log)]
                .map(|format| (Lines::new(), Feed::new(None, format, false))),
            outlet: Outlet::new(Redactor::shared(), transcript_bytes, clock),
        }
    }

    /// Whether it found anything. `all` also looks at the files of what has finished.
    pub fn pass(&mut self, all: bool) -> bool {
        let was_replaying = self.outlet.clock.is_replaying;
        self.outlet.clock.is_replaying = was_replaying && !self.caught_up;

        let found = self.read_output(16) | self.files.read(all, &mut self.outlet);
        if !found {
            self.caught_up = true;
            // A journal that never grows is a recording to its end.
            self.outlet.clock.is_replaying = was_replaying;
        }

        found
    }

    fn read_output(&mut self, chunks: usize) -> bool {
        let mut found = false;
        for Chunk {
            pipe, lost, bytes, ..
        } in std::iter::from_fn(|| self.output.next()).take(chunks)
        {
            let (lines, feed) = &mut self.pipes[pipe];
            if lost > 0 {
                lines.skip(lost);
            }

            feed.read(
                lines
                    .push(&bytes)
                    .into_iter()
                    .chain(lines.early())
                    .collect(),
                &mut self.outlet,
            );

            found = true;
        }

        found
    }

    /// The last of the log and the transcripts, then the final steps. Gives the report.
    pub fn finish(&mut self, known: Ending) -> Ending {
        self.output.shrink(self.outlet.cap);
        self.read_output(usize::MAX);

        for (pipe, (lines, feed)) in self.pipes.iter_mut().enumerate() {
            Some(self.output.lost(pipe))
                .filter(|lost| *lost > 0)
                .into_iter()
                .for_each(|lost| lines.skip(lost));
            feed.read(lines.finish(), &mut self.outlet);
        }

        self.files.read_last_lines(&mut self.outlet);
        let ending = self.report(known);
        let outcome = match ending.judge().status {
            Status::Succeeded => State::Succeeded,
            Status::Cancelled => State::Cancelled,
            _ => State::Failed,
        };

        self.outlet.release_all();
        self.pipes
            .iter_mut()
            .for_each(|(_, feed)| feed.finish(outcome, &mut self.outlet));
        self.files.finish(outcome, &mut self.outlet);
        self.outlet.release_all();

        Ending {
            omitted_events: self.outlet.omitted,
            ..ending
        }
    }

    /// The journal speaks for the whole command, but it cannot make a success of an agent's failure.
    fn report(&self, known: Ending) -> Ending {
        let journal = self.files.ending();
        let agent = self.pipes[0].1.decoder.ending().cloned();
        let link = journal
            .as_ref()
            .and_then(|ending| ending.pull_request_url.clone());
        let said = [
            Some(known.clone()).filter(|known| known.verdict.is_some()),
            journal,
            agent,
        ];
        let failure = said
            .iter()
            .flatten()
            .find(|ending| ending.verdict != Some(Verdict::Succeeded));
        let Ending {
            verdict,
            reason,
            error,
            ..
        } = failure
            .or(said.iter().flatten().next())
            .cloned()
            .unwrap_or_default();
        let [reason, error, pull_request_url] = [reason, error, link].map(|text| {
            text.map(|text| {
                crate::protocol::text::excerpt(
                    &self.outlet.redactor.whole(&text),
                    limits::PROBLEM_CHARS - 50,
                )
            })
        });

        Ending {
            exit_code: known.exit_code,
            verdict,
            reason,
            error,
            pull_request_url,
            omitted_events: 0,
        }
    }
}
