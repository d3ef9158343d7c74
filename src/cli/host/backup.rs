//! `appkiln backup`, `restore` and `move`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use secrecy::{ExposeSecret, SecretString};
use tempfile::{NamedTempFile, TempDir};

use super::data_folder::{self, DATABASE};
use super::{log, node};
use crate::backup::{self, Backup, Head};
use crate::cli::args::Places;
use crate::cli::print;
use crate::config::{self, Config, Folders};
use crate::files::Files;
use crate::token::Vault;

pub async fn backup(places: &Places, to: PathBuf) -> Result<ExitCode> {
    let (config, folders) = places.load()?;
    ensure!(!to.exists(), "{} exists; name a new file", to.display());
    let to = std::path::absolute(to)?;
    let file = NamedTempFile::new_in(to.parent().unwrap_or(&to));
    let file = file.map_err(|error| anyhow!("cannot write {}: {}", to.display(), error.kind()))?;
    let scratch = tempfile::tempdir_in(to.parent().unwrap_or(&to))?;
    let made = make(&config, &folders, file.reopen()?, &scratch).await?;
    made.store.close().await;
    file.persist_noclobber(&to)?;
    print::note(&format!(
        "{} holds the database and {} files, and all of it reads back.",
        to.display(),
        made.blobs.len()
    ));
    print::note(match made.head.secret_key {
        Some(_) => "It holds the secret key too, so keep it private.",
        None => "It does not hold your settings. Keep their `secret_key`: restoring needs it.",
    });

    Ok(ExitCode::SUCCESS)
}

pub async fn restore(places: &Places, from: PathBuf) -> Result<ExitCode> {
    let (config, folders) = places.load()?;
    let file = File::open(&from)
        .map_err(|error| anyhow!("cannot read the backup {}: {error}", from.display()))?;
    data_folder::create(&folders.data)?;
    check_vacant(&config, &folders).await?;
    let scratch = tempfile::tempdir_in(&folders.data)?;
    let backup = Backup::open(file, &scratch.path().join(DATABASE)).await?;

    put_in_place(backup, &scratch, &config, &folders).await
}

/// The old data stays as it is.
pub async fn move_to(places: &Places, settings: PathBuf) -> Result<ExitCode> {
    // Variables describe the server as it is now.
    let ((config, folders), target) = (
        places.load()?,
        config::load(Some(&settings), std::iter::empty())?,
    );
    ensure!(
        target.database_url.is_some(),
        "{} must set `database_url`, to the PostgreSQL to move to",
        settings.display()
    );
    ensure!(
        data_folder::running_server(&folders.data).is_none(),
        "stop the server first: what it wrote from now on would be left behind"
    );
    check_source(&config, &folders)?;
    check_key(
        &target,
        &mark(&node::secret_key(&config, &folders)?),
        Some(&folders),
    )?;
    check_vacant(&target, &folders).await?;
    let scratch = tempfile::tempdir_in(&folders.data)?;
    let backup = make(
        &config,
        &folders,
        tempfile::tempfile_in(&scratch)?,
        &scratch,
    )
    .await?;

    put_in_place(backup, &scratch, &target, &folders).await
}

async fn make(config: &Config, folders: &Folders, file: File, scratch: &TempDir) -> Result<Backup> {
    check_source(config, folders)?;
    let key = node::secret_key(config, folders)?;
    let files = Files::new(node::open_blobs(config, folders)?);
    let head = Head::new(
        config
            .secret_key
            .is_none()
            .then(|| key.expose_secret().to_owned()),
        mark(&key),
    );

    backup::write(
        &folders.data.join(DATABASE),
        &files,
        &head,
        scratch.path(),
        &file,
    )
    .await?;

    let backup = Backup::open(file, &scratch.path().join(DATABASE)).await?;
    backup.check_complete(&files).await?;
    Ok(backup)
}

/// The database comes last, and all at once, so a restore that fails can be tried again.
async fn put_in_place(
    backup: Backup,
    scratch: &TempDir,
    config: &Config,
    folders: &Folders,
) -> Result<ExitCode> {
    let own_key = backup
        .head
        .secret_key
        .as_ref()
        .filter(|_| config.secret_key.is_none());
    if own_key.is_none() {
        check_key(config, &backup.head.key_mark, None)?;
    }

    backup
        .restore_files(&Files::new(node::open_blobs(config, folders)?))
        .await?;
    if config.database_url.is_some() {
        let target = log::open_store(config, folders).await?;
        print::note(&format!(
            "PostgreSQL has {} rows, which read back the same.",
            backup.store.copy_into(&target).await?
        ));
        tokio::join!(backup.store.close(), target.close());
    } else {
        own_key
            .map(|key| data_folder::set_secret_key(&folders.data, key))
            .transpose()?;
        backup.store.close().await;
        let whole = scratch.path().join("whole.db");
        crate::store::Store::snapshot(&scratch.path().join(DATABASE), &whole).await?;
        install(&whole, &folders.data)
            .map_err(|error| anyhow!("the database could not be put in place: {error}"))?;
    }

    print::note(&format!(
        "The database and {} files are in place, and all of it reads back.",
        backup.blobs.len()
    ));
    Ok(ExitCode::SUCCESS)
}

/// A link fails where a rename would replace the database of a server that was started meanwhile.
fn install(database: &Path, data: &Path) -> std::io::Result<()> {
    File::open(database)?.sync_all()?;
    std::fs::hard_link(database, data.join(DATABASE))?;
    File::open(data)?.sync_all()
}

fn check_source(config: &Config, folders: &Folders) -> Result<()> {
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

async fn check_vacant(config: &Config, folders: &Folders) -> Result<()> {
    if config.database_url.is_some() {
        let store = log::open_store(config, folders).await?;
        let empty = store.check_empty().await;
        store.close().await;
        return Ok(empty?);
    }

    // A log that was left behind would be played over the restored file.
    let used = ["", "-wal"]
        .iter()
        .any(|end| folders.data.join(format!("{DATABASE}{end}")).exists());
    ensure!(
        !used,
        "{} already holds a database; name an empty folder with --data-dir",
        folders.data.display()
    );
    Ok(())
}

/// Under another key, the stored provider keys and git tokens could not be opened.
fn check_key(config: &Config, wanted: &str, source: Option<&Folders>) -> Result<()> {
    let place = match source {
        Some(folders) => format!("{}", folders.data.join("secret-key").display()),
        None => "the backup's backup.json".to_owned(),
    };

    ensure!(
        config
            .secret_key
            .iter()
            .chain(&config.previous_secret_keys)
            .any(|key| mark(key) == wanted),
        "the new settings need the `secret_key` that this data was made with. It is in the old settings or, if they have none, in {place}"
    );
    Ok(())
}

fn mark(key: &SecretString) -> String {
    Vault::new(key, &[]).mark("backup")
}
