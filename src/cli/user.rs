//! `appkiln user`. It works on the database itself, so it needs no token and no running server.

use std::process::ExitCode;

use anyhow::{Error, Result, ensure};

use super::args::{Places, UserCommand};
use super::{node, print};
use crate::accounts::{Accounts, Password};

pub async fn run(places: &Places, command: UserCommand) -> Result<ExitCode> {
    let (config, folders) = places.load()?;
    let store = node::open_store(&config, &folders).await?;
    let accounts = Accounts::new(store.clone());
    match command {
        UserCommand::Add { email, admin } => print::data(&accounts.issue_token(&email, admin).await?)?,
        UserCommand::Password { email } => {
            let password =
                Password::new(print::ask_secret("New password: ")?.unwrap_or_default()).map_err(Error::msg)?;
            ensure!(
                accounts.set_password(&email, password).await?,
                "there is no such user; `appkiln user add` makes one"
            );
            print::note("The password is set.");
        }
    }
    store.close().await;
    Ok(ExitCode::SUCCESS)
}
