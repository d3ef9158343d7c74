//! The file in which `appkiln login` saves a server's URL and an API token.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use url::Url;

use super::files::write_private;
use crate::config::Folders;
use crate::protocol::text::to_json;

/// The contents of `login.json`.
#[derive(Serialize, Deserialize)]
pub struct SavedLogin {
    pub url: Url,
    pub token: String,
}

impl SavedLogin {
    /// Reads the saved login, if there is one.
    pub fn load() -> Result<Option<Self>> {
        let Some(path) = login_path().filter(|path| path.exists()) else {
            return Ok(None);
        };

        if let Ok(bytes) = fs::read(&path)
            && let Ok(login) = serde_json::from_slice(&bytes)
        {
            return Ok(Some(login));
        }

        bail!(
            "{} cannot be read; run `appkiln login` again, or `appkiln logout`",
            path.display()
        )
    }

    /// Saves this login in place of any earlier one, readable only by its owner.
    pub fn save(&self) -> Result<()> {
        let path = login_path().context("there is no home folder to save the token in")?;
        let folder = path.parent().unwrap_or(&path);

        fs::create_dir_all(folder)?;
        write_private(folder, &to_json(self))?.persist(&path)?;
        Ok(())
    }

    /// Deletes the saved login, and returns whether there was one.
    pub fn delete() -> Result<bool> {
        let Some(path) = login_path() else {
            return Ok(false);
        };

        match fs::remove_file(path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

fn login_path() -> Option<PathBuf> {
    Folders::settings().map(|folder| folder.join("login.json"))
}
