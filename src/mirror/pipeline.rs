//! The thread that moves events from the sources to the spool, and finally spools the run's ending.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::reader::{SourceReader, Sources, Until};
use super::spool::SpoolWriter;
use crate::limits;
use crate::protocol::runs::Ending;

/// The pause after a pass that found something.
const BUSY_INTERVAL: Duration = Duration::from_millis(2);
/// The pause after a pass that found nothing.
const IDLE_INTERVAL: Duration = Duration::from_millis(100);
/// How long an agent must be silent after its verdict to count as finished. A subagent in the
/// background may still wake it up.
const AGENT_GRACE_PERIOD: Duration = Duration::from_secs(2);

/// A handle to the thread. Dropping it stops the thread without spooling an ending.
pub struct Pipeline(Sender<Ending>);

impl Pipeline {
    /// Starts the thread. It calls `warn` to tell the user what is wrong with their journal.
    pub fn start(sources: Sources, spool: SpoolWriter, warn: fn(&str)) -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || run(sources, spool, &receiver, warn));
        Self(sender)
    }

    /// Tells the thread to finish. `known` is what only the caller knows: the exit code, or that
    /// it was interrupted.
    pub fn finish(&self, known: Ending) {
        let _ = self.0.send(known);
    }
}

fn run(sources: Sources, mut spool: SpoolWriter, stop: &Receiver<Ending>, warn: fn(&str)) {
    let until = sources.until;
    let mut reader = SourceReader::new(sources);
    let Some(known) = read_until(until, &mut reader, &mut spool, stop) else {
        return;
    };

    let start = Instant::now();
    while reader.read_pass(true) && start.elapsed() < limits::MIRROR_LAST_READ_TIMEOUT {
        spool.append(reader.sink.drain());
    }

    let ending = reader.finish(known);
    if let Some(warning) = reader.files.invalid_records_warning() {
        warn(&warning);
    }
    spool.append(reader.sink.drain());
    spool.close(ending);
}

/// Spools events until the sources end or the thread is told to finish. Returns what the caller
/// knows about the ending, or `None` if the [`Pipeline`] was dropped.
fn read_until(
    until: Until,
    reader: &mut SourceReader,
    spool: &mut SpoolWriter,
    stop: &Receiver<Ending>,
) -> Option<Ending> {
    let mut last_activity = Instant::now();

    loop {
        let found = reader.read_pass(false);
        spool.append(reader.sink.drain());

        if found {
            last_activity = Instant::now();
        } else if has_ended(until, reader, last_activity.elapsed()) {
            return Some(Ending::default());
        }

        match stop.recv_timeout(if found { BUSY_INTERVAL } else { IDLE_INTERVAL }) {
            Ok(known) => return Some(known),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}

/// Returns whether to stop reading, now that a pass has found nothing.
fn has_ended(until: Until, reader: &SourceReader, idle_time: Duration) -> bool {
    match until {
        Until::Stopped => false,
        Until::EndOfFile => true,
        Until::JournalEnds => {
            reader.files.has_end_record()
                || (reader.files.has_agent_finished() && idle_time > AGENT_GRACE_PERIOD)
        }
    }
}
