//! What has not been delivered yet: a folder for each run, with a file for each batch. It holds no token.
//!
//! A batch is sealed and numbered before it is first sent, and deleted when the server has it. So whoever sends it again sends
//! the same events under the same number, and the server stores them once.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::outlet::Ready;
use crate::limits;
use crate::protocol::ids::{RunId, SpoolId};
use crate::protocol::runs::{Ending, NewMirror};
use crate::protocol::text::to_json;

const MANIFEST: &str = "run.json";
const ENDING: &str = "end.json";
/// While the server is behind, events gather for this long, which keeps the files few.
const GATHERING: Duration = Duration::from_secs(2);
const BLOCK_BYTES: usize = 4096;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The origin of the server that it is meant for. None for the one on this machine, or whichever comes.
    pub server: Option<String>,
    pub new: NewMirror,
    /// Once the server has made it.
    pub run: Option<RunId>,
}

/// One process has it at a time.
pub struct Spool {
    folder: PathBuf,
    pub manifest: Manifest,
    /// Changes with every new file, and closes when no more will come.
    pub news: watch::Receiver<()>,
    _lock: File,
}

pub struct Writer {
    folder: PathBuf,
    news: watch::Sender<()>,
    gathered: Vec<String>,
    sealed: u64,
    sealed_at: Instant,
    written: usize,
    omitted: u64,
}

impl Spool {
    pub fn create(root: &Path, manifest: Manifest) -> io::Result<(Self, Writer)> {
        let folder = root.join(SpoolId::generate().as_str());
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        let lock = File::open(&folder)?;
        let (news, heard) = watch::channel(());
        lock.lock()?;
        let spool = Self {
            folder: folder.clone(),
            manifest,
            news: heard,
            _lock: lock,
        };
        spool.save()?;

        Ok((
            spool,
            Writer {
                folder,
                news,
                gathered: Vec::new(),
                sealed: 0,
                sealed_at: Instant::now(),
                written: 0,
                omitted: 0,
            },
        ))
    }

    /// Those that no process has, oldest first, and the count of older ones that were deleted to keep the bounds.
    pub fn leftovers(root: &Path) -> (Vec<Self>, usize) {
        let mut folders: Vec<_> = root.read_dir().into_iter().flatten().flatten().collect();
        folders.retain(|entry| entry.file_name().as_encoded_bytes().starts_with(b"spool_"));
        folders.sort_by_key(|entry| std::cmp::Reverse(entry.file_name()));
        let mut kept = Vec::new();
        let mut size = 0;
        let mut deleted = 0;

        for folder in folders.iter().map(fs::DirEntry::path) {
            let Some(lock) = File::open(&folder)
                .ok()
                .filter(|lock| lock.try_lock().is_ok())
            else {
                continue;
            };

            let files = folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .flat_map(|file| file.metadata());
            size += files
                .map(|file| (file.len() as usize).next_multiple_of(BLOCK_BYTES))
                .sum::<usize>();

            if size > limits::SPOOLS_BYTES || kept.len() >= limits::SPOOLS {
                deleted += usize::from(fs::remove_dir_all(&folder).is_ok());
            } else if let Some(manifest) = read(&folder.join(MANIFEST)) {
                kept.insert(
                    0,
                    Self {
                        folder,
                        manifest,
                        news: watch::channel(()).1,
                        _lock: lock,
                    },
                );
            }
        }

        (kept, deleted)
    }

    pub fn id(&self) -> String {
        self.folder
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string()
    }

    pub fn save(&self) -> io::Result<()> {
        write(&self.folder, MANIFEST, &to_json(&self.manifest))
    }

    pub fn is_being_written(&self) -> bool {
        self.news.has_changed().is_ok()
    }

    /// In order.
    pub fn batches(&self) -> io::Result<Vec<u64>> {
        let number = |file: fs::DirEntry| {
            file.file_name()
                .to_str()?
                .strip_suffix(".json")?
                .parse()
                .ok()
        };

        let mut numbers: Vec<u64> = self
            .folder
            .read_dir()?
            .flatten()
            .filter_map(number)
            .collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn batch(&self, number: u64) -> PathBuf {
        self.folder.join(batch_name(number))
    }

    /// None if its mirror was killed.
    pub fn ending(&self) -> Option<Ending> {
        read(&self.folder.join(ENDING))
    }

    /// The manifest goes first, so that what a failure leaves is never sent.
    pub fn remove(&self) {
        let _ = fs::remove_file(self.folder.join(MANIFEST));
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Writer {
    /// What there is no room for, in the bound or on the disk, is counted.
    pub(super) fn add(&mut self, events: Vec<Ready>) {
        for Ready { json, vital } in events {
            if self.written + json.len()
                > if vital {
                    limits::SPOOL_BYTES
                } else {
                    limits::SPOOL_TEXT_BYTES
                }
            {
                self.omitted += 1;
                continue;
            }

            self.written += json.len();
            self.gathered.push(json);

            if self.gathered.len() == limits::BATCH_EVENTS {
                self.seal();
            }
        }

        let behind = self.folder.join(batch_name(self.sealed)).exists();
        if !self.gathered.is_empty() && (!behind || self.sealed_at.elapsed() > GATHERING) {
            self.written += if behind { BLOCK_BYTES } else { 0 };
            self.seal();
        }
    }

    pub(super) fn end(mut self, mut ending: Ending) {
        if !self.gathered.is_empty() {
            self.seal();
        }
        ending.omitted_events += self.omitted;
        let _ = write(&self.folder, ENDING, &to_json(&ending));
    }

    fn seal(&mut self) {
        let events = std::mem::take(&mut self.gathered);
        match write(
            &self.folder,
            &batch_name(self.sealed + 1),
            &format!(r#"{{"events":[{}]}}"#, events.join(",")),
        ) {
            Ok(()) => (self.sealed, self.sealed_at) = (self.sealed + 1, Instant::now()),
            Err(_) => self.omitted += events.len() as u64,
        }

        self.news.send_replace(());
    }
}

fn batch_name(number: u64) -> String {
    format!("{number:08}.json")
}

/// Whole or not at all.
fn write(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&file, text)?;
    Ok(file.persist(folder.join(name)).map(drop)?)
}

fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
