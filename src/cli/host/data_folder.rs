//! The small files in the data folder: the secret key, the local token, and the address of the server that runs on it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use secrecy::SecretString;

use crate::accounts::Accounts;
use crate::cli::private_file;
use crate::protocol::ids::random_bytes;
use crate::store::Store;

pub const DATABASE: &str = "appkiln.db";
const SECRET_KEY: &str = "secret-key";
const ADDRESS: &str = "server-address";

pub fn create(data: &Path) -> Result<()> {
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(data);
    made.map_err(|error| anyhow!("cannot make the data folder {}: {error}", data.display()))
}

/// Made once. When two processes race to make it, both read the winner's.
pub fn secret_key(data: &Path) -> Result<SecretString> {
    let file = data.join(SECRET_KEY);
    if !file.exists()
        && let Err(lost) =
            private_file(data, &hex::encode(random_bytes::<32>()))?.persist_noclobber(&file)
        && !file.exists()
    {
        return Err(lost.error.into());
    }

    let key = fs::read_to_string(&file)?;
    ensure!(
        hex::decode(key.trim()).is_ok_and(|key| key.len() == 32),
        "{} must hold 64 hex digits; restore it from a backup",
        file.display()
    );
    Ok(key.trim().into())
}

pub fn set_secret_key(data: &Path, key: &str) -> io::Result<()> {
    Ok(private_file(data, key)?
        .persist(data.join(SECRET_KEY))
        .map(drop)?)
}

/// None until a server has run on the folder.
pub fn made_secret_key(data: &Path) -> Result<Option<SecretString>> {
    data.join(SECRET_KEY)
        .exists()
        .then(|| secret_key(data))
        .transpose()
}

/// A token of the local administrator, who is made on first use.
pub async fn local_token(data: &Path, store: &Store) -> Result<String> {
    let file = data.join("local-token");
    let accounts = Accounts::new(store.clone());
    let saved = fs::read_to_string(&file).unwrap_or_default();

    if accounts
        .authenticate(saved.trim())
        .await?
        .is_some_and(|(user, _)| user.admin)
    {
        return Ok(saved.trim().to_owned());
    }

    let token = accounts.issue_local_token().await?;
    let token = token
        .context("no administrator can sign in. Set APPKILN_TOKEN to what `appkiln user add EMAIL --admin` prints")?;
    private_file(data, &token)?.persist(file)?;

    Ok(token)
}

/// The address stands while the returned file is open. Its lock dies with the process, so a crash leaves no false trail.
pub fn announce(data: &Path, address: SocketAddr) -> io::Result<File> {
    let file = private_file(data, &address.to_string())?;
    file.as_file().lock()?;
    Ok(file.persist(data.join(ADDRESS))?)
}

pub fn running_server(data: &Path) -> Option<SocketAddr> {
    let file = File::open(data.join(ADDRESS)).ok()?;
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
        .then(|| io::read_to_string(file).ok()?.trim().parse().ok())?
}
