//! `appkiln login` and `appkiln logout`, and the file that they keep.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{print, private_file};
use crate::client::Client;
use crate::config::Folders;
use crate::protocol::team::Session;
use crate::protocol::text::to_json;

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub url: Url,
    pub token: String,
}

pub fn server_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must start with http:// or https://")
}

pub async fn login(url: Url) -> Result<ExitCode> {
    // People paste the address of whichever screen they are on.
    let url = url.join("/")?;
    print::note(&format!("Make a token at {url}account, and paste it here."));
    let token = print::ask_secret("Token: ")?
        .unwrap_or_default()
        .trim()
        .to_owned();
    let unknown = || anyhow!("the server does not know this token; nothing was saved");

    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(unknown());
    }

    let user = Client::new(url.clone(), token.clone())?
        .get::<Session>(&["session"])
        .await?
        .user
        .ok_or_else(unknown)?;
    let file = file().context("there is no home folder to save the token in")?;
    let login = Login { url, token };
    let folder = file.parent().unwrap_or(&file);
    std::fs::create_dir_all(folder)?;
    private_file(folder, &to_json(&login))?.persist(&file)?;
    print::note(&format!(
        "Commands now use {} as {}. `appkiln logout` undoes that.",
        login.url, user.email
    ));

    Ok(ExitCode::SUCCESS)
}

pub fn logout() -> Result<ExitCode> {
    match file().map(std::fs::remove_file) {
        Some(Ok(())) => print::note(
            "The token is forgotten here. It works elsewhere until you revoke it under Account.",
        ),
        Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
        _ => print::note("There was no saved login."),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn saved() -> Result<Option<Login>> {
    let Some(file) = file().filter(|file| file.exists()) else {
        return Ok(None);
    };

    let login = std::fs::read(&file)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    login.map(Some).ok_or_else(|| {
        anyhow!(
            "{} cannot be read; run `appkiln login` again, or `appkiln logout`",
            file.display()
        )
    })
}

fn file() -> Option<PathBuf> {
    Folders::settings().map(|folder| folder.join("login.json"))
}
