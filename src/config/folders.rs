//! Where the settings file, the data and the cache are by default.

use std::env;
use std::path::{self, Path, PathBuf};

use super::ConfigError;

#[derive(Clone, Debug)]
pub struct Folders {
    pub data: PathBuf,
    pub cache: PathBuf,
    pub settings_file: Option<PathBuf>,
}

impl Folders {
    pub fn new(
        data: Option<PathBuf>,
        cache: Option<PathBuf>,
        settings_file: Option<PathBuf>,
    ) -> Result<Self, ConfigError> {
        let data = data.or_else(|| xdg("XDG_DATA_HOME", ".local/share"));
        // Sandboxes of a root server run as `nobody`, who cannot enter root's home.
        let shared =
            rustix::process::geteuid().is_root() && env::var_os("XDG_CACHE_HOME").is_none();
        let cache = cache.or_else(|| {
            if shared {
                Some("/var/cache/appkiln".into())
            } else {
                xdg("XDG_CACHE_HOME", ".cache")
            }
        });

        let absolute = |folder: Option<PathBuf>, flag| {
            folder
                .and_then(|folder| path::absolute(folder).ok())
                .ok_or(ConfigError::NoFolder(flag))
        };

        Ok(Self {
            data: absolute(data, "--data-dir")?,
            cache: absolute(cache, "--cache-dir")?,
            settings_file,
        })
    }

    /// Whether whoever can read `folder` could read any of these, or the default settings.
    pub fn are_exposed_by(&self, folder: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let private = [
            Some(self.data.clone()),
            Some(self.cache.clone()),
            self.settings_file.clone(),
            Self::settings(),
        ];
        private.into_iter().flatten().any(|private| {
            real(&private).starts_with(real(folder)) || real(folder).starts_with(real(&private))
        })
    }

    pub fn settings() -> Option<PathBuf> {
        xdg("XDG_CONFIG_HOME", ".config")
    }

    pub fn state() -> Option<PathBuf> {
        xdg("XDG_STATE_HOME", ".local/state")
    }

    pub fn default_settings_file() -> Option<PathBuf> {
        Self::settings()
            .map(|folder| folder.join("config.toml"))
            .filter(|file| file.exists())
    }
}

fn xdg(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = env::var_os(variable)
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    Some(
        named
            .or_else(|| Some(env::home_dir()?.join(under_home)))?
            .join("appkiln"),
    )
}
