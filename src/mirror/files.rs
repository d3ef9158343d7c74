//! Every file that a mirror opens: the root journal, the children named there, and transcripts in the run's own folder.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::feed::Feed;
use super::journal::{Journal, Wish};
use super::outlet::{Change, Outlet};
use super::tail::{self, Tail};
use crate::limits;
use crate::protocol::log::{Body, State};
use crate::protocol::runs::Ending;
use crate::transcript::Format;

/// Between looks at the files of what has finished, for a writer that was late.
const REST: Duration = Duration::from_secs(5);

pub struct Files {
    folder: PathBuf,
    /// The root first. A child joins at the end, and so is read in the same pass.
    journals: Vec<Source>,
    named: HashSet<PathBuf>,
    omitted_children: u64,
    transcripts: HashMap<String, (Tail, Feed)>,
    rested: Instant,
}

struct Source {
    /// A Claude Code history has its subagents' after its own.
    tails: Vec<Tail>,
    journal: Journal,
}

impl Files {
    /// What the root holds before `from` is an earlier run's.
    pub fn new(root: &Path, from: u64, format: Option<Format>) -> Self {
        let root = std::path::absolute(root).unwrap_or(root.to_owned());
        let is_history = root.to_string_lossy().contains("/.claude/projects/");
        let format = format.or(is_history.then_some(Format::ClaudeCodeHistory));
        let source = Source {
            tails: vec![Tail::new(root.clone(), None, u64::MAX).from(from)],
            journal: Journal::root(format),
        };

        Self {
            folder: root.parent().unwrap_or(&root).to_owned(),
            journals: vec![source],
            named: HashSet::from([identity(&root)]),
            omitted_children: 0,
            transcripts: HashMap::new(),
            rested: Instant::now(),
        }
    }

    /// One pass, which says whether it found anything. A read that fails is tried again in the next.
    pub fn read(&mut self, all: bool, outlet: &mut Outlet) -> bool {
        let all = all || self.rested.elapsed() > REST;
        if all {
            self.rested = Instant::now();
        }

        let mut found = false;
        let mut index = 0;
        while index < self.journals.len() {
            if all || self.journals[index].journal.ending.is_none() {
                found |= self.read_journal(index, false, outlet);
            }
            index += 1;
        }

        for (step, (tail, feed)) in &mut self.transcripts {
            if (all || outlet.known(step).is_some_and(|step| step.state.is_open()))
                && let Ok(Some(pieces)) = tail.read()
            {
                feed.read(pieces, outlet);
                found = true;
            }
        }

        found
    }

    /// Takes last lines that have no line end, which may name more files.
    pub fn read_last_lines(&mut self, outlet: &mut Outlet) {
        let mut index = 0;
        while index < self.journals.len() {
            self.read_journal(index, true, outlet);
            index += 1;
        }
    }

    /// Whether the root has an end record, and whether it is an agent's that has given its verdict.
    pub fn seems_over(&self) -> (bool, bool) {
        let root = &self.journals[0].journal;
        (
            root.ending.is_some(),
            !root.has_records && root.feed.decoder.seems_over(),
        )
    }

    pub fn ending(&self) -> Option<Ending> {
        self.journals[0].journal.verdict()
    }

    /// For the journals' author, if any line was meant as a record and is none.
    pub fn slips(&self) -> Option<String> {
        let all = || {
            self.journals
                .iter()
                .filter_map(|source| source.journal.slips.as_ref())
        };
        let first = &all().next()?.1;
        let count = all().map(|slips| slips.0).sum::<u64>();

        Some(format!(
            "{count} of the journal's lines could not be read as records, and went to the log. One is {first}"
        ))
    }

    pub fn finish(&mut self, outcome: State, outlet: &mut Outlet) {
        let mut steps: Vec<_> = self.transcripts.keys().cloned().collect();
        steps.sort();
        steps
            .iter()
            .for_each(|step| self.settle(step, true, outlet));

        if self.omitted_children > 0 {
            let text = format!(
                "[{} more child journals are left out]\n",
                self.omitted_children
            );
            self.journals[0]
                .journal
                .feed
                .say(None, None, Body::Log { text }, outlet);
        }

        for Source { tails, journal } in self.journals.iter_mut().rev() {
            if let Some(note) =
                unreadable(&mut tails[0], "journal").filter(|_| journal.owner.is_some())
            {
                journal.feed.decoder.log(note);
            }
            journal.finish(outcome, outlet);
        }
    }

    fn read_journal(&mut self, index: usize, last: bool, outlet: &mut Outlet) -> bool {
        let mut found = false;
        let mut file = 0;
        while let Some(tail) = self.journals[index].tails.get_mut(file) {
            let pieces = tail.read().ok().flatten();
            let path = tail.path.clone();
            found |= pieces.is_some();
            let pieces: Vec<_> = pieces
                .into_iter()
                .flatten()
                .chain(if last { tail.finish() } else { Vec::new() })
                .collect();
            let own = index == 0
                || pieces.is_empty()
                || identity(&path).starts_with(identity(&self.folder));

            for piece in pieces {
                if let Some(wish) = self.journals[index].journal.take(piece, own, outlet) {
                    self.grant(wish, path.parent().unwrap_or(&path), outlet);
                }
            }

            self.journals[index].journal.feed.pass(outlet);
            // A subagent's rows must come after the call that started it.
            if file == 0
                && !found
                && self.journals[index].journal.feed.decoder.format()
                    == Some(Format::ClaudeCodeHistory)
            {
                self.find_subagents(index, &path);
            }

            file += 1;
        }

        found
    }

    fn grant(&mut self, wish: Wish, from: &Path, outlet: &mut Outlet) {
        match wish {
            Wish::Step {
                at,
                id,
                change,
                transcript,
            } => {
                let known = outlet.known(&id).map(|step| step.attempt);
                let retried = known.is_some() && change.attempt > known;
                let superseded = change.attempt.is_some() && change.attempt < known;
                let path = transcript
                    .map(|path| from.join(path))
                    .filter(|_| !superseded);
                let moved = path.as_ref().is_some_and(|path| {
                    self.transcripts
                        .get(&id)
                        .is_none_or(|(tail, _)| tail.path != *path)
                });

                let ends = change.state.is_some_and(|state| !state.is_open()) && !superseded;

                if moved {
                    self.settle(&id, true, outlet);
                }

                // The end of a step comes after its transcript, even if that is first named here.
                if !ends || retried || known.is_none() && moved {
                    outlet.step(
                        at,
                        &id,
                        Change {
                            state: change.state.filter(|_| !ends),
                            ..change.clone()
                        },
                    );
                }

                if let Some(path) = path.filter(|_| moved && outlet.known(&id).is_some()) {
                    let tail = Tail::new(path, Some(self.folder.clone()), outlet.cap as u64);
                    self.transcripts
                        .insert(id.clone(), (tail, Feed::new(Some(id.clone()), None, true)));
                } else if let Some((tail, _)) = self.transcripts.get_mut(&id).filter(|_| retried) {
                    tail.forget();
                }

                if ends {
                    self.settle(&id, false, outlet);
                    outlet.step(at, &id, change);
                }
            }
            Wish::Child { at, path, change } => {
                let path = from.join(path);
                if self.admit(&path) {
                    let id = format!("journal:{}", self.journals.len());
                    let prefix = format!("{}/", self.journals.len());
                    outlet.step(at, &id, change);
                    self.journals.push(Source {
                        tails: vec![Tail::new(path, None, u64::MAX)],
                        journal: Journal::child(id, prefix),
                    });
                }
            }
        }
    }

    /// Each file once, so that no journal can be its own child.
    fn admit(&mut self, path: &Path) -> bool {
        let path = identity(path);
        let new = !self.named.contains(&path);
        let room = self.named.len() <= limits::CHILD_JOURNALS;
        self.omitted_children += u64::from(new && !room);
        new && room && self.named.insert(path)
    }

    /// Reads a transcript to its end. `for_good` also says if it could not be read.
    fn settle(&mut self, step: &str, for_good: bool, outlet: &mut Outlet) {
        let Some((tail, feed)) = self.transcripts.get_mut(step) else {
            return;
        };

        // A file that was written anew is more likely the next attempt's, and is left to the next pass.
        for pieces in std::iter::from_fn(|| {
            if for_good {
                tail.read()
            } else {
                tail.read_on()
            }
            .ok()?
        })
        .take(limits::TRANSCRIPT_KB_RANGE.end() / 1024 + 1)
        {
            feed.read(pieces, outlet);
        }

        feed.read(tail.finish(), outlet);
        if let Some(note) = unreadable(tail, "transcript").filter(|_| for_good) {
            feed.decoder.log(note);
        }

        feed.finish(State::Cancelled, outlet);
    }

    /// They are in `<session>/subagents/`, each with a note of the call that started it.
    fn find_subagents(&mut self, index: usize, history: &Path) {
        let within = history.parent().map(Path::to_owned);
        let folder = history.with_extension("").join("subagents");
        let mut paths: Vec<_> = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        paths.sort();

        for path in paths {
            let agent = path.file_name().and_then(|name| {
                name.to_str()?
                    .strip_prefix("agent-")?
                    .strip_suffix(".jsonl")
            });
            let Some(agent) = agent.filter(|_| !self.named.contains(&identity(&path))) else {
                continue;
            };

            let note = tail::open(&path.with_extension("meta.json"), within.as_deref()).ok();
            let note = note.and_then(|note| {
                serde_json::from_reader::<_, serde_json::Value>(io::BufReader::new(
                    note.take(1 << 16),
                ))
                .ok()
            });

            if let Some(call) = note
                .as_ref()
                .and_then(|note| note["toolUseId"].as_str())
                .filter(|_| self.admit(&path))
            {
                self.journals[index]
                    .journal
                    .feed
                    .decoder
                    .introduce(agent, call);
                self.journals[index]
                    .tails
                    .push(Tail::new(path.clone(), within.clone(), u64::MAX));
            }
        }
    }
}

/// Even for a file that does not exist yet.
fn identity(path: &Path) -> PathBuf {
    let by_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize()
        .ok()
        .or_else(by_folder)
        .unwrap_or(path.to_owned())
}

/// Only for a file of which nothing was ever read.
fn unreadable(tail: &mut Tail, what: &str) -> Option<String> {
    let error = tail.is_unread().then(|| tail.read().err())??;
    Some(format!(
        "[the {what} {} was not read: {error}]\n",
        tail.path.file_name()?.display()
    ))
}
