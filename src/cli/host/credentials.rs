//! Manages tokens, passwords and stored keys directly in the database.
//!
//! `user add`, `user password` and `keys rotate` use this, so that they need neither a token nor a
//! running server.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};

use super::log::open_store;
use super::node;
use crate::accounts::{Accounts, Password};
use crate::cli::output::{self, exit_code, prompt};
use crate::cli::paths::Paths;
use crate::protocol::team::Email;
use crate::store::AuditActor;

/// Creates the user if needed, and prints a new API token for them.
pub async fn add_user(paths: &Paths, email: &Email, admin: bool) -> Result<()> {
    let token = with_accounts(paths, async |accounts| {
        Ok(accounts.issue_token(email, admin).await?)
    })
    .await?;
    let token = token.context("this user is disabled; `appkiln user enable` lets them in again")?;

    Ok(output::line(&token)?)
}

/// Asks for a password, and sets it for the user.
pub async fn set_password(paths: &Paths, email: &Email) -> Result<()> {
    let password = prompt::ask_secret("New password: ")?.unwrap_or_default();
    let password = Password::new(password).map_err(Error::msg)?;

    let found = with_accounts(paths, async |accounts| {
        Ok(accounts
            .set_password(&AuditActor::Operator, email, password)
            .await?)
    })
    .await?;
    ensure!(found, "there is no such user; `appkiln user add` makes one");

    output::note("The password is set.");
    Ok(())
}

/// Encrypts every stored key with the current `secret_key`. Fails if any could not be decrypted.
pub async fn rotate_keys(paths: &Paths) -> Result<ExitCode> {
    let (config, folders) = paths.load_config()?;
    let store = open_store(&config, &folders).await?;
    let models = node::open_models(Arc::new(config), &folders, store.clone())?;
    let rotation = models.rotate_secrets().await?;
    store.close().await;

    output::note(&format!(
        "Keys sealed under the current secret_key: {}",
        rotation.sealed
    ));
    for name in &rotation.unreadable {
        output::note(&format!(
            "Cannot open the key of {name}. Either its secret_key is not in \
             previous_secret_keys, or its model has gone or moved."
        ));
    }

    Ok(exit_code(rotation.unreadable.is_empty()))
}

/// Opens the database for the length of one job.
async fn with_accounts<T>(
    paths: &Paths,
    job: impl AsyncFnOnce(Accounts) -> Result<T>,
) -> Result<T> {
    let (config, folders) = paths.load_config()?;
    let store = open_store(&config, &folders).await?;

    let result = job(Accounts::new(store.clone())).await;
    store.close().await;
    result
}
