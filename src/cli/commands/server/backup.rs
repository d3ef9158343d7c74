//! `appkiln backup`, `restore` and `move`. A move is a backup that is restored at once.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use secrecy::{ExposeSecret, SecretString};
use tempfile::{NamedTempFile, TempDir};

use crate::backup::{self, Backup, BackupHeader};
use crate::cli::host::data_folder::{self, DATABASE, SECRET_KEY};
use crate::cli::host::log::open_store;
use crate::cli::host::node;
use crate::cli::output;
use crate::cli::paths::Paths;
use crate::config::{self, Config, Folders};
use crate::files::Files;
use crate::store::Store;
use crate::token::Vault;

/// Writes a backup to a new file, which appears only once all of it has been read back.
pub async fn backup(paths: &Paths, destination: &Path) -> Result<()> {
    let (config, folders) = paths.load_config()?;
    ensure!(
        !destination.exists(),
        "{} exists; name a new file",
        destination.display()
    );

    let destination = std::path::absolute(destination)?;
    let folder = destination.parent().unwrap_or(&destination);
    let file = NamedTempFile::new_in(folder)
        .map_err(|error| anyhow!("cannot write {}: {}", destination.display(), error.kind()))?;
    let scratch = tempfile::tempdir_in(folder)?;

    let backup = write_and_verify(&config, &folders, file.reopen()?, &scratch).await?;
    backup.store.close().await;
    file.persist_noclobber(&destination)?;

    output::note(&format!(
        "{} holds the database and {} files, and all of it reads back.",
        destination.display(),
        backup.blobs.len()
    ));
    output::note(match backup.header.secret_key {
        Some(_) => "It holds the secret key too, so keep it private.",
        None => "It does not hold your settings. Keep their `secret_key`: restoring needs it.",
    });
    Ok(())
}

/// Restores a backup into the empty database and the storage that the settings name.
pub async fn restore(paths: &Paths, source: &Path) -> Result<()> {
    let (config, folders) = paths.load_config()?;
    let file = File::open(source)
        .map_err(|error| anyhow!("cannot read the backup {}: {error}", source.display()))?;

    data_folder::create(&folders.data)?;
    check_target_is_empty(&config, &folders).await?;

    let scratch = tempfile::tempdir_in(&folders.data)?;
    let backup = Backup::open(file, &scratch.path().join(DATABASE)).await?;
    restore_into(backup, &scratch, &config, &folders).await
}

/// Copies this server's data to the database and storage that `settings` names. The old data stays
/// as it is.
pub async fn move_to(paths: &Paths, settings: &Path) -> Result<()> {
    let (config, folders) = paths.load_config()?;
    // Environment variables describe the server as it is now, so they do not apply to the target.
    let target = config::load(Some(settings), std::iter::empty())?;

    ensure!(
        target.database_url.is_some(),
        "{} must set `database_url`, to the PostgreSQL to move to",
        settings.display()
    );
    ensure!(
        data_folder::running_server(&folders.data).is_none(),
        "stop the server first: what it wrote from now on would be left behind"
    );
    check_source_is_sqlite(&config, &folders)?;

    let key = node::secret_key(&config, &folders)?;
    let key_file = folders.data.join(SECRET_KEY).display().to_string();
    check_has_key(&target, &key_fingerprint(&key), &key_file)?;
    check_target_is_empty(&target, &folders).await?;

    let scratch = tempfile::tempdir_in(&folders.data)?;
    let file = tempfile::tempfile_in(&scratch)?;
    let backup = write_and_verify(&config, &folders, file, &scratch).await?;
    restore_into(backup, &scratch, &target, &folders).await
}

/// Writes a backup to `file`, opens it again, and checks that nothing is missing from it.
async fn write_and_verify(
    config: &Config,
    folders: &Folders,
    file: File,
    scratch: &TempDir,
) -> Result<Backup> {
    check_source_is_sqlite(config, folders)?;
    let key = node::secret_key(config, folders)?;
    let files = Files::new(node::open_blobs(config, folders)?);

    // A generated key exists only in the data folder, so the backup must carry it.
    let generated_key = match config.secret_key {
        Some(_) => None,
        None => Some(key.expose_secret().to_owned()),
    };
    let head = BackupHeader::new(generated_key, key_fingerprint(&key));
    let database = folders.data.join(DATABASE);
    backup::write(&database, &files, &head, scratch.path(), &file).await?;

    let backup = Backup::open(file, &scratch.path().join(DATABASE)).await?;
    backup.check_complete(&files).await?;
    Ok(backup)
}

/// Restores the files and then the database. The database comes last and all at once, so a restore
/// that fails can be tried again.
async fn restore_into(
    backup: Backup,
    scratch: &TempDir,
    config: &Config,
    folders: &Folders,
) -> Result<()> {
    // A key in the settings takes precedence over the backup's own.
    let key_to_restore = match config.secret_key {
        Some(_) => None,
        None => backup.header.secret_key.as_ref(),
    };
    if key_to_restore.is_none() {
        check_has_key(config, &backup.header.key_mark, "the backup's backup.json")?;
    }

    let files = Files::new(node::open_blobs(config, folders)?);
    backup.restore_files(&files).await?;

    if config.database_url.is_some() {
        let target = open_store(config, folders).await?;
        let rows = backup.store.copy_into(&target).await?;
        output::note(&format!(
            "PostgreSQL has {rows} rows, which read back the same."
        ));
        tokio::join!(backup.store.close(), target.close());
    } else {
        if let Some(key) = key_to_restore {
            data_folder::write_secret_key(&folders.data, key)?;
        }
        backup.store.close().await;

        let snapshot = scratch.path().join("whole.db");
        Store::snapshot(&scratch.path().join(DATABASE), &snapshot).await?;
        install_database(&snapshot, &folders.data)
            .map_err(|error| anyhow!("the database could not be put in place: {error}"))?;
    }

    output::note(&format!(
        "The database and {} files are in place, and all of it reads back.",
        backup.blobs.len()
    ));
    Ok(())
}

/// Puts a database file into the data folder with a hard link. That fails if a server was started
/// meanwhile, where a rename would replace that server's database.
fn install_database(database: &Path, data: &Path) -> io::Result<()> {
    File::open(database)?.sync_all()?;
    fs::hard_link(database, data.join(DATABASE))?;
    File::open(data)?.sync_all()
}

fn check_source_is_sqlite(config: &Config, folders: &Folders) -> Result<()> {
    ensure!(
        config.database_url.is_none(),
        "this server's data is in PostgreSQL: back it up with pg_dump, and then its file storage"
    );
    ensure!(
        folders.data.join(DATABASE).exists(),
        "{} holds no database; name the server's with --data-dir",
        folders.data.display()
    );
    Ok(())
}

async fn check_target_is_empty(config: &Config, folders: &Folders) -> Result<()> {
    if config.database_url.is_some() {
        let store = open_store(config, folders).await?;
        let result = store.check_empty().await;
        store.close().await;
        return Ok(result?);
    }

    // A write-ahead log that was left behind would be replayed over the restored file.
    let database = folders.data.join(DATABASE);
    let write_ahead_log = folders.data.join(format!("{DATABASE}-wal"));
    ensure!(
        !database.exists() && !write_ahead_log.exists(),
        "{} already holds a database; name an empty folder with --data-dir",
        folders.data.display()
    );
    Ok(())
}

/// Fails unless the settings have the key with this fingerprint. Without it, the stored provider
/// keys and git tokens could not be decrypted. `key_location` tells the user where to find it.
fn check_has_key(config: &Config, fingerprint: &str, key_location: &str) -> Result<()> {
    let mut keys = config.secret_key.iter().chain(&config.previous_secret_keys);
    ensure!(
        keys.any(|key| key_fingerprint(key) == fingerprint),
        "the new settings need the `secret_key` that this data was made with. It is in the old \
         settings or, if they have none, in {key_location}"
    );
    Ok(())
}

fn key_fingerprint(key: &SecretString) -> String {
    Vault::new(key, &[]).sign_name("backup")
}
