//! Stores undelivered events on disk: a folder for each run, and a file for each batch.
//!
//! A batch is numbered and written before it is first sent, and deleted once the server has it. So
//! any process that sends it again sends the same events under the same number, and the server
//! stores them once. A spool holds no token.
//!
//! The files are a stored format, because a later release may deliver what this one left.

use std::cmp::Reverse;
use std::fs::{self, DirEntry, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::sync::watch;

use super::events::SerializedEvent;
use crate::limits;
use crate::protocol::ids::{RunId, SpoolId};
use crate::protocol::runs::{Ending, NewMirror};
use crate::protocol::text::to_json;

const MANIFEST_FILE: &str = "run.json";
const ENDING_FILE: &str = "end.json";
/// While the server is behind, events are collected for this long, which keeps the files few.
const BATCH_DELAY: Duration = Duration::from_secs(2);
/// The disk space that even the smallest file takes.
const BLOCK_BYTES: usize = 4096;

/// Says which run a spool's events belong to.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The origin of the server that the spool is meant for. `None` means the one on this machine,
    /// or whichever server a later mirror uses.
    pub server: Option<String>,
    /// The request that creates the run.
    #[serde(rename = "new")]
    pub request: NewMirror,
    /// The run, once the server has created it.
    pub run: Option<RunId>,
}

/// The reading side of a run's spool. A file lock keeps it to one process at a time.
pub struct Spool {
    folder: PathBuf,
    pub manifest: Manifest,
    /// Changes with every new batch, and closes when no more will come.
    updates: watch::Receiver<()>,
    _lock: File,
}

/// The writing side of a run's spool.
pub struct SpoolWriter {
    folder: PathBuf,
    updates: watch::Sender<()>,
    /// The events of the next batch, as JSON.
    pending: Vec<String>,
    /// The number of the last batch that was written. The first is 1.
    last_batch: u64,
    last_batch_at: Instant,
    written_bytes: usize,
    omitted_events: u64,
}

impl Spool {
    /// Creates a new spool under `root`, accessible only to its owner.
    pub fn create(root: &Path, manifest: Manifest) -> io::Result<(Self, SpoolWriter)> {
        let folder = root.join(SpoolId::generate().as_str());
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        let lock = File::open(&folder)?;
        lock.lock()?;

        let (sender, receiver) = watch::channel(());
        let spool = Self {
            folder: folder.clone(),
            manifest,
            updates: receiver,
            _lock: lock,
        };
        spool.save_manifest()?;

        let writer = SpoolWriter {
            folder,
            updates: sender,
            pending: Vec::new(),
            last_batch: 0,
            last_batch_at: Instant::now(),
            written_bytes: 0,
            omitted_events: 0,
        };
        Ok((spool, writer))
    }

    /// Locks and returns the spools that no process holds, oldest first. It deletes the oldest of
    /// them as far as the limits on size and number require, and also returns how many that were.
    pub fn claim_leftovers(root: &Path) -> (Vec<Self>, usize) {
        let mut entries = list_folder(root);
        entries.retain(|entry| entry.file_name().as_encoded_bytes().starts_with(b"spool_"));
        // Ids sort by their time of creation.
        entries.sort_by_key(|entry| Reverse(entry.file_name()));

        let mut spools = Vec::new();
        let mut total_bytes = 0;
        let mut deleted = 0;

        for folder in entries.iter().map(DirEntry::path) {
            let Ok(lock) = File::open(&folder) else {
                continue;
            };
            if lock.try_lock().is_err() {
                continue;
            }

            total_bytes += disk_usage(&folder);
            if total_bytes > limits::SPOOLS_BYTES || spools.len() >= limits::SPOOLS {
                if fs::remove_dir_all(&folder).is_ok() {
                    deleted += 1;
                }
            } else if let Some(manifest) = read_json(&folder.join(MANIFEST_FILE)) {
                // A leftover has no writer, so its channel is closed from the start.
                let (_, updates) = watch::channel(());
                spools.push(Self {
                    folder,
                    manifest,
                    updates,
                    _lock: lock,
                });
            }
        }

        spools.reverse();
        (spools, deleted)
    }

    /// Returns the spool's id, which is also its producer id on the server.
    pub fn id(&self) -> String {
        let name = self.folder.file_name().unwrap_or_default();
        name.display().to_string()
    }

    /// Writes the manifest to disk.
    pub fn save_manifest(&self) -> io::Result<()> {
        write_atomically(&self.folder, MANIFEST_FILE, &to_json(&self.manifest))
    }

    /// Returns whether more batches may still be added.
    pub fn is_being_written(&self) -> bool {
        self.updates.has_changed().is_ok()
    }

    /// Returns a receiver that changes with every new batch, and closes when no more will come.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.updates.clone()
    }

    /// Returns a future that resolves when no more batches will be added.
    pub fn writer_closed(&self) -> impl Future<Output = ()> + use<> {
        let mut updates = self.subscribe();
        async move { while updates.changed().await.is_ok() {} }
    }

    /// Returns the numbers of the undelivered batches, in order and without gaps.
    pub fn pending_batches(&self) -> io::Result<Vec<u64>> {
        // A listing that races with the writer may show a batch and miss the one before it. A
        // second listing cannot miss anything up to the last batch of the first.
        let Some(last) = self.list_batches()?.pop() else {
            return Ok(Vec::new());
        };

        let mut numbers = self.list_batches()?;
        numbers.retain(|number| *number <= last);
        Ok(numbers)
    }

    /// Reads a batch, which is the body of a request to publish events.
    pub fn read_batch(&self, number: u64) -> io::Result<Vec<u8>> {
        fs::read(self.folder.join(batch_file(number)))
    }

    /// Deletes a batch that needs no more sending.
    pub fn delete_batch(&self, number: u64) -> io::Result<()> {
        fs::remove_file(self.folder.join(batch_file(number)))
    }

    /// Returns how the run ended, or `None` if its mirror was killed before it could say.
    pub fn ending(&self) -> Option<Ending> {
        read_json(&self.folder.join(ENDING_FILE))
    }

    /// Deletes the spool. The manifest goes first, so that what a failure leaves is never sent.
    pub fn delete(&self) {
        let _ = fs::remove_file(self.folder.join(MANIFEST_FILE));
        let _ = fs::remove_dir_all(&self.folder);
    }

    fn list_batches(&self) -> io::Result<Vec<u64>> {
        let entries = self.folder.read_dir()?.flatten();
        let mut numbers: Vec<_> = entries.filter_map(|entry| batch_number(&entry)).collect();

        numbers.sort_unstable();
        Ok(numbers)
    }
}

impl SpoolWriter {
    /// Adds events. Those that exceed the spool's limit or cannot be written are only counted.
    pub(super) fn append(&mut self, events: Vec<SerializedEvent>) {
        for SerializedEvent { json, essential } in events {
            let limit = if essential {
                limits::SPOOL_BYTES
            } else {
                limits::SPOOL_TEXT_BYTES
            };
            if self.written_bytes + json.len() > limit {
                self.omitted_events += 1;
                continue;
            }

            self.written_bytes += json.len();
            self.pending.push(json);
            if self.pending.len() == limits::BATCH_EVENTS {
                self.write_batch();
            }
        }

        if self.pending.is_empty() {
            return;
        }

        let server_is_behind = self.folder.join(batch_file(self.last_batch)).exists();
        if !server_is_behind {
            self.write_batch();
        } else if self.last_batch_at.elapsed() > BATCH_DELAY {
            // This file will stay on the disk for a while, so its overhead counts.
            self.written_bytes += BLOCK_BYTES;
            self.write_batch();
        }
    }

    /// Writes the last batch and the run's ending.
    pub(super) fn close(mut self, mut ending: Ending) {
        if !self.pending.is_empty() {
            self.write_batch();
        }

        ending.omitted_events += self.omitted_events;
        let _ = write_atomically(&self.folder, ENDING_FILE, &to_json(&ending));
    }

    fn write_batch(&mut self) {
        let events = std::mem::take(&mut self.pending);
        let body = format!(r#"{{"events":[{}]}}"#, events.join(","));
        let number = self.last_batch + 1;

        if write_atomically(&self.folder, &batch_file(number), &body).is_ok() {
            self.last_batch = number;
            self.last_batch_at = Instant::now();
        } else {
            self.omitted_events += events.len() as u64;
        }

        self.updates.send_replace(());
    }
}

fn batch_file(number: u64) -> String {
    format!("{number:08}.json")
}

fn batch_number(entry: &DirEntry) -> Option<u64> {
    let name = entry.file_name();
    name.to_str()?.strip_suffix(".json")?.parse().ok()
}

/// Returns the entries of a folder that can be read.
fn list_folder(folder: &Path) -> Vec<DirEntry> {
    match folder.read_dir() {
        Ok(entries) => entries.flatten().collect(),
        Err(_) => Vec::new(),
    }
}

fn disk_usage(folder: &Path) -> usize {
    list_folder(folder)
        .iter()
        .flat_map(DirEntry::metadata)
        .map(|metadata| (metadata.len() as usize).next_multiple_of(BLOCK_BYTES))
        .sum()
}

fn write_atomically(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let file = NamedTempFile::new_in(folder)?;
    fs::write(&file, text)?;
    file.persist(folder.join(name))?;
    Ok(())
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
