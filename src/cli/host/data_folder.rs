//! The small files in the data folder: the secret key, the local administrator's token, and the
//! address of the server that runs on it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use secrecy::SecretString;

use crate::accounts::Accounts;
use crate::cli::files::write_private;
use crate::protocol::ids::random_bytes;
use crate::store::Store;

/// The name of the SQLite database file.
pub const DATABASE: &str = "appkiln.db";
/// The name of the file that holds the generated secret key.
pub const SECRET_KEY: &str = "secret-key";
const LOCAL_TOKEN: &str = "local-token";
const SERVER_ADDRESS: &str = "server-address";

/// Creates the data folder if needed, accessible only to its owner.
pub fn create(data: &Path) -> Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(data)
        .map_err(|error| anyhow!("cannot make the data folder {}: {error}", data.display()))
}

/// Reads the folder's secret key, generating it on first use. If two processes race to generate
/// it, both read the winner's.
pub fn read_or_create_secret_key(data: &Path) -> Result<SecretString> {
    let path = data.join(SECRET_KEY);
    if !path.exists() {
        let file = write_private(data, &hex::encode(random_bytes::<32>()))?;
        if let Err(failure) = file.persist_noclobber(&path)
            && !path.exists()
        {
            return Err(failure.error.into());
        }
    }

    let key = fs::read_to_string(&path)?;
    ensure!(
        hex::decode(key.trim()).is_ok_and(|key| key.len() == 32),
        "{} must hold 64 hex digits; restore it from a backup",
        path.display()
    );
    Ok(key.trim().into())
}

/// Reads the folder's secret key without generating one. There is none until a server has run.
pub fn existing_secret_key(data: &Path) -> Result<Option<SecretString>> {
    if !data.join(SECRET_KEY).exists() {
        return Ok(None);
    }
    read_or_create_secret_key(data).map(Some)
}

/// Replaces the folder's secret key.
pub fn write_secret_key(data: &Path, key: &str) -> io::Result<()> {
    write_private(data, key)?.persist(data.join(SECRET_KEY))?;
    Ok(())
}

/// Returns an API token of the local administrator, who is created on first use.
pub async fn local_token(data: &Path, store: &Store) -> Result<String> {
    let path = data.join(LOCAL_TOKEN);
    let accounts = Accounts::new(store.clone());

    let saved = fs::read_to_string(&path).unwrap_or_default();
    if let Some((user, _)) = accounts.authenticate(saved.trim()).await?
        && user.admin
    {
        return Ok(saved.trim().to_owned());
    }

    let token = accounts.issue_local_token().await?.context(
        "no administrator can sign in. Set APPKILN_TOKEN to what \
         `appkiln user add EMAIL --admin` prints",
    )?;
    write_private(data, &token)?.persist(path)?;
    Ok(token)
}

/// Records the server's address for other commands, for as long as the returned file is open.
///
/// The address counts only while its file is locked. The lock ends with the process, so a crash
/// leaves no stale address.
pub fn publish_address(data: &Path, address: SocketAddr) -> io::Result<File> {
    let file = write_private(data, &address.to_string())?;
    file.as_file().lock()?;
    Ok(file.persist(data.join(SERVER_ADDRESS))?)
}

/// Returns the address of the server that runs on the data folder, if one does.
pub fn running_server(data: &Path) -> Option<SocketAddr> {
    let file = File::open(data.join(SERVER_ADDRESS)).ok()?;
    let is_locked = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    if !is_locked {
        return None;
    }

    io::read_to_string(file).ok()?.trim().parse().ok()
}
