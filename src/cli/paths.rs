//! The global flags that say where the settings, the data and the cache are.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::config::{self, Config, Folders};

/// The paths that the user gave in place of the defaults.
#[derive(Args)]
#[command(next_help_heading = "Paths")]
pub struct Paths {
    /// The settings file [default: ~/.config/appkiln/config.toml, if it exists]
    #[arg(long, global = true, env = "APPKILN_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The database and the projects' files [default: ~/.local/share/appkiln]
    #[arg(long, global = true, env = "APPKILN_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Packages and toolchains [default: ~/.cache/appkiln; for root, /var/cache/appkiln]
    #[arg(long, global = true, env = "APPKILN_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
}

impl Paths {
    /// Returns the settings file that was given, or else the default one if it exists.
    pub fn settings_file(&self) -> Option<PathBuf> {
        self.config.clone().or_else(Folders::default_settings_file)
    }

    /// Loads the settings from their file and the environment, and resolves the folders.
    pub fn load_config(&self) -> Result<(Config, Folders)> {
        let file = self.settings_file();
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });

        let config = config::load(file.as_deref(), variables)?;
        let folders = Folders::new(self.data_dir.clone(), self.cache_dir.clone(), file)?;
        Ok((config, folders))
    }
}
