//! A backup: one .tar.gz of a SQLite database at one moment, every file that it refers to, and the secret key.
//!
//! Its work blocks, which is fine in the process of one command.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::blob::BlobError;
use crate::files::{Files, UpkeepError};
use crate::protocol::ids::{Digest, now_millis};
use crate::protocol::text::to_json;
use crate::store::{Store, StoreError};

const FORMAT: u32 = 1;
/// In this order, and then `blobs/<digest>`.
const HEAD: &str = "backup.json";
const DATABASE: &str = "appkiln.db";
const AT_ONCE: usize = 16;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    format: u32,
    release: String,
    created_at: i64,
    /// The data folder's. One that is in the settings stays there.
    pub secret_key: Option<String>,
    /// Tells the key that sealed what is stored, whichever it is.
    pub key_mark: String,
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this is no backup of appkiln's")]
    Foreign,
    #[error("this backup was made by a newer appkiln; restore it with release {0} or a later one")]
    Newer(String),
    #[error("the backup is damaged or cut short: {0}")]
    Damaged(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error(transparent)]
    Upkeep(#[from] UpkeepError),
}

/// A backup that has been read to its end and found whole.
pub struct Backup {
    pub head: Head,
    /// Its database, unpacked and brought up to date.
    pub store: Store,
    pub blobs: HashSet<Digest>,
    file: File,
}

impl Head {
    pub fn new(secret_key: Option<String>, key_mark: String) -> Self {
        Self {
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            created_at: now_millis(),
            secret_key,
            key_mark,
        }
    }
}

/// The server may be running. Files outlast their last use by the collector's pause, so those of the snapshot are all there.
pub async fn write(
    database: &Path,
    files: &Files,
    head: &Head,
    scratch: &Path,
    to: &File,
) -> Result<(), BackupError> {
    let snapshot = scratch.join("snapshot.db");
    let mut archive = tar::Builder::new(GzEncoder::new(to, Compression::fast()));
    Store::snapshot(database, &snapshot).await?;
    append(&mut archive, HEAD, to_json(head).as_bytes())?;
    archive.append_path_with_name(&snapshot, DATABASE)?;
    let store = Store::sqlite(&snapshot).await?;
    let used = files.used(&store).await?;
    store.close().await;
    std::fs::remove_file(snapshot)?;
    let mut blobs = stream::iter(used)
        .map(async |digest| files.get(&digest).await.map(|bytes| (digest, bytes)))
        .buffered(AT_ONCE);
    while let Some((digest, bytes)) = blobs.try_next().await? {
        append(&mut archive, &format!("blobs/{}", digest.as_str()), &bytes)?;
    }

    Ok(archive.into_inner()?.finish()?.sync_all()?)
}

fn append(archive: &mut tar::Builder<impl io::Write>, path: &str, bytes: &[u8]) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(bytes.len() as u64);
    header.set_mode(0o600);
    archive.append_data(&mut header, path, bytes)
}

impl Backup {
    /// Unpacks its database as `database`, and checks that and every file.
    pub async fn open(mut file: File, database: &Path) -> Result<Self, BackupError> {
        file.rewind()?;
        let mut archive = tar::Archive::new(GzDecoder::new(&file));
        let mut entries = archive.entries()?;
        let first = entries
            .next()
            .and_then(Result::ok)
            .filter(|entry| *entry.path_bytes() == *HEAD.as_bytes());
        let head: Head = first
            .and_then(|entry| serde_json::from_reader(entry).ok())
            .ok_or(BackupError::Foreign)?;
        if head.format > FORMAT {
            return Err(BackupError::Newer(head.release));
        }

        let mut second = entries
            .next()
            .ok_or(io::ErrorKind::UnexpectedEof.into())
            .flatten()
            .map_err(damaged)?;
        io::copy(&mut second, &mut File::create(database)?).map_err(damaged)?;
        let blobs = entries
            .map(|entry| blob(entry).map(|(digest, _)| digest))
            .collect::<Result<_, _>>()?;

        // The checksum of the whole is at its very end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
        let store = Store::sqlite(database).await?;
        store.check_whole().await?;

        Ok(Self {
            head,
            store,
            blobs,
            file,
        })
    }

    /// Whether it has every file that its database refers to. `files` must have their manifests.
    pub async fn check_complete(&self, files: &Files) -> Result<(), BackupError> {
        match files
            .used(&self.store)
            .await?
            .difference(&self.blobs)
            .next()
        {
            Some(missing) => Err(BackupError::Damaged(format!(
                "it lacks the file {}",
                missing.as_str()
            ))),
            None => Ok(()),
        }
    }

    /// Stores its files, and reads each back.
    pub async fn restore_files(&self, files: &Files) -> Result<(), BackupError> {
        if let Some((founder, _)) = self.store.founder().await?
            && !files.blobs.claim(founder.as_str()).await?
        {
            return Err(UpkeepError::Foreign.into());
        }

        (&self.file).rewind()?;
        let mut archive = tar::Archive::new(GzDecoder::new(&self.file));
        let store = async |(_, bytes)| Ok(files.get(&files.put(bytes).await?).await.map(drop)?);
        stream::iter(archive.entries()?.skip(2).map(blob))
            .try_for_each_concurrent(AT_ONCE, store)
            .await?;

        self.check_complete(files).await
    }
}

fn blob(entry: io::Result<tar::Entry<'_, impl Read>>) -> Result<(Digest, Bytes), BackupError> {
    let mut entry = entry.map_err(damaged)?;
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes).map_err(damaged)?;
    let digest = Digest::of(&bytes);
    let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    if name.strip_prefix("blobs/") != Some(digest.as_str()) {
        return Err(BackupError::Damaged(format!(
            "{name} is not what its name says"
        )));
    }

    Ok((digest, bytes.into()))
}

fn damaged(error: io::Error) -> BackupError {
    if error.kind() == io::ErrorKind::StorageFull {
        error.into()
    } else {
        BackupError::Damaged(error.to_string())
    }
}
