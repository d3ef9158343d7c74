//! Where the settings file, the data and the cache are by default.

use std::env;
use std::path::{self, Path, PathBuf};

use super::ConfigError;

/// The places where a server keeps its files.
#[derive(Clone, Debug)]
pub struct Folders {
    pub data: PathBuf,
    pub cache: PathBuf,
    pub settings_file: Option<PathBuf>,
}

impl Folders {
    /// Uses the given folders, or else the defaults of the XDG specification, and makes them
    /// absolute.
    pub fn new(
        data: Option<PathBuf>,
        cache: Option<PathBuf>,
        settings_file: Option<PathBuf>,
    ) -> Result<Self, ConfigError> {
        let data = data.or_else(|| xdg_folder("XDG_DATA_HOME", ".local/share"));
        let cache = cache.or_else(default_cache);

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

    /// Returns whether someone who can read `folder` could read the data, the cache or any
    /// settings.
    pub fn are_exposed_by(&self, folder: &Path) -> bool {
        let resolve = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let folder = resolve(folder);
        let private = [
            Some(self.data.clone()),
            Some(self.cache.clone()),
            self.settings_file.clone(),
            Self::settings(),
        ];

        private.into_iter().flatten().any(|private| {
            let private = resolve(&private);
            private.starts_with(&folder) || folder.starts_with(&private)
        })
    }

    /// Returns the user's folder for appkiln's settings.
    pub fn settings() -> Option<PathBuf> {
        xdg_folder("XDG_CONFIG_HOME", ".config")
    }

    /// Returns the user's folder for appkiln's state.
    pub fn state() -> Option<PathBuf> {
        xdg_folder("XDG_STATE_HOME", ".local/state")
    }

    /// Returns the user's settings file, if it exists.
    pub fn default_settings_file() -> Option<PathBuf> {
        Self::settings()
            .map(|folder| folder.join("config.toml"))
            .filter(|file| file.exists())
    }
}

fn default_cache() -> Option<PathBuf> {
    // The sandboxes of a root server run as `nobody`, who cannot enter root's home.
    if rustix::process::geteuid().is_root() && env::var_os("XDG_CACHE_HOME").is_none() {
        return Some("/var/cache/appkiln".into());
    }
    xdg_folder("XDG_CACHE_HOME", ".cache")
}

/// Returns our folder inside the one that `variable` names, or else inside `~/<under_home>`.
fn xdg_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let base = match env::var_os(variable).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        _ => env::home_dir()?.join(under_home),
    };
    Some(base.join("appkiln"))
}
