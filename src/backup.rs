//! Writes and reads backups.
//!
//! A backup is one `.tar.gz` that holds a SQLite database at one moment, every file that it refers
//! to, and the secret key. The work here blocks, which is fine in the process of one command.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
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

/// The version of the archive's layout.
const FORMAT: u32 = 1;

// The archive holds these two entries in this order, and then `blobs/<digest>` for each file.
const HEADER_ENTRY: &str = "backup.json";
const DATABASE_ENTRY: &str = "appkiln.db";

/// How many files are read from storage, or written to it, at once.
const CONCURRENT_FILES: usize = 16;

/// The first entry of a backup, which describes it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupHeader {
    format: u32,
    release: String,
    created_at: i64,
    /// The secret key from the data folder. A key that is in the settings is not copied.
    pub secret_key: Option<String>,
    /// A fingerprint of the key that sealed the stored secrets, wherever that key is kept.
    pub key_mark: String,
}

/// Why a backup could not be written or read.
#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this is no backup of appkiln's")]
    NotABackup,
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
    pub header: BackupHeader,
    /// The backup's database, unpacked and migrated.
    pub store: Store,
    /// The files that the backup holds.
    pub blobs: HashSet<Digest>,
    file: File,
}

impl BackupHeader {
    /// Returns the header for a backup that this release makes now.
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

/// Writes a backup of `database` and its files to `output`, using `scratch` for a snapshot.
///
/// The server may be running. Files outlast their last use by the collector's pause, so all those
/// of the snapshot are still there.
pub async fn write(
    database: &Path,
    files: &Files,
    header: &BackupHeader,
    scratch: &Path,
    output: &File,
) -> Result<(), BackupError> {
    let snapshot = scratch.join("snapshot.db");
    Store::snapshot(database, &snapshot).await?;

    let mut archive = tar::Builder::new(GzEncoder::new(output, Compression::fast()));
    append_entry(&mut archive, HEADER_ENTRY, to_json(header).as_bytes())?;
    archive.append_path_with_name(&snapshot, DATABASE_ENTRY)?;

    // Opening the snapshot migrates it, so that waits until it is in the archive.
    let store = Store::open_sqlite(&snapshot).await?;
    let used = files.referenced_digests(&store).await?;
    store.close().await;
    std::fs::remove_file(snapshot)?;

    let mut blobs = stream::iter(used)
        .map(async |digest| files.get(&digest).await.map(|bytes| (digest, bytes)))
        .buffered(CONCURRENT_FILES);
    while let Some((digest, bytes)) = blobs.try_next().await? {
        append_entry(&mut archive, &format!("blobs/{}", digest.as_str()), &bytes)?;
    }

    archive.into_inner()?.finish()?.sync_all()?;
    Ok(())
}

fn append_entry(
    archive: &mut tar::Builder<impl Write>,
    path: &str,
    bytes: &[u8],
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(bytes.len() as u64);
    header.set_mode(0o600);
    archive.append_data(&mut header, path, bytes)
}

impl Backup {
    /// Reads a backup to its end. It unpacks the database to the path `database`, and checks that
    /// and every file.
    pub async fn open(mut file: File, database: &Path) -> Result<Self, BackupError> {
        file.rewind()?;
        let mut archive = tar::Archive::new(GzDecoder::new(&file));
        let mut entries = archive.entries()?;

        let Some(Ok(first_entry)) = entries.next() else {
            return Err(BackupError::NotABackup);
        };
        let header = read_header(first_entry)?;

        let mut database_entry = match entries.next() {
            Some(entry) => entry.map_err(damaged)?,
            None => return Err(damaged(io::ErrorKind::UnexpectedEof.into())),
        };
        io::copy(&mut database_entry, &mut File::create(database)?).map_err(damaged)?;

        let mut blobs = HashSet::new();
        for entry in entries {
            let (digest, _) = read_blob(entry)?;
            blobs.insert(digest);
        }

        // The checksum of the whole archive is at its very end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;

        let store = Store::open_sqlite(database).await?;
        store.check_integrity().await?;
        Ok(Self {
            header,
            store,
            blobs,
            file,
        })
    }

    /// Checks that the backup has every file that its database refers to. `files` must already have
    /// their manifests.
    pub async fn check_complete(&self, files: &Files) -> Result<(), BackupError> {
        let used = files.referenced_digests(&self.store).await?;

        if let Some(missing) = used.difference(&self.blobs).next() {
            let reason = format!("it lacks the file {}", missing.as_str());
            return Err(BackupError::Damaged(reason));
        }
        Ok(())
    }

    /// Stores the backup's files, and reads each one back.
    pub async fn restore_files(&self, files: &Files) -> Result<(), BackupError> {
        // Storage belongs to one database, which is known by its first user.
        if let Some((first_user, _)) = self.store.first_user().await?
            && !files.blobs.claim(first_user.as_str()).await?
        {
            return Err(UpkeepError::Foreign.into());
        }

        (&self.file).rewind()?;
        let mut archive = tar::Archive::new(GzDecoder::new(&self.file));
        // The header and the database come first.
        let blobs = archive.entries()?.skip(2).map(read_blob);

        let restore_blob = async |(_, bytes)| {
            let digest = files.put(bytes).await?;
            files.get(&digest).await?;
            Ok(())
        };
        stream::iter(blobs)
            .try_for_each_concurrent(CONCURRENT_FILES, restore_blob)
            .await?;

        self.check_complete(files).await
    }
}

fn read_header(entry: tar::Entry<'_, impl Read>) -> Result<BackupHeader, BackupError> {
    if *entry.path_bytes() != *HEADER_ENTRY.as_bytes() {
        return Err(BackupError::NotABackup);
    }

    let header: BackupHeader =
        serde_json::from_reader(entry).map_err(|_| BackupError::NotABackup)?;
    if header.format > FORMAT {
        return Err(BackupError::Newer(header.release));
    }
    Ok(header)
}

/// Reads one file from the archive, and checks it against the digest in its name.
fn read_blob(entry: io::Result<tar::Entry<'_, impl Read>>) -> Result<(Digest, Bytes), BackupError> {
    let mut entry = entry.map_err(damaged)?;
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes).map_err(damaged)?;

    let digest = Digest::of(&bytes);
    let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    if name.strip_prefix("blobs/") != Some(digest.as_str()) {
        let reason = format!("{name} is not what its name says");
        return Err(BackupError::Damaged(reason));
    }

    Ok((digest, bytes.into()))
}

/// Blames an I/O error on the backup, unless it says that this machine's disk is full.
fn damaged(error: io::Error) -> BackupError {
    if error.kind() == io::ErrorKind::StorageFull {
        error.into()
    } else {
        BackupError::Damaged(error.to_string())
    }
}
