//! `user add`, `user password` and `keys rotate`. They work on the database itself, so they need no token and no running server.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};

use super::{log, node};
use crate::accounts::{Accounts, Password};
use crate::cli::args::Places;
use crate::cli::{exit_code, print};
use crate::protocol::team::Email;

pub async fn add_user(places: &Places, email: &Email, admin: bool) -> Result<()> {
    let token = on_database(places, async |accounts| {
        Ok(accounts.issue_token(email, admin).await?)
    })
    .await?;
    Ok(print::data(&token.context(
        "this user is disabled; `appkiln user enable` lets them in again",
    )?)?)
}

pub async fn set_password(places: &Places, email: &Email) -> Result<()> {
    let password = Password::new(print::ask_secret("New password: ")?.unwrap_or_default())
        .map_err(Error::msg)?;
    let found = on_database(places, async |accounts| {
        Ok(accounts.set_password(email, password).await?)
    })
    .await?;
    ensure!(found, "there is no such user; `appkiln user add` makes one");
    print::note("The password is set.");

    Ok(())
}

pub async fn rotate_keys(places: &Places) -> Result<ExitCode> {
    let (config, folders) = places.load()?;
    let store = log::open_store(&config, &folders).await?;
    let rotation = node::open_models(Arc::new(config), &folders, store.clone())?
        .rotate()
        .await?;
    store.close().await;
    print::note(&format!(
        "Keys sealed under the current secret_key: {}",
        rotation.sealed
    ));

    for name in &rotation.unreadable {
        print::note(&format!(
            "Cannot open the key of {name}. Either its secret_key is not in previous_secret_keys, or its model has gone or moved."
        ));
    }

    Ok(exit_code(rotation.unreadable.is_empty()))
}

async fn on_database<T>(
    places: &Places,
    job: impl AsyncFnOnce(Accounts) -> Result<T>,
) -> Result<T> {
    let (config, folders) = places.load()?;
    let store = log::open_store(&config, &folders).await?;
    let result = job(Accounts::new(store.clone())).await;
    store.close().await;
    result
}
